/* Keeps a `create` that is repeated from making a second set of machines. */
#include "aws-common/launch/instances.h"

#define CREATED_STEP "created"

sky_status aws_create_once(sky_call *call, json_t *input, json_t *output, sky_operation *create,
                           sky_operation *query)
{
    json_t *step = sky_journal_read(call, CREATED_STEP);
    if (step != NULL) {
        json_t *cluster = sky_keep(call, json_copy(json_object_get(input, "cluster")));
        json_object_set(cluster, "receipt", json_object_get(step, "receipt"));
        json_object_update(output, step);
        return query(call, sky_pack(call, "{s:O}", "cluster", cluster), output);
    }
    if (sky_journal_read(call, AWS_INSTANCES_STEP) != NULL) {
        return sky_fail(call, SKY_ERROR, "an earlier attempt at this cluster must be undone first");
    }
    SKY_TRY(create(call, input, output));
    return sky_journal_write(call, CREATED_STEP,
                             sky_pack(call, "{s:O*, s:O*}", "receipt",
                                      json_object_get(output, "receipt"), "zone",
                                      json_object_get(output, "zone")));
}
