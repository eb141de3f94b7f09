/* Gathers all that a launch needs. */
#include "aws-common/launch/plan.h"

#include "aws-common/launch/settings.h"

sky_status aws_plan_prepare(aws_cluster *cluster, aws_plan *plan)
{
    sky_call *call = cluster->call;
    const sky_cluster *record = &cluster->record;

    sky_progress(call, "Preparing the network and the image in %s", cluster->client.region);
    SKY_TRY(aws_check_settings(call));
    SKY_TRY(aws_check_resources(call, json_object_get(record->document, "resources")));
    SKY_TRY(aws_cluster_connect(cluster));
    SKY_TRY(aws_image_find(&cluster->client, record->offer, &plan->image));
    SKY_TRY(aws_access_find(cluster, NULL, &plan->access));
    return aws_access_ensure(cluster, &plan->access);
}

json_t *aws_plan_receipt(sky_call *call, const aws_plan *plan)
{
    return sky_pack(call, "{s:s, s:s, s:s, s:s, s:s}", "image_id", plan->image.id, "ssh_user",
                    plan->image.ssh_user, "vpc_id", plan->access.network.vpc_id, "subnet_id",
                    plan->access.network.subnet_id, "group_id", plan->access.group.id);
}
