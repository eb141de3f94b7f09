/* Task files, and the flags that override them, read into a request. Every failure here is
 * SKY_INVALID, with the file and line or the flag. */
#ifndef CORE_CLUSTER_TASK_H
#define CORE_CLUSTER_TASK_H

#include "core/base/yaml.h"

#define MOST_NODES 10000

/* Gives a list of the file's tasks, with their keys checked. A file of several documents may start
 * with one that only names the whole. */
SKY_MUST_USE sky_status task_read_file(sky_call *call, const char *path, struct value **tasks);

/* Sets the request's `name`, `num_nodes`, `resources` and `ordered`. Reads no other file. `flags`
 * are those of the verb. */
SKY_MUST_USE sky_status task_read_shape(sky_call *call, const struct value *task,
                                        const json_t *flags, json_t *request);

/* Sets the request's `task` and `needs`, after task_read_shape. */
SKY_MUST_USE sky_status task_read_work(sky_call *call, const struct value *task,
                                       const json_t *flags, json_t *request);

/* What follows is for the files that implement the above. */

/* A flag's value as if a file had held it, or NULL. */
struct value *flag_value(sky_call *call, const json_t *flags, const char *name);

/* `resources` may be NULL. */
SKY_MUST_USE sky_status task_read_resources(sky_call *call, const struct value *resources,
                                            const json_t *flags, json_t *request);

/* Sets `envs` and `secrets` in `work`. */
SKY_MUST_USE sky_status task_read_envs(sky_call *call, const struct value *task,
                                       const json_t *flags, json_t *work);

/* Each reads one key of `resources` into its form in the resources document. */
typedef sky_status resource_reader(sky_call *call, const struct value *value, const char *key,
                                   json_t **result);
resource_reader read_cpus, read_memory, read_disk_size, read_local_disk, read_price;
resource_reader read_accelerators; /* gives a list of alternatives */
resource_reader read_autostop, read_job_recovery, read_ports;

#endif
