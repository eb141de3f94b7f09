/* The credential sources that hold the keys themselves: the environment and a profile's files. */
#include "aws-common/client/credentials.h"

static const char *filled(const char *text)
{
    return text != NULL && text[0] != '\0' ? text : NULL;
}

static sky_status require_secret(sky_call *call, const aws_credentials *credentials,
                                 const char *name)
{
    if (credentials->access_key == NULL) {
        return SKY_IGNORE;
    }
    if (credentials->secret_key == NULL) {
        return sky_fail(call, SKY_INVALID, "%s has an AWS access key but no %s",
                        credentials->origin, name);
    }
    return SKY_SUCCESS;
}

sky_status keys_from_environment(sky_call *call, const aws_profile *profile,
                                 aws_credentials *credentials)
{
    (void)profile;
    const char *token = sky_getenv("AWS_SESSION_TOKEN");
    *credentials = (aws_credentials){
        .access_key = sky_getenv("AWS_ACCESS_KEY_ID"),
        .secret_key = sky_getenv("AWS_SECRET_ACCESS_KEY"),
        .token = token != NULL ? token : sky_getenv("AWS_SECURITY_TOKEN"),
        .origin = "the environment",
    };
    return require_secret(call, credentials, "AWS_SECRET_ACCESS_KEY");
}

static sky_status keys_from_section(sky_call *call, const aws_profile *profile,
                                    const json_t *section, aws_credentials *credentials)
{
    const char *token = filled(sky_get_text(section, "aws_session_token"));
    *credentials = (aws_credentials){
        .access_key = filled(sky_get_text(section, "aws_access_key_id")),
        .secret_key = filled(sky_get_text(section, "aws_secret_access_key")),
        .token = token != NULL ? token : filled(sky_get_text(section, "aws_security_token")),
        .origin = sky_format(call, "the profile '%s'", profile->name),
    };
    return require_secret(call, credentials, "aws_secret_access_key");
}

sky_status keys_from_credentials_file(sky_call *call, const aws_profile *profile,
                                      aws_credentials *credentials)
{
    return keys_from_section(call, profile, profile->credentials, credentials);
}

sky_status keys_from_config_file(sky_call *call, const aws_profile *profile,
                                 aws_credentials *credentials)
{
    return keys_from_section(call, profile, profile->config, credentials);
}
