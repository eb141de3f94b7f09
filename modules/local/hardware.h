/* What this machine has. */
#ifndef LOCAL_HARDWARE_H
#define LOCAL_HARDWARE_H

#include <sky/module.h>

/* The GPUs of one model. */
struct gpu_model {
    const char *name; /* as clouds name it: "T4", "A100-80GB" */
    double memory_gib;
    sky_list devices; /* what CUDA_VISIBLE_DEVICES calls each */
};

struct hardware {
    double cpus;
    double memory_gib;
    struct gpu_model *models;
    size_t model_count;
};

/* Counts only the CPUs and GPUs that the caller may use. */
SKY_MUST_USE sky_status hardware_find(sky_call *call, struct hardware *hardware);

/* "16 CPUs, 62.5 GiB, T4:2". */
const char *hardware_describe(sky_call *call, const struct hardware *hardware);

#endif
