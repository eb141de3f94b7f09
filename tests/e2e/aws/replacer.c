/* A module with one verb, which does for a cluster what a managed job's supervisor would. */
#include <sky/launch.h>
#include <sky/module.h>

static sky_status replace(sky_call *call, json_t *input, json_t *output)
{
    (void)output;
    const char *name = json_string_value(json_array_get(json_object_get(input, "operands"), 0));
    sky_cluster cluster;

    SKY_TRY(sky_cluster_refresh(call, name, &cluster));
    return sky_cluster_replace(call, name);
}

static const sky_verb verbs[] = {
    {.name = "replace",
     .operands = "CLUSTER",
     .min_operands = 1,
     .max_operands = 1,
     .summary = "replace the nodes that are gone",
     .run = replace},
    {0},
};

SKY_MODULE(.name = "replacer", .verbs = verbs);
