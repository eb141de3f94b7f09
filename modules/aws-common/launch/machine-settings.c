/* Checks what a task asks of its machines. */
#include "aws-common/launch/machine-settings.h"

#include "aws-common/launch/tags.h"

sky_status aws_check_resources(sky_call *call, json_t *resources)
{
    const json_t *origins = json_object_get(resources, "origins");
    const char *origin = sky_get_text(origins, "network_tier");
    sky_resources wanted;

    SKY_TRY(sky_resources_unpack(call, resources, &wanted));
    if (wanted.best_network) {
        return sky_fail(call, SKY_INVALID,
                        "%s: network_tier best (EFA) is not supported; use standard to launch",
                        origin != NULL ? origin : "resources");
    }
    return aws_check_labels(call, wanted.labels, sky_get_text(origins, "labels"));
}
