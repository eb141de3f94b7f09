/* Instances as node documents: the `query` operation, and the wait for running nodes. */
#include "aws-ec2/instances.h"

#include "aws-common/client/errors.h"
#include "aws-common/launch/reach.h"
#include "aws-common/launch/wait.h"

#define BOOT_SECONDS 1200
/* StartInstances may answer before the lists have stopped saying "stopped". */
#define STALE_SECONDS 15

static const struct {
    const char *instance;
    const char *node;
} states[] = {
    {"pending", "pending"}, {"running", "running"},    {"stopping", "stopping"},
    {"stopped", "stopped"}, {"shutting-down", "gone"}, {"terminated", "gone"},
};

static const char *node_state(const aws_cluster *cluster, const instance *each)
{
    if (each->state == NULL) {
        return instances_unsettled(cluster) > 0 ? "pending" : "gone";
    }
    if (sky_equal(each->state, "running") && each->private_ip == NULL) {
        return "pending";
    }
    for (size_t index = 0; index < SKY_COUNT(states); index++) {
        if (sky_equal(states[index].instance, each->state)) {
            return states[index].node;
        }
    }
    return "pending";
}

json_t *instances_nodes(const aws_cluster *cluster, const instances *found)
{
    sky_call *call = cluster->call;
    const char *user = sky_get_text(sky_journal_read(call, LAUNCH_STEP), "ssh_user");
    json_t *nodes = sky_pack(call, "[]");

    for (const instance *each = found->items; each < found->items + found->count; each++) {
        json_t *node = sky_pack(call, "{s:s, s:s, s:s*, s:s*, s:s}", "id", each->id, "state",
                                node_state(cluster, each), "private_ip", each->private_ip,
                                "public_ip", each->public_ip, "halt", "sudo -n poweroff");
        json_object_set(node, "ssh",
                        aws_reach_ssh(cluster, each->id, each->public_ip, each->private_ip, user));
        json_array_append(nodes, node);
    }
    return nodes;
}

sky_status ec2_query(sky_call *call, json_t *input, json_t *output)
{
    aws_cluster cluster;
    instances found = {SKY_NEW(call, instance, 1), 0};

    SKY_TRY(aws_cluster_unpack(call, input, &cluster));
    sky_list known = instances_known(&cluster);
    if (known.count > 0 || sky_journal_read(call, LAUNCH_STEP) != NULL) {
        SKY_TRY(aws_cluster_connect(&cluster));
        SKY_TRY(instances_list(call, &cluster, &known, &found));
    }
    if (found.count == 0 && instances_unsettled(&cluster) > 0) {
        return sky_fail(call, SKY_UNAVAILABLE,
                        "AWS was asked for the machines of '%s' just now, and does not list them "
                        "yet; they may exist",
                        cluster.record.name);
    }
    json_object_set(output, "nodes", instances_nodes(&cluster, &found));
    return SKY_SUCCESS;
}

static sky_status report_death(aws_cluster *cluster, const instance *dead)
{
    const char *code = dead->reason_code != NULL ? dead->reason_code : "";
    const aws_error_class *class = aws_classify("RunInstances", 0, code, "");

    cluster->client.rule_out = class->rule_out;
    return sky_fail(cluster->call, class->status,
                    "the instance %s is %s instead of running: %s%s%s", dead->id, dead->state,
                    dead->reason != NULL ? dead->reason : "no reason given",
                    class->hint != NULL ? ". " : "", class->hint != NULL ? class->hint : "");
}

/* Counts those of `ids` that are ready, and leaves only `ids` in `found`. */
static sky_status count_ready(aws_cluster *cluster, const sky_list *ids, double waited,
                              instances *found, size_t *ready)
{
    const char *dead = waited > STALE_SECONDS ? "shutting-down terminated stopping stopped"
                                              : "shutting-down terminated";
    size_t kept = 0;

    for (size_t index = 0; index < found->count; index++) {
        const instance each = found->items[index];
        if (!sky_list_has(ids, each.id)) {
            continue;
        }
        if (aws_code_among(each.state, dead)) {
            return report_death(cluster, &each);
        }
        *ready += sky_equal(each.state, "running") && each.private_ip != NULL &&
                  (each.public_ip != NULL || !aws_reach_has_public_ip(cluster));
        found->items[kept++] = each;
    }
    found->count = kept;
    return SKY_SUCCESS;
}

sky_status instances_await_running(aws_cluster *cluster, const sky_list *ids, json_t *output)
{
    for (aws_poll poll = aws_poll_begin(cluster->call, BOOT_SECONDS);;) {
        SKY_SCRATCH(scratch, cluster->call);
        instances found;
        size_t ready = 0;

        SKY_TRY(instances_list(scratch, cluster, ids, &found));
        SKY_TRY(count_ready(cluster, ids, sky_clock() - poll.started, &found, &ready));
        if (ready == ids->count) {
            json_object_set(output, "nodes", instances_nodes(cluster, &found));
            return SKY_SUCCESS;
        }
        SKY_TRY(aws_poll_pause(
            &poll, sky_format(scratch, "the instances to run (%zu of %zu)", ready, ids->count)));
    }
}
