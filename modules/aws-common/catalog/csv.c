/* Reads a catalog in the layout of SkyPilot's vms.csv: a line for each type and zone. */
#include "aws-common/catalog/catalog.h"

#include "aws-common/catalog/family.h"

#include <sky/file.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_FILE ((size_t)1 << 30)
#define MIB_IN_GIB 1024.0

typedef enum column {
    INSTANCE_TYPE,
    VCPUS,
    MEMORY,
    PRICE,
    REGION,
    FIRST_OPTIONAL,
    ZONE = FIRST_OPTIONAL,
    SPOT_PRICE,
    ACCELERATOR,
    ACCELERATOR_COUNT,
    GPU_INFO,
    ARCHITECTURE,
    NVME,
    DISK_SIZE,
    DISK_COUNT,
    COLUMN_COUNT,
} column;

static const char *const headings[COLUMN_COUNT] = {
    [INSTANCE_TYPE] = "InstanceType",
    [VCPUS] = "vCPUs",
    [MEMORY] = "MemoryGiB",
    [PRICE] = "Price",
    [REGION] = "Region",
    [ZONE] = "AvailabilityZone",
    [SPOT_PRICE] = "SpotPrice",
    [ACCELERATOR] = "AcceleratorName",
    [ACCELERATOR_COUNT] = "AcceleratorCount",
    [GPU_INFO] = "GpuInfo",
    [ARCHITECTURE] = "Arch",
    [NVME] = "NVMeSupported",
    [DISK_SIZE] = "LocalDiskSize",
    [DISK_COUNT] = "LocalDiskCount",
};

typedef struct reader {
    aws_catalog *catalog;
    const char *path;
    char *rest;
    size_t line;
    sky_list cells; /* of the current line, cut out of the text in place */
    size_t width;
    size_t positions[COLUMN_COUNT]; /* SIZE_MAX for a column that is absent */
    json_t *type_positions;         /* by name */
    size_t last_region;
} reader;

#define FAULT(self, format, ...)                                                                   \
    sky_fail((self)->catalog->call, SKY_INVALID, "%s:%zu: " format, (self)->path, (self)->line,    \
             __VA_ARGS__)

/* Takes the quotes off the cell at `cell`. Returns what follows them, or NULL if they never end. */
static char *unquote(char *cell)
{
    char *from = cell + 1;
    for (; *from != '"' || from[1] == '"'; from += 1 + (*from == '"')) {
        if (*from == '\0') {
            return NULL;
        }
        *cell++ = *from;
    }
    *cell = '\0';
    return from + 1;
}

static sky_status read_line(reader *self)
{
    self->line++;
    self->cells.count = 0;
    for (char separator = ','; separator == ',';) {
        char *cell = self->rest;
        char *end = *cell == '"' ? unquote(cell) : cell;
        if (end == NULL) {
            return FAULT(self, "a quote opens in cell %zu and never closes", self->cells.count + 1);
        }
        end += strcspn(end, ",\r\n");
        separator = *end;
        self->rest = end + (separator != '\0') + (separator == '\r' && end[1] == '\n');
        *end = '\0';
        sky_list_add(&self->cells, cell);
    }
    return SKY_SUCCESS;
}

static sky_status read_headings(reader *self)
{
    SKY_TRY(read_line(self));
    self->width = self->cells.count;
    for (size_t wanted = 0; wanted < COLUMN_COUNT; wanted++) {
        self->positions[wanted] = SIZE_MAX;
        for (size_t index = 0; index < self->width; index++) {
            if (sky_equal(self->cells.items[index], headings[wanted])) {
                self->positions[wanted] = index;
            }
        }
        if (wanted < FIRST_OPTIONAL && self->positions[wanted] == SIZE_MAX) {
            return FAULT(self, "there is no column %s; SKY_LAUNCH_CATALOG takes SkyPilot's vms.csv",
                         headings[wanted]);
        }
    }
    return SKY_SUCCESS;
}

/* NULL for an empty cell. */
static const char *text_in(const reader *self, column which)
{
    size_t position = self->positions[which];
    const char *text = position != SIZE_MAX ? self->cells.items[position] : "";
    return text[0] != '\0' ? text : NULL;
}

/* An empty cell leaves `value` as it is. */
static sky_status number_in(const reader *self, column which, double *value)
{
    const char *text = text_in(self, which);
    if (text != NULL && (!sky_parse_number(text, value) || *value < 0)) {
        return FAULT(self, "%s is '%.40s', which is no amount", headings[which], text);
    }
    return SKY_SUCCESS;
}

/* GpuInfo is a Python literal, in which the first SizeInMiB is that of one device. */
static double device_memory_gib(const char *info, double count)
{
    const char *found = info != NULL ? strstr(info, "SizeInMiB") : NULL;
    double gib =
        found != NULL ? strtod(found + strcspn(found, "0123456789"), NULL) / MIB_IN_GIB : 0;
    return count > 0 && count < 1 ? gib / count : gib;
}

static sky_status describe_type(const reader *self, aws_type *type)
{
    sky_machine *machine = &type->machine;
    const char *architecture = text_in(self, ARCHITECTURE);
    double disks = 1;

    SKY_TRY(number_in(self, VCPUS, &machine->vcpus));
    SKY_TRY(number_in(self, MEMORY, &machine->memory_gib));
    SKY_TRY(number_in(self, DISK_SIZE, &type->local_disk_gib));
    SKY_TRY(number_in(self, DISK_COUNT, &disks));
    type->local_disk_gib *= disks;
    type->local_disk_nvme = sky_equal_nocase(text_in(self, NVME), "true");
    type->arm64 = architecture != NULL ? sky_starts_with(architecture, "arm64")
                                       : aws_family_is_arm64(type->name);
    machine->accelerator = text_in(self, ACCELERATOR);
    if (machine->accelerator != NULL) {
        SKY_TRY(number_in(self, ACCELERATOR_COUNT, &machine->accelerator_count));
        machine->accelerator_maker = aws_family_maker(type->name);
        machine->accelerator_memory_gib =
            device_memory_gib(text_in(self, GPU_INFO), machine->accelerator_count);
    }
    return SKY_SUCCESS;
}

static sky_status find_type(reader *self, const char *name, aws_type **type)
{
    aws_catalog *catalog = self->catalog;
    const json_t *position = json_object_get(self->type_positions, name);
    if (position != NULL) {
        *type = &catalog->types[json_integer_value(position)];
        return SKY_SUCCESS;
    }
    json_object_set_new(self->type_positions, name, json_integer((json_int_t)catalog->type_count));
    *type = catalog_add_type(catalog, name);
    return describe_type(self, *type);
}

static aws_row *find_row(reader *self, aws_type *type, const char *region_name)
{
    aws_catalog *catalog = self->catalog;

    /* Lines come in runs of one region. */
    if (catalog->region_count == 0 ||
        !sky_equal(catalog->regions[self->last_region].name, region_name)) {
        const aws_region *region = aws_catalog_region(catalog, region_name);
        region = region != NULL ? region : catalog_add_region(catalog, region_name);
        self->last_region = (size_t)(region - catalog->regions);
    }
    for (uint32_t link = type->first_row; link != 0; link = catalog->rows[link - 1].next) {
        if (catalog->rows[link - 1].region == self->last_region) {
            return &catalog->rows[link - 1];
        }
    }
    return catalog_add_row(catalog, type, self->last_region);
}

static sky_status add_zone(reader *self, aws_row *row, const char *id)
{
    aws_region *region = &self->catalog->regions[row->region];
    int zone = aws_region_zone(region, id);
    double spot_price = NAN;

    if (zone < 0) {
        if (region->zone_count == AWS_MOST_ZONES) {
            return FAULT(self, "%s has more than %d zones", region->name, AWS_MOST_ZONES);
        }
        zone = (int)region->zone_count++;
        region->zones[zone] = id;
    }
    SKY_TRY(number_in(self, SPOT_PRICE, &spot_price));
    if (spot_price > 0 && (row->zones & 1U << zone) == 0) {
        catalog_add_spot(self->catalog, row, (size_t)zone, spot_price);
    }
    row->zones |= 1U << zone;
    return SKY_SUCCESS;
}

static sky_status add_line(reader *self)
{
    if (self->cells.count != self->width) {
        return FAULT(self, "expected %zu cells, but found %zu", self->width, self->cells.count);
    }
    const char *name = text_in(self, INSTANCE_TYPE);
    const char *region = text_in(self, REGION);
    if (name == NULL || region == NULL) {
        return FAULT(self, "%s is empty", headings[name == NULL ? INSTANCE_TYPE : REGION]);
    }
    aws_type *type = NULL;
    double price = NAN;
    SKY_TRY(find_type(self, name, &type));
    SKY_TRY(number_in(self, PRICE, &price));

    aws_row *row = find_row(self, type, region);
    /* Nothing is free: AWS lists 0 for what it sells only by reservation. */
    if (price > 0) {
        row->price = price;
    }
    const char *zone = text_in(self, ZONE);
    return zone != NULL ? add_zone(self, row, zone) : SKY_SUCCESS;
}

sky_status catalog_read_csv(aws_catalog *catalog, const char *path)
{
    sky_call *call = catalog->call;
    sky_buffer content = sky_buffer_new(call);

    if (sky_read_file(call, path, LARGEST_FILE, &content) != SKY_SUCCESS) {
        return sky_fail(call, SKY_INVALID, "SKY_LAUNCH_CATALOG: %s", sky_reason(call));
    }
    if (strlen(content.data) != content.size || !sky_is_utf8(content.data)) {
        return sky_fail(call, SKY_INVALID, "SKY_LAUNCH_CATALOG: %s is not UTF-8 text", path);
    }
    reader self = {
        .catalog = catalog,
        .path = path,
        .rest = content.data + (sky_starts_with(content.data, "\xEF\xBB\xBF") ? 3 : 0),
        .cells = sky_list_new(call),
        .type_positions = sky_pack(call, "{}"),
    };
    catalog->source = sky_format(call, "price in %s", sky_scrub(call, path));
    SKY_TRY(read_headings(&self));
    while (*self.rest != '\0') {
        SKY_TRY(read_line(&self));
        if (self.cells.count > 1 || self.cells.items[0][0] != '\0') {
            SKY_TRY(add_line(&self));
        }
    }
    return SKY_SUCCESS;
}
