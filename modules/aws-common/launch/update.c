/* Plans and applies a change of aws.security_group_name or aws.remote_identity. */
#include "aws-common/launch/update.h"

#include "aws-common/client/errors.h"
#include "aws-common/launch/access.h"
#include "aws-common/launch/node-identity.h"

#define GROUP_KEY "aws.security_group_name"
#define IDENTITY_KEY "aws.remote_identity"

struct update {
    aws_cluster old;
    aws_cluster new; /* the same, but for the settings that change */
    bool group_changes;
    bool identity_changes;
    aws_access access; /* of `new` */
};

static const char *text_of(const aws_cluster *cluster, const char *key, const char *fallback)
{
    const char *text = json_string_value(aws_cluster_setting(cluster, key));
    return text != NULL ? text : fallback;
}

static sky_status unpack(sky_call *call, json_t *input, struct update *update, json_t *output)
{
    SKY_TRY(aws_cluster_unpack(call, input, &update->old));
    sky_list keys = sky_split(call, IDENTITY_KEY, " ");
    if (!update->old.record.resources
             .best_network) { /* the EFA interfaces must stay in their group */
        sky_list_add(&keys, GROUP_KEY);
    }
    json_object_set(output, "keys", sky_json_array(&keys));

    json_t *document = sky_keep(call, json_deep_copy(update->old.record.document));
    json_t *settings = json_object_get(document, "settings");
    for (const char **key = keys.items; *key != NULL; key++) {
        json_object_del(settings, *key);
        json_object_set(settings, *key, json_object_get(json_object_get(input, "settings"), *key));
    }
    SKY_TRY(aws_cluster_unpack(call, sky_pack(call, "{s:O}", "cluster", document), &update->new));
    update->group_changes = !sky_equal_nocase(text_of(&update->old, GROUP_KEY, ""),
                                              text_of(&update->new, GROUP_KEY, ""));
    update->identity_changes = !sky_equal(text_of(&update->old, IDENTITY_KEY, "SERVICE_ACCOUNT"),
                                          text_of(&update->new, IDENTITY_KEY, "SERVICE_ACCOUNT"));
    return SKY_SUCCESS;
}

static sky_status find_old_groups(struct update *update, aws_group *base, aws_group *own)
{
    aws_cluster *old = &update->old;
    const char *vpc_id = update->access.network.vpc_id;
    SKY_TRY(aws_group_find(old, aws_group_base_kind(old), vpc_id, base));
    return aws_group_find(old, AWS_GROUP_OWN, vpc_id, own);
}

/* Whatever would refuse the new group refuses it here, while nothing has changed yet. */
static sky_status plan_group(struct update *update, sky_list *changes)
{
    sky_call *call = update->new.call;
    const json_t *receipt = update->old.record.receipt;
    aws_group base;
    aws_group own;
    SKY_TRY(
        aws_network_of(&update->new, sky_get_text(receipt, "subnet_id"), &update->access.network));
    SKY_TRY(aws_access_find_group(&update->new, &update->access));
    SKY_TRY(find_old_groups(update, &base, &own));
    sky_list_add(changes, sky_format(call, "security group: %s (%s) -> %s%s", base.name,
                                     base.kind == AWS_GROUP_OWN ? "to be deleted" : "kept",
                                     update->access.group.name,
                                     update->access.group.id == NULL ? " (to be made)" : ""));
    return SKY_SUCCESS;
}

static sky_status change_group(struct update *update, aws_regroup *regroup)
{
    aws_cluster *new = &update->new;
    const aws_group *group = &update->access.group;
    aws_group base;
    aws_group own;
    SKY_TRY(find_old_groups(update, &base, &own));
    SKY_TRY(aws_access_ensure_group(new, &update->access));

    sky_list leave = sky_list_new(new->call);
    SKY_LIST_ADD(&leave, sky_get_text(update->old.record.receipt, "group_id"));
    SKY_LIST_ADD(&leave, group->kind == AWS_GROUP_NAMED ? own.id : NULL);
    SKY_TRY(regroup(new, group->id, &leave));
    sky_set_text(new->record.receipt, "group_id", group->id);
    return group->kind == AWS_GROUP_NAMED && own.id != NULL ? aws_group_sweep(new) : SKY_SUCCESS;
}

/* `profile` is NULL for none. */
static sky_status set_profile(aws_cluster *cluster, const char *instance_id, const char *profile)
{
    sky_call *call = cluster->call;
    aws_xml *link = NULL;
    SKY_TRY(aws_ec2_list(&cluster->client, "DescribeIamInstanceProfileAssociations",
                         aws_filter(call, NULL, "instance-id", instance_id),
                         "iamInstanceProfileAssociationSet", &link));
    while (link != NULL && !aws_code_among(aws_xml_text(link, "state"), "associated associating")) {
        link = link->next;
    }
    const char *arn = aws_xml_text(link, "iamInstanceProfile/arn");
    if (profile != NULL ? sky_ends_with(arn, sky_format(call, "/%s", profile)) : link == NULL) {
        return SKY_SUCCESS;
    }
    json_t *parameters =
        sky_pack(call, "{s:s*, s:s*}", "AssociationId", aws_xml_text(link, "associationId"),
                 "InstanceId", link == NULL ? instance_id : NULL);
    const char *action = "DisassociateIamInstanceProfile";
    if (profile != NULL) {
        json_object_set(parameters, "IamInstanceProfile", sky_pack(call, "{s:s}", "Name", profile));
        action =
            link != NULL ? "ReplaceIamInstanceProfileAssociation" : "AssociateIamInstanceProfile";
    }
    return aws_send(aws_request_new(&cluster->client, &aws_ec2, action, parameters));
}

static sky_status change_identity(aws_cluster *new)
{
    const char *profile = NULL;
    SKY_TRY(aws_node_identity_ensure(new, &profile));
    sky_list ids = sky_list_new(new->call);
    for (size_t rank = 0; rank < json_array_size(new->record.nodes); rank++) {
        SKY_LIST_ADD(&ids, sky_get_text(json_array_get(new->record.nodes, rank), "id"));
    }
    for (size_t index = 0; index < ids.count; index++) {
        SKY_TRY(set_profile(new, ids.items[index], profile));
    }
    return SKY_SUCCESS;
}

sky_status aws_update(sky_call *call, json_t *input, json_t *output, aws_regroup *regroup)
{
    struct update update = {0};
    sky_list changes = sky_list_new(call);
    SKY_TRY(unpack(call, input, &update, output));
    if (!update.group_changes && !update.identity_changes) {
        return SKY_SUCCESS;
    }
    SKY_TRY(aws_cluster_connect(&update.old));
    SKY_TRY(aws_cluster_connect(&update.new));
    SKY_TRY(update.group_changes ? plan_group(&update, &changes) : SKY_SUCCESS);
    if (update.identity_changes) {
        const char *before = text_of(&update.old, IDENTITY_KEY, "the default");
        const char *after = text_of(&update.new, IDENTITY_KEY, "the default");
        SKY_TRY(aws_node_identity_files(call, after, update.new.record.identity));
        sky_list_add(
            &changes,
            sky_format(
                call, "identity: %s -> %s%s", before, after,
                sky_equal(before, "LOCAL_CREDENTIALS")
                    ? " (the copy of ~/.aws/credentials on the nodes stays until you delete it)"
                    : ""));
    }
    json_object_set(output, "changes", sky_json_array(&changes));
    json_object_set(output, "moves_ports", json_boolean(update.group_changes));
    if (sky_get_flag(input, "apply")) {
        SKY_TRY(update.identity_changes ? change_identity(&update.new) : SKY_SUCCESS);
        SKY_TRY(update.group_changes ? change_group(&update, regroup) : SKY_SUCCESS);
        json_object_set(output, "receipt", update.new.record.receipt);
        json_object_set(output, "identity", update.new.record.identity);
    }
    return SKY_SUCCESS;
}
