/* Gathers the network, security group, key pair and user data of a launch. */
#include "aws-common/launch/access.h"

#include "aws-common/launch/key-pair.h"
#include "aws-common/launch/rules.h"
#include "aws-common/launch/sources.h"
#include "aws-common/launch/user-data.h"

sky_status aws_access_find(aws_cluster *cluster, const char *driver_script, aws_access *access)
{
    sky_call *call = cluster->call;
    const sky_cluster *record = &cluster->record;
    aws_group_kind kind = aws_group_kind_for(cluster, json_array_size(record->resources.ports) > 0);
    sky_list scripts = sky_list_new(call);
    SKY_LIST_ADD(&scripts, driver_script);
    sky_list_add_all(&scripts, sky_json_texts(call, record->boot_scripts).items);

    SKY_TRY(aws_user_data(call, sky_json_array(&scripts), &access->user_data));
    SKY_TRY(aws_network_find(&cluster->client, record->zone, &access->network));
    SKY_TRY(aws_group_find(cluster, kind, access->network.vpc_id, &access->group));
    access->sources = sky_list_new(call);
    if (access->group.id == NULL || access->group.ours) {
        SKY_TRY(aws_sources_find(call, &access->sources));
    }
    return SKY_SUCCESS;
}

sky_status aws_access_ensure(aws_cluster *cluster, aws_access *access)
{
    SKY_TRY(aws_key_pair_ensure(cluster, &access->key_name));
    SKY_TRY(aws_group_ensure(cluster, &access->group));
    if (access->group.ours) {
        SKY_TRY(aws_rules_allow_nodes(&cluster->client, &access->group, &access->sources));
    }
    return SKY_SUCCESS;
}

sky_status aws_access_renew(aws_cluster *cluster)
{
    const sky_cluster *record = &cluster->record;
    const char *vpc_id = sky_get_text(record->receipt, "vpc_id");
    aws_group_kind kind = aws_group_kind_for(cluster, json_array_size(record->resources.ports) > 0);
    aws_group group;
    sky_list sources;

    if (vpc_id == NULL || aws_sources_configured(cluster->call).count > 0) {
        return SKY_SUCCESS;
    }
    SKY_TRY(aws_group_find(cluster, kind, vpc_id, &group));
    if (!group.ours) {
        return SKY_SUCCESS;
    }
    SKY_TRY(aws_sources_find(cluster->call, &sources));
    return aws_rules_allow_nodes(&cluster->client, &group, &sources);
}
