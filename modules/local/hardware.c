/* Finding this machine's CPUs, memory and GPUs. */
#include "hardware.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Models that clouds tell apart by their memory. */
static const struct {
    const char *model;
    double above_gib;
    const char *name;
} larger_variants[] = {
    {"A100", 60, "A100-80GB"},
    {"V100", 24, "V100-32GB"},
};

/* "Tesla T4" is T4, "NVIDIA H100 80GB HBM3" H100, and "NVIDIA GeForce RTX 4090" RTX4090. */
static const char *short_name(sky_call *call, const char *product, double memory_gib)
{
    sky_list brands = sky_split(call, "NVIDIA Tesla GeForce Quadro GRID", " ");
    sky_list words = sky_split(call, sky_scrub(call, product), " -:");
    sky_buffer name = sky_buffer_new(call);
    for (const char **word = words.items; *word != NULL; word++) {
        bool has_number = strpbrk(name.data, "0123456789") != NULL;
        if (has_number && !sky_equal(*word, "Ti") && !sky_equal(*word, "SUPER")) {
            break;
        }
        sky_buffer_add(&name, sky_list_has(&brands, *word) ? "" : *word);
    }
    for (size_t index = 0; index < SKY_COUNT(larger_variants); index++) {
        if (sky_equal(name.data, larger_variants[index].model) &&
            memory_gib > larger_variants[index].above_gib) {
            return larger_variants[index].name;
        }
    }
    return name.size > 0 ? name.data : "GPU";
}

static bool is_visible(sky_call *call, const char *index, const char *uuid)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    sky_list devices = sky_split(call, visible != NULL ? visible : index, ", ");
    for (const char **device = devices.items; *device != NULL; device++) {
        if (sky_equal(*device, index) || sky_starts_with(uuid, *device)) {
            return true;
        }
    }
    return false;
}

/* `line` is "INDEX, UUID, NAME, MEBIBYTES". */
static void add_gpu(sky_call *call, struct hardware *hardware, const char *line)
{
    sky_list fields = sky_split(call, line, ",");
    if (fields.count != 4) {
        sky_warn(call, "nvidia-smi printed a line that names no GPU: %s", line);
        return;
    }
    const char *index = sky_scrub(call, sky_trim(call, fields.items[0]));
    if (!is_visible(call, index, sky_trim(call, fields.items[1]))) {
        return;
    }
    double mebibytes = 0; /* "[N/A]" where it shares the CPU's */
    double memory_gib =
        sky_parse_number(sky_trim(call, fields.items[3]), &mebibytes) ? mebibytes / 1024 : 0;
    const char *name = short_name(call, fields.items[2], memory_gib);

    struct gpu_model *model = hardware->models;
    while (model->name != NULL && !sky_equal(model->name, name)) {
        model++;
    }
    if (model->name == NULL) {
        *model = (struct gpu_model){name, memory_gib, sky_list_new(call)};
        hardware->model_count++;
    }
    sky_list_add(&model->devices, index);
}

static sky_status find_gpus(sky_call *call, struct hardware *hardware)
{
    if (!sky_have_program(call, "nvidia-smi")) {
        return SKY_SUCCESS;
    }
    sky_process query = {
        .argv = (const char *[]){"nvidia-smi", "--query-gpu=index,uuid,name,memory.total",
                                 "--format=csv,noheader,nounits", NULL},
        .timeout = 30,
    };
    SKY_TRY(sky_run(call, &query, 1));
    if (query.exit_code != 0) {
        sky_note(call, "nvidia-smi failed, so no GPU is offered here: %s",
                 query.output.size > 0 ? sky_trim(call, query.output.data)
                                       : sky_process_problem(call, &query));
        return SKY_SUCCESS;
    }
    sky_list lines = sky_split(call, query.output.data, "\n");
    hardware->models = SKY_NEW(call, struct gpu_model, lines.count + 1);
    for (size_t index = 0; index < lines.count; index++) {
        add_gpu(call, hardware, lines.items[index]);
    }
    return SKY_SUCCESS;
}

sky_status hardware_find(sky_call *call, struct hardware *hardware)
{
    cpu_set_t allowed;
    long cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                    : sysconf(_SC_NPROCESSORS_ONLN);
    double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    long tenths_of_gib = (long)(bytes / (1 << 30) * 10);
    *hardware = (struct hardware){.cpus = (double)cpus, .memory_gib = (double)tenths_of_gib / 10};
    return find_gpus(call, hardware);
}

const char *hardware_describe(sky_call *call, const struct hardware *hardware)
{
    sky_buffer text = sky_buffer_new(call);
    sky_buffer_format(&text, "%g CPUs, %g GiB%s", hardware->cpus, hardware->memory_gib,
                      hardware->model_count == 0 ? ", no GPU" : "");
    for (size_t index = 0; index < hardware->model_count; index++) {
        const struct gpu_model *model = &hardware->models[index];
        sky_buffer_format(&text, ", %s:%zu", model->name, model->devices.count);
    }
    return text.data;
}
