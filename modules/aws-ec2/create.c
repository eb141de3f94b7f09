/* The `create` operation: all of a cluster's nodes in one RunInstances, or none. */
#include "aws-ec2/instances.h"

#include "aws-common/catalog/family.h"
#include "aws-common/launch/plan.h"
#include "aws-common/launch/wait.h"

static sky_status explain_quota(const aws_cluster *cluster)
{
    const sky_cluster *record = &cluster->record;
    const char *code = aws_family_quota_code(record->instance_type, cluster->spot);
    double vcpus = sky_get_number(record->offer, "vcpus", 0) * (double)record->num_nodes;

    return sky_fail(cluster->call, SKY_QUOTA, "%s: this needs %g vCPUs of %s %s instances (%s)",
                    sky_reason(cluster->call), vcpus, cluster->spot ? "spot" : "on-demand",
                    aws_family_quota(record->instance_type), code != NULL ? code : "no quota code");
}

/* Every attempt of the request carries the same token, so a lost reply makes no second set. */
static sky_status run_instances(aws_cluster *cluster, const aws_plan *plan, sky_list *ids)
{
    sky_call *call = cluster->call;
    json_int_t count = (json_int_t)cluster->record.num_nodes;
    const char *token = sky_format(call, "%s-%s", cluster->record.id, sky_random_hex(call, 24));
    json_t *step = sky_pack(call, "{s:s, s:I, s:s}", "token", token, "count", count, "ssh_user",
                            plan->image.ssh_user);
    json_t *parameters = aws_specification(cluster, plan);
    json_object_update(parameters, sky_pack(call, "{s:s, s:I, s:I}", "ClientToken", token,
                                            "MinCount", count, "MaxCount", count));
    aws_request *request = aws_request_new(&cluster->client, &aws_ec2, "RunInstances", parameters);
    request->too_new = "InvalidGroup.NotFound InvalidSecurityGroupID.NotFound "
                       "InvalidKeyPair.NotFound";

    SKY_TRY(aws_step_sending(call, LAUNCH_STEP, step));
    sky_status status = aws_send(request);
    for (const aws_xml *item = aws_xml_items(request->reply.xml, "instancesSet"); item != NULL;
         item = item->next) {
        SKY_LIST_ADD(ids, aws_xml_text(item, "instanceId"));
    }
    if (ids->count > 0) {
        json_object_set(step, "ids", sky_json_array(ids));
    }
    SKY_TRY(status == SKY_SUCCESS || request->in_doubt ? aws_step_sent(call, LAUNCH_STEP, step)
                                                       : sky_journal_erase(call, LAUNCH_STEP));
    if (status == SKY_SUCCESS && ids->count != cluster->record.num_nodes) {
        return sky_fail(call, SKY_ERROR, "ec2:RunInstances gave %zu instances in place of %zu",
                        ids->count, cluster->record.num_nodes);
    }
    return status == SKY_QUOTA && cluster->client.rule_out == NULL ? explain_quota(cluster)
                                                                   : status;
}

static sky_status create(aws_cluster *cluster, json_t *output)
{
    sky_call *call = cluster->call;
    sky_list ids = sky_list_new(call);
    aws_plan plan = {0};

    SKY_TRY(aws_plan_prepare(cluster, &plan));
    sky_set_text(output, "zone", plan.access.network.zone_name);
    sky_progress(call, "Asking for %zu %s in %s", cluster->record.num_nodes,
                 cluster->record.instance_type, plan.access.network.zone_name);
    SKY_TRY(run_instances(cluster, &plan, &ids));
    SKY_TRY(instances_await_running(cluster, &ids, output));
    json_object_set(output, "receipt", aws_plan_receipt(call, &plan));
    return SKY_SUCCESS;
}

sky_status ec2_create(sky_call *call, json_t *input, json_t *output)
{
    aws_cluster cluster;
    SKY_TRY(aws_cluster_unpack(call, input, &cluster));

    sky_status status = create(&cluster, output);
    if (status != SKY_SUCCESS) {
        sky_set_text(output, "rule_out", cluster.client.rule_out);
    }
    return status;
}
