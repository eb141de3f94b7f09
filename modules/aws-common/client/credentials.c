/* The chain of credential sources. */
#include "aws-common/client/credentials.h"

/* A link without `find` is a source that is not served. Passing over one that is set up could
 * launch machines in another account than the user means, so it ends the search. */
typedef struct chain_link {
    credential_source *find;
    const char *key;      /* of the profile, that sets it up */
    const char *variable; /* of the environment, that does */
} chain_link;

static const chain_link chain[] = {
    {.find = keys_from_environment},
    {.key = "role_arn"},
    {.key = "web_identity_token_file", .variable = "AWS_WEB_IDENTITY_TOKEN_FILE"},
    {.key = "sso_session"},
    {.key = "sso_start_url"},
    {.find = keys_from_credentials_file},
    {.key = "login_session"},
    {.key = "credential_process"},
    {.find = keys_from_config_file},
    {.variable = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"},
    {.variable = "AWS_CONTAINER_CREDENTIALS_FULL_URI"},
};

static sky_status refuse_if_set_up(sky_call *call, const aws_profile *profile,
                                   const chain_link *link)
{
    const char *what = NULL;
    if (link->variable != NULL && sky_getenv(link->variable) != NULL) {
        what = sky_format(call, "the environment asks for credentials by %s", link->variable);
    } else if (link->key != NULL && aws_profile_value(profile, NULL, link->key) != NULL) {
        what = sky_format(call, "the AWS profile '%s' gets its credentials by %s", profile->name,
                          link->key);
    } else {
        return SKY_IGNORE;
    }
    return sky_fail(call, SKY_DENIED,
                    "%s, which sky-launch cannot use. Put its keys in the environment: "
                    "eval \"$(aws configure export-credentials --format env)\"",
                    what);
}

/* Keys go into headers, where a line break would start another. */
static bool is_one_word(const char *text)
{
    for (; text != NULL && *text != '\0'; text++) {
        if ((unsigned char)*text <= ' ' || (unsigned char)*text > '~') {
            return false;
        }
    }
    return true;
}

static sky_status check_keys(sky_call *call, const aws_credentials *credentials)
{
    if (!is_one_word(credentials->access_key) || !is_one_word(credentials->secret_key) ||
        !is_one_word(credentials->token)) {
        return sky_fail(call, SKY_INVALID,
                        "the AWS keys in %s hold a space, a line break or another stray character",
                        credentials->origin);
    }
    return SKY_SUCCESS;
}

sky_status aws_credentials_find(sky_call *call, const aws_profile *profile,
                                aws_credentials *credentials)
{
    for (const chain_link *link = chain; link < chain + SKY_COUNT(chain); link++) {
        sky_status status = link->find != NULL ? link->find(call, profile, credentials)
                                               : refuse_if_set_up(call, profile, link);
        if (status != SKY_IGNORE) {
            return status == SKY_SUCCESS ? check_keys(call, credentials) : status;
        }
    }
    return sky_fail(call, SKY_DENIED,
                    "no AWS credentials were found. Run `aws configure`, or set AWS_ACCESS_KEY_ID "
                    "and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE. To run on this machine, with no "
                    "account, use --infra local");
}
