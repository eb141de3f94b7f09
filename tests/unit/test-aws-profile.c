/* Profiles, the chain of credentials and endpoints. Nothing here opens a connection. */
#include "tests/unit/unit.h"

#include "aws-common/client/clock.h"
#include "aws-common/client/credentials/source.h"
#include "aws-common/client/endpoint.h"

#include <stdlib.h>
#include <string.h>

#define ROLE "role_arn = arn:aws:iam::123456789012:role/R\n"

static void set_up(sky_call *call, const char *config, const char *credentials)
{
    const char *home = sky_copy(call, getenv("HOME"));
    clearenv();
    setenv("HOME", home, true);
    setenv("AWS_EC2_METADATA_DISABLED", "true", true);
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
    set_up(call, "", "");
    setenv("BOTO_CONFIG", "~/boto", true);
    unit_file(call, "boto", "[Credentials]\naws_access_key_id = B\naws_secret_access_key = b\n");
    ASSERT_TEXT(keys(call), "B b -");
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

static void leaves_out_quotes_and_comments(sky_call *call)
{
    static const char *const forms[] = {
        "\"eu-west-1\"", "'eu-west-1'", "eu-west-1 # home", "eu-west-1\t; home", "'eu-west-1' #'x'",
    };
    for (size_t index = 0; index < SKY_COUNT(forms); index++) {
        set_up(call, sky_format(call, "[default] # mine\nregion = %s\n", forms[index]),
               "[default]\naws_access_key_id = \"K\"\naws_secret_access_key = a#b;c # old\n"
               "aws_session_token = 't#u' ; new\n");
        ASSERT_TEXT(aws_home_region(call), "eu-west-1");
        ASSERT_TEXT(keys(call), "K a#b;c t#u");
    }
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

static void names_what_is_wrong_with_a_source(sky_call *call)
{
    static const char *const cases[][2] = {
        {"role_arn = x\n", "'x', which is not an ARN"},
        {ROLE, "exactly one of source_profile and credential_source"},
        {ROLE "source_profile = a\ncredential_source = Environment\n", "exactly one of"},
        {ROLE "source_profile = a\n", "source_profile = a, which does not exist"},
        {ROLE "source_profile = a\n[profile a]\n", "source_profile = a, which has no credentials"},
        {ROLE "source_profile = a\n[profile a]\n" ROLE "source_profile = b\n[profile b]\n" ROLE
              "source_profile = a\n",
         "loop: a -> b -> a"},
        {ROLE "credential_source = SSO\n", "SSO, which is not Environment"},
        {ROLE "credential_source = environment\n", "Environment, which gives no keys"},
        {ROLE "duration_seconds = 1h\n", "duration_seconds = 1h, which is not a number"},
        {ROLE "duration_seconds = 899\n", "from 900 to 43200"},
        {ROLE "role_session_name = my name\n", "'my name', which must be 2 to 64"},
        {ROLE "web_identity_token_file = /absent\n", "cannot read /absent"},
        {ROLE "web_identity_token_file = /dev/null\n", "holds no token"},
        {"web_identity_token_file = /absent\n", "needs a role"},
        {"sso_role_name = r\n", "has no sso_start_url"},
        {"sso_role_name = r\nsso_session = s\n", "needs a section [sso-session s]"},
        {"sso_role_name = r\nsso_session = s\nsso_start_url = a\n[sso-session s]\nsso_start_url = "
         "b\n",
         "differ in sso_start_url"},
    };
    for (size_t index = 0; index < SKY_COUNT(cases); index++) {
        /* The keys show that a broken source is not passed over. */
        set_up(call, sky_format(call, "[default]\n%s", cases[index][0]),
               "[default]\naws_access_key_id=F\naws_secret_access_key=f\n");
        ASSERT_CONTAINS(keys(call), cases[index][1]);
    }
    set_up(call, "[default]\n" ROLE "source_profile = default\n", "");
    ASSERT_CONTAINS(keys(call), "loop: default -> default");
}

static void heeds_the_expiry_of_the_environment(sky_call *call)
{
    set_up(call, "", "");
    setenv("AWS_ACCESS_KEY_ID", "E", true);
    setenv("AWS_SECRET_ACCESS_KEY", "e", true);
    setenv("AWS_CREDENTIAL_EXPIRATION", aws_time_format(call, time(NULL) + 300), true);
    ASSERT_TEXT(keys(call), "E e -");
    setenv("AWS_CREDENTIAL_EXPIRATION", "2020-01-01T02:00:00+02:00", true);
    ASSERT_CONTAINS(keys(call), "expired at 2020-01-01T00:00:00Z");
    setenv("AWS_CREDENTIAL_EXPIRATION", "soon", true);
    ASSERT_CONTAINS(keys(call), "is not a time");
}

static void reads_times_as_aws_and_its_tools_write_them(sky_call *call)
{
    const char *const good[] = {"2030-01-31T12:00:00Z",      "2030-01-31T12:00:00.123456789Z",
                                "2030-01-31T12:00:00UTC",    "2030-01-31T12:00:00",
                                "2030-01-31 12:00:00+00:00", "2030-01-31T17:30:00+05:30",
                                "2030-01-31T04:00:00.5-0800"};
    const char *const bad[] = {NULL,
                               "",
                               "2030-01-31",
                               "2030-13-31T12:00:00Z",
                               "2030-01-31T12:00:00PST",
                               "2030-01-31T12:00:00Z!",
                               "1896091200"};
    setenv("TZ", "XXX-9", true);
    for (size_t index = 0; index < SKY_COUNT(good); index++) {
        time_t moment = 0;
        CU_ASSERT(aws_time_parse(good[index], &moment));
        ASSERT_TEXT(aws_time_format(call, moment), good[0]);
    }
    for (size_t index = 0; index < SKY_COUNT(bad); index++) {
        CU_ASSERT_FALSE(aws_time_parse(bad[index], &(time_t){0}));
    }
}

static const char *container(sky_call *call, const char *variable, const char *value)
{
    const char *url = NULL;
    setenv(sky_format(call, "AWS_CONTAINER_CREDENTIALS_%s_URI", variable), value, true);
    return container_url(call, &url) == SKY_SUCCESS ? url : sky_reason(call);
}

static void sends_a_containers_token_in_the_clear_only_nearby(sky_call *call)
{
    const char *const allowed[] = {"http://127.9.0.1:8/a?b=c", "http://LOCALHOST/",
                                   "http://[::1]:8/",          "http://169.254.170.2/",
                                   "http://169.254.170.23/v1", "http://[fd00:ec2::23]/v1",
                                   "https://keys.test/"};
    const char *const refused[] = {"http://keys.test/", "http://127.0.0.1.keys.test/",
                                   "http://localhost@keys.test/", "http://169.254.170.20/",
                                   "http://128.0.0.1/"};
    set_up(call, "", "");
    for (size_t index = 0; index < SKY_COUNT(allowed); index++) {
        ASSERT_TEXT(container(call, "FULL", allowed[index]), allowed[index]);
    }
    for (size_t index = 0; index < SKY_COUNT(refused); index++) {
        ASSERT_CONTAINS(container(call, "FULL", refused[index]), "needs https");
    }
    ASSERT_CONTAINS(container(call, "FULL", "file:///etc/passwd"), "valid URL");
    ASSERT_TEXT(container(call, "RELATIVE", "/v2/id"), "http://169.254.170.2/v2/id");
    ASSERT_CONTAINS(container(call, "RELATIVE", "@keys.test/"), "must start with /");
}

/* Where a machine with this vendor and BIOS would ask for its role. */
static const char *metadata(sky_call *call, const char *vendor, const char *bios)
{
    const char *url = NULL;
    unit_file(call, "dmi/sys_vendor", vendor);
    unit_file(call, "dmi/bios_version", bios);
    sky_status status = instance_metadata_url(call, &(aws_profile){0},
                                              sky_format(call, "%s/dmi", getenv("HOME")), &url);
    return status == SKY_SUCCESS ? url : sky_status_name(status);
}

static void would_ask_for_an_instances_role_only_on_ec2_or_when_told(sky_call *call)
{
    set_up(call, "", "");
    ASSERT_TEXT(metadata(call, "Amazon EC2\n", "1.0\n"), "ignore");
    unsetenv("AWS_EC2_METADATA_DISABLED");
    ASSERT_TEXT(metadata(call, "Amazon EC2\n", "1.0\n"), "http://169.254.169.254");
    ASSERT_TEXT(metadata(call, "Xen\n", "4.11.amazon\n"), "http://169.254.169.254");
    ASSERT_TEXT(metadata(call, "Xen\n", "4.17\n"), "ignore");
    setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://127.0.0.1:8", true);
    ASSERT_TEXT(metadata(call, "LENOVO\n", "N1\n"), "http://127.0.0.1:8");
    setenv("AWS_EC2_METADATA_DISABLED", "TRUE", true);
    ASSERT_TEXT(metadata(call, "LENOVO\n", "N1\n"), "ignore");
    unsetenv("AWS_EC2_METADATA_SERVICE_ENDPOINT");
    setenv("AWS_EC2_METADATA_DISABLED", "false", true);
    setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "ipv6", true);
    ASSERT_TEXT(metadata(call, "LENOVO\n", "N1\n"), "http://[fd00:ec2::254]");
    setenv("AWS_EC2_METADATA_DISABLED", "true", true);
}

static void finds_endpoints(sky_call *call)
{
    set_up(call, "", "");
    ASSERT_TEXT(endpoint(call, &aws_ec2, "us-gov-west-1"), "ec2.us-gov-west-1.amazonaws.com/");
    ASSERT_TEXT(endpoint(call, &aws_sts, "cn-north-1"), "sts.cn-north-1.amazonaws.com.cn/");
    ASSERT_TEXT(endpoint(call, &aws_pricing, "us-west-2"), "api.pricing.us-east-1.amazonaws.com/");
    ASSERT_CONTAINS(endpoint(call, &aws_pricing, "us-gov-west-1"), "no pricing service");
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

static void signs_for_the_region_that_serves(sky_call *call)
{
    static const struct {
        const aws_service *service;
        const char *asked;
        const char *signed_for;
    } cases[] = {
        {&aws_iam, "eu-west-1", "us-east-1"},
        {&aws_iam, "cn-northwest-1", "cn-north-1"},
        {&aws_iam, "us-gov-east-1", "us-gov-west-1"},
        {&aws_pricing, "ap-south-1", "ap-south-1"},
        {&aws_pricing, "cn-north-1", "cn-northwest-1"},
        {&aws_service_quotas, "eu-west-1", "eu-west-1"},
    };
    set_up(call, "", "");
    for (size_t index = 0; index < SKY_COUNT(cases); index++) {
        aws_endpoint found = {0};
        CU_ASSERT_EQUAL(aws_endpoint_find(call, &(aws_profile){0}, cases[index].service,
                                          cases[index].asked, &found),
                        SKY_SUCCESS);
        ASSERT_TEXT(found.region, cases[index].signed_for);
    }
}

const unit_test unit_tests[] = {
    UNIT_TEST(takes_keys_in_botocores_order),
    UNIT_TEST(reads_files_as_people_save_them),
    UNIT_TEST(leaves_out_quotes_and_comments),
    UNIT_TEST(names_a_fault_without_quoting_it),
    UNIT_TEST(names_what_is_wrong_with_a_source),
    UNIT_TEST(heeds_the_expiry_of_the_environment),
    UNIT_TEST(reads_times_as_aws_and_its_tools_write_them),
    UNIT_TEST(sends_a_containers_token_in_the_clear_only_nearby),
    UNIT_TEST(would_ask_for_an_instances_role_only_on_ec2_or_when_told),
    UNIT_TEST(finds_endpoints),
    UNIT_TEST(signs_for_the_region_that_serves),
    {0},
};
