/* Finds a profile's sections in the config and credentials files. */
#include "aws-common/client/profile.h"

#include "aws-common/client/ini.h"

#include <sky/file.h>

#include <string.h>

static const char *file_path(sky_call *call, const char *variable, const char *usual)
{
    const char *path = sky_getenv(variable);
    return sky_absolute_path(call, path != NULL ? path : usual);
}

/* The NAME of a heading `kind NAME`, which may be quoted; NULL for another kind of heading. */
static const char *heading_name(sky_call *call, const char *heading, const char *kind)
{
    size_t length = strlen(kind);
    if (!sky_starts_with(heading, kind) || (heading[length] != ' ' && heading[length] != '\t')) {
        return NULL;
    }
    const char *name = sky_trim(call, heading + length);
    size_t size = strlen(name);
    bool quoted = size >= 2 && (name[0] == '"' || name[0] == '\'') && name[size - 1] == name[0];
    return quoted ? sky_copy_bytes(call, name + 1, size - 2) : name;
}

/* Of [default] and [profile default], the later one counts. */
json_t *aws_profile_section(sky_call *call, const aws_profile *profile, const char *kind,
                            const char *name)
{
    bool may_be_bare = sky_equal(kind, "profile") && sky_equal(name, "default");
    json_t *found = NULL;
    const char *heading = NULL;
    json_t *section = NULL;

    json_object_foreach(profile->config_file, heading, section) {
        if (sky_equal(heading_name(call, heading, kind), name) ||
            (may_be_bare && sky_equal(heading, name))) {
            found = section;
        }
    }
    return found;
}

bool aws_profile_other(sky_call *call, const aws_profile *profile, const char *name,
                       aws_profile *other)
{
    *other = (aws_profile){
        .name = name,
        .credentials = json_object_get(profile->credentials_file, name),
        .config = aws_profile_section(call, profile, "profile", name),
        .config_file = profile->config_file,
        .credentials_file = profile->credentials_file,
    };
    return other->credentials != NULL || other->config != NULL;
}

sky_status aws_profile_load(sky_call *call, aws_profile *profile)
{
    const char *variable =
        sky_getenv("AWS_PROFILE") != NULL ? "AWS_PROFILE" : "AWS_DEFAULT_PROFILE";
    const char *named = sky_getenv(variable);
    const char *config_path = file_path(call, "AWS_CONFIG_FILE", "~/.aws/config");
    const char *keys_path = file_path(call, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials");
    aws_profile files = {0};

    *profile = files;
    SKY_TRY(aws_ini_read(call, config_path, &files.config_file));
    SKY_TRY(aws_ini_read(call, keys_path, &files.credentials_file));
    if (!aws_profile_other(call, &files, named != NULL ? named : "default", profile) &&
        named != NULL) {
        return sky_fail(call, SKY_INVALID,
                        "%s names the profile '%s', which is in neither %s nor %s", variable, named,
                        config_path, keys_path);
    }
    const char *services = aws_profile_value(profile, NULL, "services");
    profile->services = aws_profile_section(call, profile, "services", services);
    if (services != NULL && profile->services == NULL) {
        return sky_fail(call, SKY_INVALID, "%s: the profile '%s' needs a section [services %s]",
                        config_path, profile->name, services);
    }
    return SKY_SUCCESS;
}

const char *aws_profile_value(const aws_profile *profile, const char *variable, const char *key)
{
    const char *values[] = {
        variable != NULL ? sky_getenv(variable) : NULL,
        sky_get_text(profile->credentials, key),
        sky_get_text(profile->config, key),
    };
    for (size_t index = 0; index < SKY_COUNT(values); index++) {
        if (values[index] != NULL && values[index][0] != '\0') {
            return values[index];
        }
    }
    return NULL;
}

const char *aws_profile_ca_bundle(sky_call *call, const aws_profile *profile)
{
    const char *path = aws_profile_value(profile, "AWS_CA_BUNDLE", "ca_bundle");
    path = path != NULL ? path : sky_getenv("REQUESTS_CA_BUNDLE");
    return path != NULL ? sky_absolute_path(call, path) : NULL;
}

const char *aws_home_region(sky_call *call)
{
    if (sky_getenv("AWS_REGION") != NULL) {
        return sky_getenv("AWS_REGION");
    }
    aws_profile profile;
    if (aws_profile_load(call, &profile) != SKY_SUCCESS) {
        return sky_getenv("AWS_DEFAULT_REGION");
    }
    return aws_profile_value(&profile, "AWS_DEFAULT_REGION", "region");
}
