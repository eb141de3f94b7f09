/* The table of `aws:` settings, with SkyPilot's keys among them. */
#include "aws-common/launch/settings.h"

#include "aws-common/launch/sources.h"
#include "aws-common/launch/tags.h"

#include <string.h>
#include <strings.h>

#define LONGEST_GROUP_NAME 255
#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static const char *check_source(sky_call *call, const char *text)
{
    return aws_cidr_normalize(call, text) != NULL
               ? NULL
               : "expected an address or a range, such as 203.0.113.0/24";
}

static const char *check_group_name(sky_call *call, const char *text)
{
    (void)call;
    if (text[strspn(text, " ")] == '\0' || strlen(text) > LONGEST_GROUP_NAME) {
        return "a security group's name has 1 to 255 characters";
    }
    if (strncasecmp(text, "sg-", 3) == 0) {
        return "expected a security group's name, which never starts with sg-";
    }
    if (text[strspn(text, ALPHANUMERIC " ._-:/()#,@[]+=&;{}!$*")] != '\0') {
        return "a security group's name has only letters, digits, spaces and ._-:/()#,@[]+=&;{}!$*";
    }
    return NULL;
}

static const char *check_user(sky_call *call, const char *text)
{
    (void)call;
    bool valid = text[0] != '\0' && text[0] != '-' && text[strspn(text, ALPHANUMERIC "._-")] == 0;
    return valid ? NULL : "expected a login name, such as ubuntu";
}

const sky_setting aws_settings[] = {
    {"aws.regions", SKY_SETTING_LIST, "the regions to choose from; by default, all enabled ones"},
    {"aws.vpc_name", SKY_SETTING_TEXT, "the VPC with this Name tag, in place of the default one"},
    {"aws.security_group_name", SKY_SETTING_TEXT, "the security group to use; made if missing",
     .check = check_group_name},
    {"aws.ingress_cidrs", SKY_SETTING_LIST,
     "who may reach SSH and the ports; by default, this machine's public address",
     .flag = "ports-from", .check = check_source},
    {"aws.labels", SKY_SETTING_MAP, "tags for everything that is made"},
    {"aws.ssh_user", SKY_SETTING_TEXT, "the image's login name", .check = check_user},
    AWS_MACHINE_SETTINGS,
    {"aws.remote_identity", SKY_SETTING_TEXT, "only NO_UPLOAD: nodes get no credentials"},
    {"aws.vpc_names", SKY_SETTING_LIST, NOT_SERVED},
    {"aws.subnet_names", SKY_SETTING_LIST, NOT_SERVED},
    {"aws.use_internal_ips", SKY_SETTING_FLAG, NOT_SERVED},
    {"aws.use_ssm", SKY_SETTING_FLAG, NOT_SERVED},
    {"aws.ssh_proxy_command", SKY_SETTING_TEXT_OR_MAP, NOT_SERVED},
    {"aws.post_provision_runcmd", SKY_SETTING_LIST, NOT_SERVED},
    {0},
};

static bool asks_for_something(const json_t *value)
{
    return json_is_true(value) || json_string_length(value) > 0 || json_array_size(value) > 0 ||
           json_object_size(value) > 0;
}

static sky_status refuse_setting(sky_call *call, const char *key, const char *but)
{
    return sky_fail(call, SKY_INVALID, "%s: %s is not supported%s; remove it to launch",
                    sky_setting_origin(call, key), key, but);
}

sky_status aws_check_settings(sky_call *call)
{
    for (const sky_setting *row = aws_settings; row->key != NULL; row++) {
        if (sky_equal(row->help, NOT_SERVED) &&
            asks_for_something(sky_setting_value(call, row->key))) {
            return refuse_setting(call, row->key, "");
        }
    }
    const char *identity = sky_setting_text(call, "aws.remote_identity");
    if (identity != NULL && !sky_equal(identity, "NO_UPLOAD")) {
        return refuse_setting(call, "aws.remote_identity", ", except as NO_UPLOAD");
    }
    return aws_check_labels(call, sky_setting_value(call, "aws.labels"),
                            sky_setting_origin(call, "aws.labels"));
}
