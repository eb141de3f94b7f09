/* Selection, offline, from the catalog that ships and from files in SkyPilot's layout. */
#include "tests/unit/unit.h"

#include "aws-common/catalog/catalog.h"
#include "aws-common/catalog/family.h"
#include "aws-common/catalog/select.h"
#include "aws-common/catalog/store.h"

#include <stdlib.h>
#include <string.h>

#define GPUS(name, count) "'accelerators': {'name': '" name "', 'count': " #count "}"

/* Both texts are members of JSON objects, with ' for ". A failure is given as `reason`. */
static json_t *run(sky_call *call, const char *resources, const char *options)
{
    char *text = sky_format(call, "{%s 'resources': {%s}}", options, resources);
    for (char *quote = text; (quote = strchr(quote, '\'')) != NULL;) {
        *quote = '"';
    }
    json_t *input = NULL;
    json_t *output = sky_pack(call, "{}");
    ASSERT_SUCCESS(call, sky_json_parse(call, text, text, strlen(text), &input));
    sky_status status = aws_select(call, input, output);
    if (status != SKY_SUCCESS) {
        sky_set_text(output, "reason",
                     sky_format(call, "%s: %s", sky_status_name(status), sky_reason(call)));
    }
    return output;
}

static json_t *offers(sky_call *call, const char *resources, const char *options)
{
    return json_object_get(run(call, resources, options), "offers");
}

static const char *summary(sky_call *call, const json_t *offer)
{
    return sky_format(
        call, "%s %s %s%g", sky_get_text(offer, "instance_type"), sky_get_text(offer, "region"),
        sky_get_flag(offer, "price_estimated") ? "~" : "", sky_get_number(offer, "price", -1));
}

/* The best offer in short, or why there is none. */
static const char *best(sky_call *call, const char *resources)
{
    json_t *output = run(call, resources, "'limit': 1,");
    json_t *offer = json_array_get(json_object_get(output, "offers"), 0);
    return offer != NULL ? summary(call, offer) : sky_get_text(output, "reason");
}

static const char *member(sky_call *call, const char *resources, const char *key)
{
    json_t *offer = json_array_get(offers(call, resources, "'limit': 1,"), 0);
    return sky_json_dump(call, json_object_get(offer, key), false);
}

static void live_in(const char *region)
{
    unsetenv("SKY_LAUNCH_CATALOG");
    setenv("AWS_REGION", region, true);
}

static void picks_the_cheapest_that_fits(sky_call *call)
{
    const char *const cases[][2] = {
        {GPUS("t4", 1), "g4dn.xlarge us-east-1 0.526"},
        {GPUS("T4", 1) ", 'cpus': {'min': 5}", "g4dn.2xlarge us-east-1 0.752"},
        {GPUS("T4g", 1), "g5g.xlarge us-east-1 0.42"},
        {GPUS("L4", 1), "g6.xlarge us-east-1 0.8048"},
        {GPUS("L4", 0.125), "g6f.large us-east-1 0.202"},
        {GPUS("A100-80GB", 8), "p4de.24xlarge us-east-1 27.4471"},
        {GPUS("V100-32GB", 8), "p3dn.24xlarge us-east-1 31.212"},
        {GPUS("H200", 8), "p5en.48xlarge us-east-1 63.296"},
        {GPUS("RTXPRO6000", 1), "g7e.2xlarge us-east-1 3.36312"},
        {GPUS("Inferentia2", 1), "inf2.xlarge us-east-1 0.7582"},
        {GPUS("Trainium", 1), "trn1.2xlarge us-east-1 1.34375"},
        {"'accelerators': {'count': 1, 'memory': {'min': 8}}", "g4dn.xlarge us-east-1 0.526"},
        {"'accelerators': {'count': 1, 'memory': {'min': 24}}", "g6.xlarge us-east-1 0.8048"},
        {"'accelerators': {'count': 1, 'maker': 'amd'}", "g4ad.xlarge us-east-1 0.37853"},
        {"", "m6a.2xlarge us-east-1 0.3456"},
        {"'cpus': {'min': 2}", "m6a.large us-east-1 0.0864"},
        {"'memory': {'min': 4}", "c6a.large us-east-1 0.0765"},
        {"'memory': {'per_cpu': 8}", "r6a.2xlarge us-east-1 0.4536"},
        {"'local_disk': {'min': 100, 'nvme': true}", "m6id.2xlarge us-east-1 0.4746"},
        {"'instance_type': 'T3.small'", "t3.small us-east-1 0.0208"},
        {"'instance_type': 'm8i.large'", "m8i.large us-east-1 -1"},
        {GPUS("T4", 1) ", 'use_spot': true", "g4dn.xlarge us-east-1 ~0.526"},
        {GPUS("T4", 1) ", 'region': 'af-south-1'", "g4dn.xlarge af-south-1 ~0.526"},
        {GPUS("T4", 1) ", 'region': 'us-gov-west-1'", "g4dn.xlarge us-gov-west-1 ~0.526"},
        {GPUS("T4", 1) ", 'zone': 'usw2-az2'", "g4dn.xlarge us-west-2 ~0.526"},
        {GPUS("T4", 1) ", 'image_id': {'eu-west-2': 'ami-1'}", "g4dn.xlarge eu-west-2 ~0.526"},
    };
    live_in("us-east-1");
    for (size_t index = 0; index < SKY_COUNT(cases); index++) {
        ASSERT_TEXT(best(call, cases[index][0]), cases[index][1]);
    }
    ASSERT_TEXT(member(call, "'zone': 'us-east-2b'", "zones"), "[\"us-east-2b\"]");
    ASSERT_TEXT(member(call, GPUS("T4g", 1), "data"), "{\"architecture\":\"arm64\"}");
    ASSERT_TEXT(member(call, "", "price_note"), "\"us-east-1 list price of 2026-07-20\"");
    ASSERT_CONTAINS(member(call, "'use_spot': true", "price_note"), "ceiling");
}

static void orders_regions_and_honours_limits(sky_call *call)
{
    live_in("eu-west-2");
    json_t *found = offers(call, GPUS("T4", 1), "'limit': 3,");
    CU_ASSERT_EQUAL(json_array_size(found), 3);
    ASSERT_TEXT(summary(call, json_array_get(found, 0)), "g4dn.xlarge eu-west-2 ~0.526");
    ASSERT_TEXT(summary(call, json_array_get(found, 1)), "g4dn.xlarge us-east-1 0.526");
    ASSERT_TEXT(summary(call, json_array_get(found, 2)), "g4dn.xlarge eu-central-1 ~0.526");

    found = offers(call, GPUS("T4", 1), "'one_per_type': true,");
    CU_ASSERT_EQUAL(json_array_size(found), 5);
    ASSERT_TEXT(summary(call, json_array_get(found, 4)), "g4dn.16xlarge eu-west-2 ~4.352");
    CU_ASSERT_EQUAL(json_array_size(offers(call, "'instance_type': 'm5.large'", "")), 17);

    live_in("cn-north-1");
    CU_ASSERT_EQUAL(json_array_size(offers(call, "'instance_type': 'm5.large'", "")), 1);
    ASSERT_CONTAINS(best(call, ""), "cn-north-1");
}

static void gives_a_cpu_request_only_ordinary_machines(sky_call *call)
{
    live_in("us-east-1");
    json_t *found = offers(call, "'memory': {'min': 0.5}", "'one_per_type': true,");
    size_t index = 0;
    json_t *offer = NULL;

    CU_ASSERT(json_array_size(found) > 500);
    json_array_foreach(found, index, offer) {
        CU_ASSERT(strchr("cdhimruxz", sky_get_text(offer, "instance_type")[0]) != NULL);
        CU_ASSERT_PTR_NULL(json_object_get(offer, "accelerators"));
        ASSERT_TEXT(sky_get_text(json_object_get(offer, "data"), "architecture"), "x86_64");
    }
}

static void says_what_is_wrong_and_what_is_near(sky_call *call)
{
    const char *const cases[][2] = {
        {GPUS("A100", 1),
         "number of accelerators. The nearest:\n  A100:8 on p4d.24xlarge (96 vCPUs, "
         "1152 GiB) in us-east-1, $21.96 an hour"},
        {"'accelerators': {'count': 1, 'memory': {'min': 400}}",
         "much memory. The nearest:\n  RTXPRO6000:1 on g7e.2xlarge"},
        {"'accelerators': {'count': 1, 'memory': {'min': 60, 'max': 60}}",
         "much memory. The nearest:\n  L40S:1 on g6e.xlarge"},
        {GPUS("T4", 16), "nearest:\n  T4:8 on g4dn.metal"},
        {GPUS("T4", 1) ", 'max_hourly_cost': 0.5", "that cheap"},
        {GPUS("H100", 8) ", 'region': 'eu-west-3'", "in the regions searched"},
        {GPUS("T4", 1) ", 'zone': 'use1-az3'", "in that zone"},
        {GPUS("T4", 1) ", 'instance_type': 'm5.large'", "T4:1 on g4dn.xlarge"},
        {"'cpus': {'min': 7, 'max': 7}", "nearest:\n  m6a.2xlarge"},
        {GPUS("H10", 1) ", 'origins': {'accelerators': 't.yaml:3'}",
         "invalid: t.yaml:3: the AWS catalog has no accelerator 'H10' (did you mean 'H100'?)"},
        {"'instance_type': 'g4dn.xlarg'", "(did you mean 'g4dn.xlarge'?)"},
        {"'region': 'us-esat-1'", "(did you mean 'us-east-1'?)"},
        {"'zone': 'use1-az9'", "invalid: the AWS catalog has no zone"},
        {"'region': 'us-west-2', 'zone': 'us-east-1a'", "is in us-east-1, not in us-west-2"},
    };
    live_in("us-east-1");
    for (size_t index = 0; index < SKY_COUNT(cases); index++) {
        ASSERT_CONTAINS(best(call, cases[index][0]), cases[index][1]);
    }
}

static void families_agree_with_the_recorded_types(sky_call *call)
{
    aws_catalog catalog;
    live_in("us-east-1");
    ASSERT_SUCCESS(call, aws_catalog_load(call, &catalog));
    CU_ASSERT(catalog.type_count > 1000);
    for (const aws_type *type = catalog.types; type < catalog.types + catalog.type_count; type++) {
        ASSERT_TEXT(aws_family_maker(type->name), type->machine.accelerator_maker);
        CU_ASSERT_EQUAL(aws_family_is_arm64(type->name), type->arm64);
    }
}

static void use_csv(sky_call *call, const char *rows)
{
    const char *headings = "Region,GpuInfo,InstanceType,AcceleratorName,AcceleratorCount,vCPUs,"
                           "MemoryGiB,Price,SpotPrice,AvailabilityZone\r\n";
    live_in("us-east-1");
    setenv("SKY_LAUNCH_CATALOG",
           unit_file(call, "vms.csv", sky_format(call, "%s%s", headings, rows)), true);
}

static void uses_a_csv_as_it_is(sky_call *call)
{
    use_csv(call,
            "us-east-1,\"{\"\"a\"\", 'SizeInMiB': 16384}\",g4dn.xlarge,T4,1.0,4,16,0.9,0.4,a1\r\n"
            "us-west-2,,g4dn.xlarge,T4,1.0,4,16,0.8,,w1\r\n\r\n"
            "us-east-1,,g4dn.xlarge,T4,1.0,4,16,0.9,0.3,a2\r\n"
            "us-east-1,,g4dn.xlarge,T4,1.0,4,16,0.9,,a3\r\n"
            "us-east-1,,m5.large,,,2,8,0.0,,a1");
    const char *spot = GPUS("T4", 1) ", 'use_spot': true";
    ASSERT_TEXT(best(call, GPUS("T4", 1)), "g4dn.xlarge us-west-2 0.8");
    ASSERT_TEXT(member(call, GPUS("T4", 1), "accelerator_memory_gib"), "16");
    ASSERT_TEXT(best(call, spot), "g4dn.xlarge us-east-1 0.3");
    ASSERT_TEXT(member(call, spot, "zones"), "[\"a2\",\"a1\"]");
    ASSERT_TEXT(member(call, sky_format(call, "%s, 'max_hourly_cost': 0.35", spot), "zones"),
                "[\"a2\"]");
    ASSERT_TEXT(best(call, sky_format(call, "%s, 'zone': 'a1'", spot)),
                "g4dn.xlarge us-east-1 0.4");
    ASSERT_TEXT(best(call, "'cpus': {'min': 2}"), "m5.large us-east-1 -1");
}

static void names_the_line_of_a_bad_csv(sky_call *call)
{
    const char *const cases[][2] = {
        {"us-east-1,,m5.large\n", "vms.csv:2: expected 10 cells, but found 3"},
        {"\nus-east-1,,m5.large,,,2,8,free,,a1\n", "vms.csv:3: Price is 'free'"},
        {"us-east-1,\"open\n", "vms.csv:2: a quote opens in cell 2"},
        {",,m5.large,,,2,8,1,,a1\n", "vms.csv:2: Region is empty"},
        {"us-east-1,,g4dn.xlarge,T4,,4,16,1,,a1\n",
         "vms.csv:2: AcceleratorCount is empty, but AcceleratorName is 'T4'"},
        {"us-east-1,,g4dn.xlarge,T4,1,4,16,1,,a1\nus-east-1,,g4dn.xlarge,T4,0,4,16,1,,a2\n",
         "vms.csv:3: AcceleratorCount is 0"},
        {"", "No AWS machine comes near it."},
    };
    for (size_t index = 0; index < SKY_COUNT(cases); index++) {
        use_csv(call, cases[index][0]);
        ASSERT_CONTAINS(best(call, ""), cases[index][1]);
    }
    unit_file(call, "vms.csv", "a,b\n");
    ASSERT_CONTAINS(best(call, ""), "there is no column InstanceType");
}

static void gives_the_best_network_only_efa(sky_call *call)
{
    const char *best_t4 = GPUS("T4", 1) ", 'network_tier': 'best'";
    live_in("us-east-1");
    ASSERT_TEXT(best(call, best_t4), "g4dn.8xlarge us-east-1 2.176");
    ASSERT_CONTAINS(best(call, GPUS("V100", 1) ", 'network_tier': 'best'"), "has EFA");
    ASSERT_CONTAINS(best(call, "'instance_type': 'g4dn.xlarge', 'network_tier': 'best'"),
                    "invalid: g4dn.xlarge has no EFA");

    use_csv(call, "us-east-1,,g4dn.xlarge,T4,1,4,16,1,,a1\n"
                  "us-east-1,,g99.xlarge,T4,1,4,16,2,,a1\n"
                  "us-east-1,,g4dn.8xlarge,T4,1,32,128,3,,a1\n");
    CU_ASSERT_EQUAL(json_array_size(offers(call, best_t4, "")), 1);
    ASSERT_TEXT(best(call, best_t4), "g4dn.8xlarge us-east-1 3");
    ASSERT_TEXT(best(call, "'instance_type': 'g99.xlarge', 'network_tier': 'best'"),
                "g99.xlarge us-east-1 2");
}

static void the_cache_gives_the_offers_of_what_was_put_in_it(sky_call *call)
{
    const char *const requests[] = {"'use_spot': true", GPUS("L4", 0.25),
                                    "'local_disk': {'min': 1, 'nvme': true}",
                                    "'network_tier': 'best'", "'region': 'cn-north-1'"};
    json_t *before[SKY_COUNT(requests)];
    live_in("us-east-1");
    for (size_t index = 0; index < SKY_COUNT(requests); index++) {
        before[index] = offers(call, requests[index], "");
        CU_ASSERT(json_array_size(before[index]) > 0);
    }
    aws_catalog catalog = catalog_load_own(call);
    catalog.history = "copied";
    ASSERT_SUCCESS(call, catalog_write_cache(&catalog));
    ASSERT_TEXT(catalog_load_own(call).history, "copied");
    for (size_t index = 0; index < SKY_COUNT(requests); index++) {
        CU_ASSERT(json_equal(offers(call, requests[index], ""), before[index]));
    }
}

static void reads_a_whole_catalog_of_skypilots(sky_call *call)
{
    const char *path = unit_shared_data(call, "prices/vms.csv");
    if (path != NULL) {
        live_in("us-east-1");
        setenv("SKY_LAUNCH_CATALOG", path, true);
        ASSERT_TEXT(best(call, GPUS("A100", 8)), "p4d.24xlarge us-east-1 32.7726");
        ASSERT_TEXT(best(call, "'accelerators': {'count': 1, 'memory': {'min': 40}}"),
                    "g6e.xlarge us-east-1 1.861");
    }
}

const unit_test unit_tests[] = {
    UNIT_TEST(picks_the_cheapest_that_fits),
    UNIT_TEST(orders_regions_and_honours_limits),
    UNIT_TEST(gives_a_cpu_request_only_ordinary_machines),
    UNIT_TEST(says_what_is_wrong_and_what_is_near),
    UNIT_TEST(families_agree_with_the_recorded_types),
    UNIT_TEST(uses_a_csv_as_it_is),
    UNIT_TEST(names_the_line_of_a_bad_csv),
    UNIT_TEST(gives_the_best_network_only_efa),
    UNIT_TEST(the_cache_gives_the_offers_of_what_was_put_in_it),
    UNIT_TEST(reads_a_whole_catalog_of_skypilots),
    {0},
};
