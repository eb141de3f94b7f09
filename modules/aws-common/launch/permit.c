/* The `permit` operation: would EC2 refuse to stop or terminate a cluster's instances? */
#include "aws-common/launch/instances.h"

/* EC2 tells of one instance's protection in each call, so only the first nodes are asked about. It
 * still refuses the real call for any other. */
#define MOST_ASKED 8
#define NO_REFUSAL "DryRunOperation InvalidInstanceID.NotFound IncorrectInstanceState"

/* Protection from stopping forbids terminating too. */
static const struct {
    const char *attribute;
    const char *name;
    const char *flag;
} protections[] = {
    {"disableApiStop", "stop protection", "--no-disable-api-stop"},
    {"disableApiTermination", "termination protection", "--no-disable-api-termination"},
};

/* A dry run does not look at protection, and an Auto Scaling group takes no notice of it. A caller
 * who may not read it learns of it from the real call. */
static sky_status check_unprotected(aws_cluster *cluster, const sky_list *ids, size_t kinds)
{
    sky_call *call = cluster->call;
    aws_client client = cluster->client;
    size_t count = ids->count * kinds;
    aws_request *requests = SKY_NEW(call, aws_request, count);

    client.optional = true;
    for (size_t index = 0; index < count; index++) {
        requests[index] =
            *aws_request_new(&client, &aws_ec2, "DescribeInstanceAttribute",
                             sky_pack(call, "{s:s, s:s}", "InstanceId", ids->items[index / kinds],
                                      "Attribute", protections[index % kinds].attribute));
    }
    SKY_TRY(aws_send_all(call, requests, count));
    for (size_t index = 0; index < count; index++) {
        const char *id = ids->items[index / kinds];
        const char *path = sky_format(call, "%s/value", protections[index % kinds].attribute);
        if (sky_equal(aws_xml_text(requests[index].reply.xml, path), "true")) {
            return sky_fail(call, SKY_DENIED,
                            "the instance %s has %s. To turn that off: aws ec2 "
                            "modify-instance-attribute --region %s --instance-id %s %s",
                            id, protections[index % kinds].name, client.region, id,
                            protections[index % kinds].flag);
        }
    }
    return SKY_SUCCESS;
}

/* Only instances that are listed are asked about: one that has gone has no tags, so a policy that
 * depends on them would deny the dry run. */
sky_status aws_instances_permit(aws_cluster *cluster, bool stop, bool by_caller)
{
    sky_call *call = cluster->call;
    sky_list known = aws_instances_known(cluster);
    aws_instances found;

    SKY_TRY(aws_instances_list(call, cluster, &known, &found));
    sky_list ids = aws_instances_in(call, &found,
                                    stop ? "pending running" : "pending running stopping stopped");
    ids.count = ids.count < MOST_ASKED ? ids.count : MOST_ASKED;
    if (ids.count > 0 && by_caller) {
        json_t *parameters =
            sky_pack(call, "{s:b, s:O}", "DryRun", true, "InstanceId", sky_json_array(&ids));
        SKY_TRY(aws_send_accepting(aws_request_new(&cluster->client, &aws_ec2,
                                                   stop ? "StopInstances" : "TerminateInstances",
                                                   parameters),
                                   NO_REFUSAL));
    }
    return check_unprotected(cluster, &ids, stop ? 1 : SKY_COUNT(protections));
}

sky_status aws_permit(sky_call *call, json_t *input, json_t *output)
{
    (void)output;
    const char *operation = sky_get_text(input, "operation");
    bool stop = sky_equal(operation, "stop");
    aws_cluster cluster;

    SKY_TRY(aws_cluster_unpack(call, input, &cluster));
    if (stop) {
        SKY_TRY(aws_check_stoppable(&cluster));
    }
    SKY_TRY(aws_cluster_connect(&cluster));
    return stop || sky_equal(operation, "destroy") ? aws_instances_permit(&cluster, stop, true)
                                                   : SKY_SUCCESS;
}
