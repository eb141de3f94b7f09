/* Which clusters a command means. */
#include "core/cli/cli.h"

#include <fnmatch.h>

sky_status choose_clusters(sky_call *call, const json_t *input, bool all, sky_list *names)
{
    sky_list known;
    SKY_TRY(sky_cluster_list(call, &known));
    sky_list patterns = sky_json_texts(call, json_object_get(input, "operands"));
    if (all && patterns.count > 0) {
        return sky_fail(call, SKY_INVALID, "name clusters or pass --all, not both");
    }
    if (all) {
        *names = known;
        return SKY_SUCCESS;
    }
    if (patterns.count == 0) {
        return sky_fail(call, SKY_INVALID,
                        "name a cluster, or pass --all; `sky-launch status` lists them");
    }
    *names = sky_list_new(call);
    for (const char **pattern = patterns.items; *pattern != NULL; pattern++) {
        bool matched = false;
        for (const char **name = known.items; *name != NULL; name++) {
            if (fnmatch(*pattern, *name, 0) == 0) {
                sky_list_add_once(names, *name);
                matched = true;
            }
        }
        if (!matched) {
            return record_fail_unknown(call, *pattern);
        }
    }
    return SKY_SUCCESS;
}
