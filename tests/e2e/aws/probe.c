/* Lets the tests use the AWS client by itself. It answers a JSON list on standard input with
 * another: `probe sign` signs requests, `probe regions` asks regions side by side for their zones,
 * `probe callers` asks who we are after each of some pauses, `probe endpoints` gives the URL of
 * each [service, region], `probe ask` sends a request to the service that is named, and `probe
 * user-data` joins lists of scripts. */
#include "aws-common/client/request.h"
#include "aws-common/client/sigv4.h"
#include "aws-common/launch/user-data.h"
#include "core/base/call.h"

#include <sky/process.h>

#include <stdio.h>
#include <string.h>

static json_t *sign(sky_call *call, const json_t *given)
{
    aws_credentials keys = {sky_get_text(given, "access_key"), sky_get_text(given, "secret_key"),
                            sky_get_text(given, "token")};
    sky_list query = sky_json_texts(call, json_object_get(given, "query"));
    sky_list headers = sky_json_texts(call, json_object_get(given, "headers"));
    aws_signing signing = {
        .credentials = &keys,
        .region = sky_get_text(given, "region"),
        .service = sky_get_text(given, "service"),
        .time = (time_t)sky_get_number(given, "time", 0),
        .method = sky_get_text(given, "method"),
        .path = sky_get_text(given, "path"),
        .query = &query,
        .headers = &headers,
        .body = sky_get_text(given, "body"),
        .body_size = strlen(sky_get_text(given, "body")),
        .literal_path = sky_get_flag(given, "s3"),
        .hash_header = sky_get_flag(given, "s3"),
        .expires = (long)sky_get_number(given, "expires", 0),
    };
    return sky_pack(call, "s", aws_sign(call, &signing).signature);
}

static sky_status ask_regions(sky_call *call, const json_t *input, json_t *output)
{
    sky_list regions = sky_json_texts(call, input);
    aws_client *clients = SKY_NEW(call, aws_client, regions.count);
    aws_request *requests = SKY_NEW(call, aws_request, regions.count);

    for (size_t index = 0; index < regions.count; index++) {
        clients[index] = (aws_client){call, regions.items[index]};
        requests[index] = (aws_request){&clients[index], &aws_ec2, "DescribeAvailabilityZones"};
    }
    SKY_TRY(aws_send_all(call, requests, regions.count));
    for (const aws_request *each = requests; each < requests + regions.count; each++) {
        const char *region = aws_xml_text(each->reply.xml, "availabilityZoneInfo/item/regionName");
        json_array_append(output, sky_pack(call, "[s, s?]", sky_status_name(each->status),
                                           each->status == SKY_SUCCESS ? region : each->reason));
    }
    return SKY_SUCCESS;
}

static sky_status ask_callers(sky_call *call, const json_t *pauses, json_t *output)
{
    aws_client client = {call, aws_home_region(call)};
    for (size_t index = 0; index < json_array_size(pauses); index++) {
        SKY_TRY(sky_sleep(call, json_number_value(json_array_get(pauses, index))));
        aws_request *request = aws_request_new(&client, &aws_sts, "GetCallerIdentity", NULL);
        SKY_TRY(aws_send(request));
        json_array_append(output, sky_pack(call, "s", aws_xml_text(request->reply.xml, "Arn")));
    }
    return SKY_SUCCESS;
}

static sky_status find_endpoints(sky_call *call, const json_t *input, json_t *output)
{
    const aws_service *const services[] = {
        &aws_ec2,      &aws_iam,      &aws_pricing, &aws_service_quotas,   &aws_ssm,
        &aws_sso,      &aws_sso_oidc, &aws_sts,     &aws_autoscaling,      &aws_cloudformation,
        &aws_dynamodb, &aws_ecs,      &aws_efs,     &aws_events,           &aws_lambda,
        &aws_logs,     &aws_route53,  &aws_s3,      &aws_servicediscovery, &aws_sqs};
    aws_profile profile;
    SKY_TRY(aws_profile_load(call, &profile));
    for (size_t index = 0; index < json_array_size(input); index++) {
        sky_list pair = sky_json_texts(call, json_array_get(input, index));
        for (size_t each = 0; each < SKY_COUNT(services); each++) {
            aws_endpoint found;
            if (sky_equal(services[each]->variable, pair.items[0])) {
                SKY_TRY(aws_endpoint_find(call, &profile, services[each], pair.items[1], &found));
                json_array_append(output, sky_pack(call, "s", found.url));
            }
        }
    }
    return SKY_SUCCESS;
}

static sky_status ask_service(sky_call *call, const char *name)
{
    aws_client client = {call, "us-east-1"};
    aws_request *requests[] = {
        aws_request_new(&client, &aws_ec2, "DescribeInstances", NULL),
        aws_request_new(&client, &aws_cloudformation, "DescribeStacks", NULL),
        aws_request_new(&client, &aws_ecs, "ListClusters", NULL),
        aws_rest_new(&client, &aws_efs, "DescribeMountTargets", "GET", "/"),
        aws_rest_new(&client, &aws_route53, "GetHostedZone", "GET", "/"),
    };
    for (size_t index = 0; index < SKY_COUNT(requests); index++) {
        if (sky_equal(requests[index]->service->name, name)) {
            SKY_TRY(aws_send(requests[index]));
        }
    }
    return SKY_SUCCESS;
}

static sky_status answer(sky_call *call, const char *verb, const json_t *input, json_t *output)
{
    if (sky_equal(verb, "regions")) {
        return ask_regions(call, input, output);
    }
    if (sky_equal(verb, "ask")) {
        return ask_service(call, json_string_value(json_array_get(input, 0)));
    }
    if (sky_equal(verb, "callers")) {
        return ask_callers(call, input, output);
    }
    if (sky_equal(verb, "endpoints")) {
        return find_endpoints(call, input, output);
    }
    for (size_t index = 0; index < json_array_size(input); index++) {
        const char *text = NULL;
        if (sky_equal(verb, "sign")) {
            json_array_append(output, sign(call, json_array_get(input, index)));
        } else {
            SKY_TRY(aws_user_data(call, json_array_get(input, index), &text));
            json_array_append(output, sky_pack(call, "s?", text));
        }
    }
    return SKY_SUCCESS;
}

int main(int count, char **arguments)
{
    sky_call *call = call_begin();
    json_t *input = sky_keep(call, json_loadf(stdin, 0, NULL));
    json_t *output = sky_pack(call, "[]");

    sky_status status = answer(call, arguments[count - 1], input, output);
    puts(status == SKY_SUCCESS ? sky_json_dump(call, output, false) : sky_reason(call));
    sky_scratch_end(&call);
    return status != SKY_SUCCESS;
}
