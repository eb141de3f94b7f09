/* Gathers the network, security group, key pair and user data of a launch. */
#include "aws-common/launch/access.h"

#include "aws-common/launch/boot.h"
#include "aws-common/launch/key-pair.h"
#include "aws-common/launch/node-identity.h"
#include "aws-common/launch/reach.h"
#include "aws-common/launch/rules.h"
#include "aws-common/launch/sources.h"
#include "aws-common/launch/user-data.h"
#include "aws-common/launch/vpc.h"

static sky_status render_user_data(aws_cluster *cluster, const char *driver_script,
                                   aws_access *access)
{
    sky_call *call = cluster->call;
    sky_list ranges = sky_list_new(call);
    sky_list scripts;
    if (sky_setting_text(call, "aws.node_proxy") != NULL) {
        SKY_TRY(aws_vpc_ranges(&cluster->client, access->network.vpc_id, &ranges));
    }
    SKY_TRY(aws_boot_scripts(call, &ranges, driver_script, cluster->record.boot_scripts, &scripts));
    return aws_user_data(call, sky_json_array(&scripts), &access->user_data);
}

sky_status aws_access_find(aws_cluster *cluster, const char *driver_script, aws_access *access)
{
    const sky_cluster *record = &cluster->record;
    aws_group_kind kind = aws_group_kind_for(cluster, json_array_size(record->resources.ports) > 0);

    SKY_TRY(aws_reach_check_region(cluster));
    SKY_TRY(aws_network_find(cluster, &access->network));
    SKY_TRY(aws_network_check_way_out(cluster, &access->network));
    SKY_TRY(render_user_data(cluster, driver_script, access));
    SKY_TRY(aws_group_find(cluster, kind, access->network.vpc_id, &access->group));

    /* Session Manager needs no inbound rule at all. */
    access->sources = sky_list_new(cluster->call);
    if ((access->group.id == NULL || access->group.ours) && !aws_reach_is_by_ssm(cluster)) {
        SKY_TRY(aws_sources_find(cluster, access->network.vpc_id, &access->sources));
    }
    return SKY_SUCCESS;
}

sky_status aws_access_ensure(aws_cluster *cluster, aws_access *access)
{
    SKY_TRY(aws_reach_prepare(cluster));
    SKY_TRY(aws_node_identity_ensure(cluster, &access->instance_profile));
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

    SKY_TRY(aws_reach_prepare(cluster));
    if (vpc_id == NULL || aws_sources_configured(cluster).count > 0 ||
        !aws_reach_is_public(cluster)) {
        return SKY_SUCCESS;
    }
    SKY_TRY(aws_group_find(cluster, kind, vpc_id, &group));
    if (!group.ours) {
        return SKY_SUCCESS;
    }
    SKY_TRY(aws_sources_find(cluster, vpc_id, &sources));
    return aws_rules_allow_nodes(&cluster->client, &group, &sources);
}
