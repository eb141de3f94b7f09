/* Finds or makes the nodes' role and instance profile. */
#include "aws-common/launch/node-identity.h"

#include "aws-common/launch/kept.h"
#include "aws-common/launch/reach.h"
#include "aws-common/launch/tags.h"

#include <string.h>
#include <unistd.h>

#define KEPT_AS "IAM role and instance profile"

static const char role_documents[] = {
#include "modules/aws-common/launch/ssm-role.json.inc"
};

static bool is_ours(const aws_xml *thing)
{
    const aws_xml *tag = aws_xml_items(thing, "Tags");
    while (tag != NULL && !sky_equal(aws_xml_text(tag, "Key"), AWS_TAG_USER)) {
        tag = tag->next;
    }
    return tag != NULL;
}

/* `kind` is "Role" or "InstanceProfile". Gives NULL if there is none of that name. */
static sky_status get(aws_cluster *cluster, const char *kind, const char *name,
                      const aws_xml **thing)
{
    sky_call *call = cluster->call;
    aws_request *request =
        aws_request_new(&cluster->client, &aws_iam, sky_format(call, "Get%s", kind),
                        sky_pack(call, "{s:s}", sky_format(call, "%sName", kind), name));
    SKY_TRY(aws_send_accepting(request, "NoSuchEntity"));
    *thing = aws_xml_find(request->reply.xml, kind);
    if (*thing != NULL && !is_ours(*thing)) {
        return sky_fail(call, SKY_ERROR, "IAM's %s %s has a name of ours but not our tag", kind,
                        name);
    }
    return SKY_SUCCESS;
}

/* That it exists already is fine if it is ours: a reply was lost, or another launch was first. */
static sky_status create(aws_cluster *cluster, const char *kind, const char *name,
                         json_t *parameters)
{
    sky_call *call = cluster->call;
    json_t *specification =
        aws_tag_specification(call, "any", aws_lasting_tags(cluster, "node-role"));
    json_object_set(parameters, "Tags", json_object_get(json_array_get(specification, 0), "Tag"));
    sky_set_text(parameters, sky_format(call, "%sName", kind), name);
    sky_set_text(parameters, "Path", sky_setting_text(call, "aws.iam_path"));

    aws_request *request =
        aws_request_new(&cluster->client, &aws_iam, sky_format(call, "Create%s", kind), parameters);
    SKY_TRY(aws_send_accepting(request, "EntityAlreadyExists"));
    const aws_xml *existing = NULL;
    return aws_failed_with(request, "EntityAlreadyExists") ? get(cluster, kind, name, &existing)
                                                           : SKY_SUCCESS;
}

static sky_status change(aws_cluster *cluster, const char *action, json_t *parameters,
                         const char *harmless)
{
    aws_request *request = aws_request_new(&cluster->client, &aws_iam, action, parameters);
    request->too_new = "NoSuchEntity";
    return aws_send_accepting(request, harmless);
}

/* The role goes into the profile last, so a profile that has one is complete. */
static sky_status make(aws_cluster *cluster, const char *name)
{
    sky_call *call = cluster->call;
    json_t *documents = NULL;
    SKY_TRY(sky_json_parse(call, "the role", role_documents, strlen(role_documents), &documents));
    json_t *role =
        sky_pack(call, "{s:s, s:s*}", "AssumeRolePolicyDocument",
                 sky_json_dump(call, json_object_get(documents, "trust"), false),
                 "PermissionsBoundary", sky_setting_text(call, "aws.iam_permissions_boundary"));
    json_t *policy = sky_pack(call, "{s:s, s:s, s:s}", "RoleName", name, "PolicyName",
                              "session-manager", "PolicyDocument",
                              sky_json_dump(call, json_object_get(documents, "policy"), false));

    SKY_TRY(create(cluster, "Role", name, role));
    SKY_TRY(change(cluster, "PutRolePolicy", policy, ""));
    SKY_TRY(create(cluster, "InstanceProfile", name, sky_pack(call, "{}")));
    return change(cluster, "AddRoleToInstanceProfile",
                  sky_pack(call, "{s:s, s:s}", "InstanceProfileName", name, "RoleName", name),
                  "LimitExceeded");
}

static sky_status ensure(aws_cluster *cluster, const char *name)
{
    const aws_xml *profile = NULL;
    SKY_TRY(get(cluster, "InstanceProfile", name, &profile));
    SKY_TRY(aws_kept_add(cluster, KEPT_AS, name));
    return aws_xml_items(profile, "Roles") != NULL ? SKY_SUCCESS : make(cluster, name);
}

sky_status aws_node_identity_ensure(aws_cluster *cluster, const char **profile)
{
    sky_call *call = cluster->call;
    const char *chosen = json_string_value(aws_cluster_setting(cluster, "aws.remote_identity"));
    bool automatic = chosen == NULL || sky_equal(chosen, "SERVICE_ACCOUNT") ||
                     sky_equal(chosen, "LOCAL_CREDENTIALS");
    *profile = automatic || sky_equal(chosen, "NO_UPLOAD") ? NULL : chosen;
    if (*profile != NULL || !aws_reach_is_by_ssm(cluster)) {
        return SKY_SUCCESS;
    }
    if (!automatic) {
        sky_note(call,
                 "the nodes get no role, so Session Manager reaches them only if the account has "
                 "turned on its Default Host Management Configuration");
        return SKY_SUCCESS;
    }
    const char *prefix = sky_setting_text(call, "aws.iam_prefix");
    *profile = sky_format(call, "%sssm-%s", prefix != NULL ? prefix : "sky-launch-", cluster->user);
    sky_status status = ensure(cluster, *profile);
    if (status != SKY_SUCCESS && status != SKY_CANCELLED) {
        cluster->client.rule_out = "all"; /* IAM is the same in every region */
        return sky_fail(
            call, status,
            "%s\naws.use_ssm needs a role for the nodes. aws.remote_identity can name an instance "
            "profile that exists, and then IAM is not called.",
            sky_reason(call));
    }
    return status;
}

sky_status aws_node_identity_files(sky_call *call, const char *chosen, json_t *identity)
{
    json_object_del(identity, "file_mounts");
    if (!sky_equal(chosen, "LOCAL_CREDENTIALS")) {
        return SKY_SUCCESS;
    }
    const char *named = sky_getenv("AWS_SHARED_CREDENTIALS_FILE");
    const char *path =
        sky_scrub(call, sky_absolute_path(call, named != NULL ? named : "~/.aws/credentials"));
    if (access(path, R_OK) != 0) {
        return sky_fail(call, SKY_INVALID,
                        "aws.remote_identity is LOCAL_CREDENTIALS, but there is no %s to copy; "
                        "name an instance profile instead",
                        path);
    }
    sky_warn(call,
             "aws.remote_identity is LOCAL_CREDENTIALS, so all the keys in %s are copied to the "
             "nodes, where "
             "whatever runs there can read them",
             path);
    json_object_set(identity, "file_mounts",
                    sky_pack(call, "[{s:s, s:s, s:s}]", "source", path, "destination",
                             "~/.aws/credentials", "origin", "aws.remote_identity"));
    return SKY_SUCCESS;
}
