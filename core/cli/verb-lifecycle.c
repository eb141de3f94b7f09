/* `stop`, `start` and `down`. */
#include "core/cli/cli.h"

#include "core/cluster/launch.h"
#include "core/cluster/lifecycle.h"
#include "core/cluster/transport.h"

#include <string.h>

typedef sky_status cluster_action(sky_call *call, struct record *record, const json_t *flags);

static sky_status read_existing(sky_call *call, struct record *record)
{
    SKY_TRY(record_read(call, record));
    return record->document != NULL ? SKY_SUCCESS : record_fail_unknown(call, record->name);
}

static sky_status stop_one(sky_call *call, struct record *record, const json_t *flags)
{
    (void)flags;
    SKY_TRY(read_existing(call, record));
    sky_progress(call, "Stopping %s", record->name);
    SKY_TRY(cluster_stop(call, record));
    if (!sky_equal(record_status(record), "STOPPED")) {
        return sky_fail(call, SKY_ERROR,
                        "not all nodes of %s are stopped; see `sky-launch status -v %s`",
                        record->name, record->name);
    }
    sky_say(call, "%s is stopped. Its disks remain until `sky-launch down %s`.", record->name,
            record->name);
    return SKY_SUCCESS;
}

/* A cluster that is up is started too, so that its provider lets the caller's present address in.
 */
static sky_status start_one(sky_call *call, struct record *record, const json_t *flags)
{
    (void)flags;
    SKY_TRY(read_existing(call, record));
    SKY_TRY(cluster_refresh(call, record));
    if (record->document == NULL) {
        return sky_fail(call, SKY_ERROR, "%s cannot be started; launch it anew", record->name);
    }

    SKY_TRY(launch_restart(call, record));
    sky_say(call, "%s is up.", record->name);
    return SKY_SUCCESS;
}

static sky_status down_one(sky_call *call, struct record *record, const json_t *flags)
{
    sky_list kept = sky_list_new(call);
    sky_status status = record_read(call, record);
    if (status == SKY_SUCCESS && record->document != NULL) {
        sky_progress(call, "Deleting %s", record->name);
        status = cluster_tear_down(call, record, &kept);
    }
    if (status == SKY_SUCCESS) {
        sky_say(call, "%s is deleted.%s%s", record->name,
                kept.count > 0 ? " Kept on purpose: " : "", sky_join(&kept, ", "));
        return SKY_SUCCESS;
    }
    if (!sky_get_flag(flags, "purge")) {
        return status;
    }
    sky_warn(call, "%.*s", (int)strcspn(sky_reason(call), "\n"), sky_reason(call));
    SKY_TRY(sky_check_interrupt(call));
    if (record->document != NULL) {
        transport_forget(call, record->cluster);
    }
    SKY_TRY(record_remove(call, record));
    sky_warn(call, "%s is forgotten, but its machines may still exist and cost money",
             record->name);
    return SKY_SUCCESS;
}

/* One cluster's failure does not keep the others running. `question` may be NULL. */
static sky_status for_each_cluster(sky_call *call, const json_t *input, const char *question,
                                   cluster_action *act)
{
    const json_t *flags = json_object_get(input, "flags");
    sky_list names;
    SKY_TRY(choose_clusters(call, input, sky_get_flag(flags, "all"), &names));
    if (names.count == 0) {
        sky_say(call, "There are no clusters.");
        return SKY_SUCCESS;
    }
    if (question != NULL) {
        SKY_TRY(sky_confirm(call, "%s %s?", question, sky_join(&names, ", ")));
    }
    sky_status worst = SKY_SUCCESS;
    sky_list reasons = sky_list_new(call);
    for (size_t index = 0; index < names.count; index++) {
        SKY_SCRATCH(scratch, call);
        struct record *record = record_new(scratch, names.items[index]);
        launch_set_parting_words(scratch, record->name);
        sky_status status = sky_check_interrupt(scratch);
        status = status == SKY_SUCCESS ? record_lock(scratch, record, true) : status;
        status = status == SKY_SUCCESS ? act(scratch, record, flags) : status;
        record_unlock(scratch, record);
        if (status != SKY_SUCCESS) {
            worst = status;
            sky_list_add(&reasons, sky_format(call, "%s%s%s", names.count > 1 ? record->name : "",
                                              names.count > 1 ? ": " : "", sky_reason(call)));
        }
    }
    return sky_fail(call, worst, "%s", sky_join(&reasons, "\n"));
}

static sky_status run_stop(sky_call *call, json_t *input, json_t *output)
{
    (void)output;
    return for_each_cluster(call, input, "Stop", stop_one);
}

static sky_status run_start(sky_call *call, json_t *input, json_t *output)
{
    (void)output;
    return for_each_cluster(call, input, NULL, start_one);
}

static sky_status run_down(sky_call *call, json_t *input, json_t *output)
{
    (void)output;
    return for_each_cluster(call, input, "Delete the machines and disks of", down_one);
}

static const sky_flag all_flags[] = {
    {"all", 'a', NULL, "every cluster"},
    {0},
};

static const sky_flag down_flags[] = {
    {"all", 'a', NULL, "every cluster"},
    {"purge", 'p', NULL, "forget the cluster even if it cannot be deleted"},
    {0},
};

const sky_verb stop_verb = {
    .name = "stop",
    .operands = "CLUSTER...",
    .max_operands = SKY_ANY_NUMBER,
    .summary = "stop clusters, keeping their disks",
    .example = "dev",
    .flags = all_flags,
    .asks = true,
    .run = run_stop,
};

const sky_verb start_verb = {
    .name = "start",
    .operands = "CLUSTER...",
    .max_operands = SKY_ANY_NUMBER,
    .summary = "start stopped clusters",
    .example = "dev",
    .flags = all_flags,
    .asks = true,
    .run = run_start,
};

const sky_verb down_verb = {
    .name = "down",
    .operands = "CLUSTER...",
    .max_operands = SKY_ANY_NUMBER,
    .summary = "delete clusters, with their disks",
    .example = "'test-*'",
    .flags = down_flags,
    .asks = true,
    .run = run_down,
};
