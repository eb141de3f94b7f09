/* Profiles, the chain of credentials and endpoints. Nothing here opens a connection. */
#include "tests/unit/unit.h"

#include "aws-common/client/credentials.h"
#include "aws-common/client/endpoint.h"

#include <stdlib.h>
#include <string.h>

static void set_up(sky_call *call, const char *config, const char *credentials)
{
    const char *home = sky_copy(call, getenv("HOME"));
    clearenv();
    setenv("HOME", home, true);
    unit_file(call, ".aws/config", config);
    unit_file(call, ".aws/credentials", credentials);
}

/* "key secret token", or the reason for a failure. */
static const char *keys(sky_call *call)
{
    aws_profile profile;
    aws_credentials found;
    if (aws_profile_load(call, &profile) != SKY_SUCCESS ||
        aws_credentials_find(call, &profile, &found) != SKY_SUCCESS) {
        return sky_reason(call);
    }
    return sky_format(call, "%s %s %s", found.access_key, found.secret_key,
                      found.token != NULL ? found.token : "-");
}

static const char *endpoint(sky_call *call, const aws_service *service, const char *region)
{
    aws_profile profile;
    aws_endpoint found;
    if (aws_profile_load(call, &profile) != SKY_SUCCESS ||
        aws_endpoint_find(call, &profile, service, region, &found) != SKY_SUCCESS) {
        return sky_reason(call);
    }
    return sky_format(call, "%s%s", found.host, found.path);
}

static void takes_keys_in_botocores_order(sky_call *call)
{
    const char *config = "[default]\naws_access_key_id = C\naws_secret_access_key = c\n";
    set_up(call, config, "");
    ASSERT_TEXT(keys(call), "C c -");
    set_up(call, config, "[default]\naws_access_key_id=F\naws_secret_access_key=f\n");
    ASSERT_TEXT(keys(call), "F f -");
    setenv("AWS_ACCESS_KEY_ID", "", true);
    ASSERT_TEXT(keys(call), "F f -");
    setenv("AWS_ACCESS_KEY_ID", "E", true);
    ASSERT_CONTAINS(keys(call), "no AWS_SECRET_ACCESS_KEY");
    setenv("AWS_SECRET_ACCESS_KEY", "e", true);
    setenv("AWS_SESSION_TOKEN", "t", true);
    ASSERT_TEXT(keys(call), "E e t");
    setenv("AWS_SESSION_TOKEN", "t\r\nHost: elsewhere", true);
    ASSERT_CONTAINS(keys(call), "line break");
}

static void reads_files_as_people_save_them(sky_call *call)
{
    set_up(call,
           "; note\r\n[profile  \"my work\"]\r\ns3 =\r\n  region = wrong\r\nREGION: eu-west-1 \r\n"
           "[my work]\r\nregion = wrong\r\n",
           "\xEF\xBB\xBF[my work]\n  aws_access_key_id = K\n  # note\n\n"
           "  aws_secret_access_key = a=b#c\n  aws_session_token = t==");
    setenv("AWS_PROFILE", "my work", true);
    ASSERT_TEXT(keys(call), "K a=b#c t==");
    ASSERT_TEXT(aws_home_region(call), "eu-west-1");
    setenv("AWS_DEFAULT_REGION", "us-west-2", true);
    ASSERT_TEXT(aws_home_region(call), "us-west-2");
    setenv("AWS_REGION", "us-east-2", true);
    ASSERT_TEXT(aws_home_region(call), "us-east-2");
}

static void names_a_fault_without_quoting_it(sky_call *call)
{
    set_up(call, "", "[default]\naws_access_key_id = K\nTOPSECRET\n");
    ASSERT_CONTAINS(keys(call), ".aws/credentials:3: expected 'name = value'");
    CU_ASSERT_PTR_NULL(strstr(keys(call), "TOPSECRET"));
    set_up(call, "[default]\n[default]\n", "");
    ASSERT_CONTAINS(keys(call), ".aws/config:2: this section is there twice");
    set_up(call, "", "");
    ASSERT_CONTAINS(keys(call), "--infra local");
    setenv("AWS_PROFILE", "absent", true);
    ASSERT_CONTAINS(keys(call), "the profile 'absent'");
}

static void never_passes_over_a_source_that_it_lacks(sky_call *call)
{
    const char *const sources[] = {"role_arn", "sso_session", "sso_start_url"};
    for (size_t index = 0; index < SKY_COUNT(sources); index++) {
        set_up(call, sky_format(call, "[default]\n%s = x\n", sources[index]),
               "[default]\naws_access_key_id=F\naws_secret_access_key=f\n");
        ASSERT_CONTAINS(keys(call), sources[index]);
        ASSERT_CONTAINS(keys(call), "aws configure export-credentials");
    }
}

static void finds_endpoints(sky_call *call)
{
    set_up(call, "", "");
    ASSERT_TEXT(endpoint(call, &aws_ec2, "us-gov-west-1"), "ec2.us-gov-west-1.amazonaws.com/");
    ASSERT_TEXT(endpoint(call, &aws_sts, "cn-north-1"), "sts.cn-north-1.amazonaws.com.cn/");
    ASSERT_CONTAINS(endpoint(call, &aws_ec2, "x.example/"), "not the name of an AWS region");

    set_up(call,
           "[default]\nendpoint_url = https://all.test:443\nservices = s\n"
           "[services s]\nssm =\n  endpoint_url = http://ssm.test:8/base\n",
           "");
    ASSERT_TEXT(endpoint(call, &aws_ec2, "us-east-1"), "all.test/");
    ASSERT_TEXT(endpoint(call, &aws_ssm, "us-east-1"), "ssm.test:8/base");
    setenv("AWS_ENDPOINT_URL", "http://any.test", true);
    setenv("AWS_ENDPOINT_URL_EC2", "file:///etc", true);
    ASSERT_TEXT(endpoint(call, &aws_ssm, "us-east-1"), "any.test/");
    ASSERT_CONTAINS(endpoint(call, &aws_ec2, "us-east-1"), "AWS_ENDPOINT_URL_EC2 is not a URL");
    setenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "True", true);
    ASSERT_TEXT(endpoint(call, &aws_ec2, "us-east-1"), "ec2.us-east-1.amazonaws.com/");
}

const unit_test unit_tests[] = {
    UNIT_TEST(takes_keys_in_botocores_order),
    UNIT_TEST(reads_files_as_people_save_them),
    UNIT_TEST(names_a_fault_without_quoting_it),
    UNIT_TEST(never_passes_over_a_source_that_it_lacks),
    UNIT_TEST(finds_endpoints),
    {0},
};
