/* Gathers the image, network, key pair and security group of a launch. */
#include "aws-common/launch/plan.h"

#include "aws-common/launch/key-pair.h"
#include "aws-common/launch/rules.h"
#include "aws-common/launch/settings.h"
#include "aws-common/launch/sources.h"
#include "aws-common/launch/user-data.h"

static sky_status look_up(aws_cluster *cluster, aws_plan *plan, sky_list *sources)
{
    sky_call *call = cluster->call;
    const sky_cluster *record = &cluster->record;
    aws_group_kind kind = aws_group_kind_for(cluster, json_array_size(record->resources.ports) > 0);

    SKY_TRY(aws_check_settings(call));
    SKY_TRY(aws_check_resources(call, json_object_get(record->document, "resources")));
    SKY_TRY(aws_user_data(call, record->boot_scripts, &plan->user_data));
    SKY_TRY(aws_cluster_connect(cluster));
    SKY_TRY(aws_network_find(&cluster->client, record->zone, &plan->network));
    SKY_TRY(aws_image_find(&cluster->client, record->offer, &plan->image));
    SKY_TRY(aws_group_find(cluster, kind, plan->network.vpc_id, &plan->group));
    if (plan->group.id == NULL || plan->group.ours) {
        SKY_TRY(aws_sources_find(call, sources));
    }
    return SKY_SUCCESS;
}

sky_status aws_plan_prepare(aws_cluster *cluster, aws_plan *plan)
{
    sky_list sources = sky_list_new(cluster->call);

    sky_progress(cluster->call, "Preparing the network and the image in %s",
                 cluster->client.region);
    SKY_TRY(look_up(cluster, plan, &sources));
    SKY_TRY(aws_key_pair_ensure(cluster, &plan->key_name));
    SKY_TRY(aws_group_ensure(cluster, &plan->group));
    if (plan->group.ours) {
        SKY_TRY(aws_rules_allow_nodes(&cluster->client, &plan->group, &sources));
    }
    return SKY_SUCCESS;
}

json_t *aws_plan_receipt(sky_call *call, const aws_plan *plan)
{
    return sky_pack(call, "{s:s, s:s, s:s, s:s, s:s}", "image_id", plan->image.id, "ssh_user",
                    plan->image.ssh_user, "vpc_id", plan->network.vpc_id, "subnet_id",
                    plan->network.subnet_id, "group_id", plan->group.id);
}

sky_status aws_plan_renew_access(aws_cluster *cluster)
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
