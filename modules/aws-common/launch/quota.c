/* Compares a cluster's vCPUs with what is left of its quota. */
#include "aws-common/launch/quota.h"

#include "aws-common/catalog/family.h"
#include "aws-common/memo.h"

#include <math.h>

/* Figures serve a failover, but not for so long that --retry-until-up would miss a change. */
#define FRESH_SECONDS 60

static double vcpus_needed(const aws_cluster *cluster)
{
    return sky_get_number(cluster->record.offer, "vcpus", 0) * (double)cluster->record.num_nodes;
}

const char *aws_quota_need(const aws_cluster *cluster)
{
    const char *type = cluster->record.instance_type;
    const char *code = aws_family_quota_code(type, cluster->spot);

    return sky_format(cluster->call, "%.0f vCPUs of %s %s instances%s", vcpus_needed(cluster),
                      cluster->spot ? "spot" : "on-demand", aws_family_quota(type),
                      code != NULL ? sky_format(cluster->call, " (quota %s)", code) : "");
}

/* An account has an applied value only for some quotas. */
static sky_status ask_limit(aws_client *client, const char *code, double *limit)
{
    static const char *const actions[] = {"GetServiceQuota", "GetAWSDefaultServiceQuota"};
    json_t *parameters =
        sky_pack(client->call, "{s:s, s:s}", "ServiceCode", "ec2", "QuotaCode", code);

    for (size_t index = 0; index < SKY_COUNT(actions) && isnan(*limit); index++) {
        aws_request *request =
            aws_request_new(client, &aws_service_quotas, actions[index], parameters);
        SKY_TRY(aws_send_accepting(request, "NoSuchResourceException"));
        *limit = sky_get_number(json_object_get(request->reply.json, "Quota"), "Value", NAN);
    }
    return SKY_SUCCESS;
}

/* Capacity blocks, dedicated hosts and Macs have limits of their own. */
static bool counts_against(const aws_xml *instance, const char *code, bool spot)
{
    const char *type = aws_xml_text(instance, "instanceType");
    const char *market = aws_xml_text(instance, "instanceLifecycle");

    return type != NULL && (spot ? sky_equal(market, "spot") : market == NULL) &&
           !sky_equal(aws_xml_text(instance, "placement/tenancy"), "host") &&
           sky_equal(aws_family_quota_code(type, spot), code);
}

/* Unused reservations count too and are left out, so this errs towards trying the launch. */
static sky_status ask_use(aws_client *client, const char *code, bool spot, double *use)
{
    json_t *filter =
        sky_pack(client->call, "{s:[{s:s, s:[s, s]}], s:i}", "Filter", "Name",
                 "instance-state-name", "Value", "pending", "running", "MaxResults", 1000);
    aws_xml *batches = NULL;

    SKY_TRY(aws_ec2_list(client, "DescribeInstances", filter, "reservationSet", &batches));
    *use = 0;
    for (const aws_xml *batch = batches; batch != NULL; batch = batch->next) {
        for (const aws_xml *item = aws_xml_items(batch, "instancesSet"); item; item = item->next) {
            if (counts_against(item, code, spot)) {
                *use += (double)aws_xml_integer(item, "cpuOptions/coreCount", 0) *
                        (double)aws_xml_integer(item, "cpuOptions/threadsPerCore", 1);
            }
        }
    }
    return SKY_SUCCESS;
}

/* Remembers {at, limit, use} under `name`, with null for what could not be learned. */
static sky_status learn(const aws_cluster *cluster, const char *code, const char *name)
{
    SKY_SCRATCH(scratch, cluster->call);
    aws_client client = cluster->client;
    double limit = NAN;
    double use = NAN;

    client.call = scratch;
    client.optional = true;
    sky_status status = ask_limit(&client, code, &limit);
    if (status == SKY_SUCCESS && !isnan(limit)) {
        status = ask_use(&client, code, cluster->spot, &use);
    }
    if (status == SKY_CANCELLED) {
        return status;
    }
    if (status != SKY_SUCCESS) {
        sky_trace(scratch, "the quota %s is left to the launch: %s", code, sky_reason(scratch));
    }
    aws_remember(name,
                 sky_pack(scratch, "{s:f, s:O, s:O}", "at", sky_clock(), "limit",
                          sky_json_number(scratch, limit), "use", sky_json_number(scratch, use)));
    return SKY_SUCCESS;
}

static const char *memo_name(const aws_cluster *cluster, const char *code)
{
    return sky_format(cluster->call, "quota %s %s", cluster->client.region, code);
}

bool aws_quota_is_known(const aws_cluster *cluster)
{
    const char *code = aws_family_quota_code(cluster->record.instance_type, cluster->spot);
    return code != NULL && !isnan(sky_get_number(aws_recall(memo_name(cluster, code)), "use", NAN));
}

sky_status aws_quota_check(const aws_cluster *cluster)
{
    sky_call *call = cluster->call;
    const char *code = aws_family_quota_code(cluster->record.instance_type, cluster->spot);
    if (code == NULL) {
        return SKY_SUCCESS;
    }
    const char *name = memo_name(cluster, code);
    if (sky_clock() - sky_get_number(aws_recall(name), "at", -INFINITY) > FRESH_SECONDS) {
        SKY_TRY(learn(cluster, code, name));
    }
    double limit = sky_get_number(aws_recall(name), "limit", INFINITY);
    double use = sky_get_number(aws_recall(name), "use", NAN);
    if (vcpus_needed(cluster) + (isnan(use) ? 0 : use) <= limit) {
        return SKY_SUCCESS;
    }
    return sky_fail(call, SKY_QUOTA,
                    "this needs %s, but the limit in %s is %.0f%s. Ask for more in Service Quotas",
                    aws_quota_need(cluster), cluster->client.region, limit,
                    isnan(use) ? "" : sky_format(call, ", with %.0f in use", use));
}
