/* The catalog's arrays: growing them, and looking things up. */
#include "aws-common/catalog/catalog.h"

#include <sky/file.h>

#include <math.h>
#include <string.h>

#define FIRST_CAPACITY 64

/* An array's capacity is a power of two, so its count tells when it is full. */
static void *with_room(sky_call *call, void *items, size_t count, size_t size)
{
    if (count == 0) {
        return sky_allocate(call, FIRST_CAPACITY, size);
    }
    if (count < FIRST_CAPACITY || (count & (count - 1)) != 0) {
        return items;
    }
    return memcpy(sky_allocate(call, 2 * count, size), items, count * size);
}

aws_type *catalog_add_type(aws_catalog *catalog, const char *name)
{
    catalog->types =
        with_room(catalog->call, catalog->types, catalog->type_count, sizeof(aws_type));
    aws_type *type = &catalog->types[catalog->type_count++];
    *type = (aws_type){.name = name, .spot = true, .list_price = NAN};
    return type;
}

aws_region *catalog_add_region(aws_catalog *catalog, const char *name)
{
    catalog->regions =
        with_room(catalog->call, catalog->regions, catalog->region_count, sizeof(aws_region));
    aws_region *region = &catalog->regions[catalog->region_count++];
    region->name = name;
    return region;
}

aws_row *catalog_add_row(aws_catalog *catalog, aws_type *type, size_t region)
{
    catalog->rows = with_room(catalog->call, catalog->rows, catalog->row_count, sizeof(aws_row));
    aws_row *row = &catalog->rows[catalog->row_count++];
    *row = (aws_row){.price = NAN, .region = (uint32_t)region, .next = type->first_row};
    type->first_row = (uint32_t)catalog->row_count;
    return row;
}

void catalog_add_spot(aws_catalog *catalog, aws_row *row, size_t zone, double price)
{
    catalog->spots =
        with_room(catalog->call, catalog->spots, catalog->spot_count, sizeof(aws_spot));
    catalog->spots[catalog->spot_count++] = (aws_spot){price, (uint32_t)zone, row->first_spot};
    row->first_spot = (uint32_t)catalog->spot_count;
}

aws_type *aws_catalog_type(const aws_catalog *catalog, const char *name)
{
    for (size_t index = 0; index < catalog->type_count; index++) {
        if (sky_equal_nocase(catalog->types[index].name, name)) {
            return &catalog->types[index];
        }
    }
    return NULL;
}

aws_region *aws_catalog_region(const aws_catalog *catalog, const char *name)
{
    for (size_t index = 0; index < catalog->region_count; index++) {
        if (sky_equal_nocase(catalog->regions[index].name, name)) {
            return &catalog->regions[index];
        }
    }
    return NULL;
}

int aws_region_zone(const aws_region *region, const char *id)
{
    for (size_t index = 0; index < region->zone_count; index++) {
        if (sky_equal_nocase(region->zones[index], id)) {
            return (int)index;
        }
    }
    return -1;
}

sky_status aws_catalog_load(sky_call *call, aws_catalog *catalog)
{
    const char *path = sky_getenv("SKY_LAUNCH_CATALOG");

    *catalog = (aws_catalog){.call = call};
    if (path != NULL) {
        return catalog_read_csv(catalog, sky_absolute_path(call, path));
    }
    catalog_read_shipped(catalog);
    return SKY_SUCCESS;
}
