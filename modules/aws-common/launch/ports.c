/* The ports facility. Ports go into the named group or the cluster's own, never the shared one. */
#include "aws-common/launch/ports.h"

#include "aws-common/launch/rules.h"
#include "aws-common/launch/sources.h"
#include "aws-common/launch/tags.h"

#define STEP "rules"

/* Somebody else's group is left as it is; the verdict that follows says what it allows. */
sky_status aws_open_ports(sky_call *call, json_t *input, aws_regroup *regroup)
{
    const json_t *ports = json_object_get(input, "ports");
    aws_cluster cluster;
    aws_group group;
    sky_list sources;
    sky_list none = sky_list_new(call);

    SKY_TRY(aws_cluster_unpack(call, input, &cluster));
    SKY_TRY(
        aws_group_find_for_ports(&cluster, sky_get_text(cluster.record.receipt, "vpc_id"), &group));
    if (group.id != NULL && !group.ours) {
        sky_note(call,
                 "the security group %s (%s) is not sky-launch's, so its rules are left as they "
                 "are; only its owner can open ports",
                 group.name, group.id);
        return SKY_SUCCESS;
    }
    SKY_TRY(aws_sources_find(&cluster, group.vpc_id, &sources));
    SKY_TRY(sky_admit_sources(call, &cluster.record, &sources));
    SKY_TRY(aws_rules_check_room(&cluster, &group, false, ports, &sources));
    SKY_TRY(sky_journal_write(call, STEP, sky_pack(call, "{s:s}", "vpc_id", group.vpc_id)));
    SKY_TRY(aws_group_ensure(&cluster, &group));
    SKY_TRY(aws_rules_open(&cluster, &group, ports, &sources));
    if (!sky_equal(group.id, sky_get_text(cluster.record.receipt, "group_id"))) {
        SKY_TRY(regroup(&cluster, group.id, &none));
    }
    if (aws_sources_are_callers(&cluster)) {
        sky_note(call, "ports open to this machine's address alone; aws.ingress_cidrs or "
                       "--ports-from lets others in");
    }
    return SKY_SUCCESS;
}

static sky_status has_other_users(aws_cluster *cluster, const aws_group *group, bool *shared)
{
    json_t *filter = aws_filter(cluster->call, NULL, "instance.group-id", group->id);
    aws_xml *reservations = NULL;

    SKY_TRY(aws_ec2_list(&cluster->client, "DescribeInstances", filter, "reservationSet",
                         &reservations));
    for (const aws_xml *batch = reservations; batch != NULL; batch = batch->next) {
        for (const aws_xml *item = aws_xml_items(batch, "instancesSet"); item != NULL;
             item = item->next) {
            const char *state = aws_xml_text(item, "instanceState/name");
            *shared |= !sky_equal(aws_tag_value(item, AWS_TAG_ID), cluster->record.id) &&
                       !sky_equal(state, "terminated") && !sky_equal(state, "shutting-down");
        }
    }
    return SKY_SUCCESS;
}

/* Clusters that share a named group share its ports, so the last one out closes them all. */
static sky_status close_in_named(aws_cluster *cluster, const aws_group *group, const json_t *ports)
{
    bool shared = false;
    SKY_TRY(has_other_users(cluster, group, &shared));
    if (shared) {
        sky_note(cluster->call,
                 "the ports of the security group %s stay open for its other machines",
                 group->name);
        return SKY_SUCCESS;
    }
    bool leaving = sky_equal(cluster->record.status, "TERMINATING");
    return aws_rules_close(cluster, group, leaving ? NULL : ports);
}

sky_status aws_close_ports(sky_call *call, json_t *input, json_t *output)
{
    (void)output;
    const json_t *ports = json_object_get(input, "ports");
    const json_t *step = sky_journal_read(call, STEP);
    aws_cluster cluster;
    aws_group group;

    if (step == NULL) {
        return SKY_SUCCESS;
    }
    SKY_TRY(aws_cluster_unpack(call, input, &cluster));
    if (sky_equal(cluster.record.status, "TERMINATING") &&
        aws_group_kind_for(&cluster, true) == AWS_GROUP_OWN) {
        /* The rules go with the group, which `destroy` deletes if it can see it. */
        SKY_TRY(aws_cluster_connect(&cluster));
        return aws_group_settle(&cluster);
    }
    SKY_TRY(aws_group_find_for_ports(&cluster, sky_get_text(step, "vpc_id"), &group));
    if (!group.ours) {
        return SKY_SUCCESS;
    }
    return group.kind == AWS_GROUP_NAMED ? close_in_named(&cluster, &group, ports)
                                         : aws_rules_close(&cluster, &group, ports);
}
