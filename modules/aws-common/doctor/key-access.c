/* Reads a KMS key's policy and grants. */
#include "aws-common/doctor/key-access.h"

#include "aws-common/client/pager.h"
#include "aws-common/doctor/needs.h"

#include <fnmatch.h>

/* Without either of these EC2 can make no encrypted disk. */
static const char *const operations[] = {"CreateGrant", "GenerateDataKeyWithoutPlaintext"};

/* An ARN's account, or the text itself if that is an account's id. */
static const char *account_of(sky_call *call, const char *arn)
{
    sky_list parts = sky_split(call, arn, ":"); /* IAM's ARNs have no region */
    return parts.count > 3 ? parts.items[3] : arn;
}

/* "ACCOUNT role NAME", which is the same for a role, whatever its path, and for its sessions. */
static const char *short_name(sky_call *call, const char *arn)
{
    sky_list parts = sky_split(call, arn, "/");
    if (parts.count < 2) {
        return sky_format(call, "%s root", account_of(call, arn));
    }
    bool session = sky_ends_with(parts.items[0], ":assumed-role");
    bool role = session || sky_ends_with(parts.items[0], ":role");
    return sky_format(call, "%s %s %s", account_of(call, arn), role ? "role" : "user",
                      parts.items[session ? 1 : parts.count - 1]);
}

static bool covers(sky_call *call, const json_t *statement, const char *operation)
{
    const char *action = sky_format(call, "kms:%s", operation);
    const json_t *excepted = json_object_get(statement, "NotAction");
    sky_list patterns =
        policy_texts(call, excepted != NULL ? excepted : json_object_get(statement, "Action"));
    bool listed = false;

    for (size_t index = 0; index < patterns.count; index++) {
        listed |= fnmatch(sky_lower(call, patterns.items[index]), sky_lower(call, action), 0) == 0;
    }
    return sky_equal(sky_get_text(statement, "Effect"), "Allow") && listed == (excepted == NULL);
}

static key_access access_by_statement(sky_call *call, const json_t *statement,
                                      const char *principal)
{
    const json_t *named = json_object_get(statement, "Principal");
    sky_list names =
        policy_texts(call, json_is_object(named) ? json_object_get(named, "AWS") : named);
    const char *root = short_name(call, account_of(call, principal));
    key_access access = named == NULL ? KEY_ALLOWED : KEY_CLOSED; /* it has NotPrincipal */

    for (size_t index = 0; access != KEY_ALLOWED && index < names.count; index++) {
        const char *name = short_name(call, names.items[index]);
        if (sky_equal(names.items[index], "*") || sky_equal(name, short_name(call, principal))) {
            access = KEY_ALLOWED;
        } else if (sky_equal(name, root)) {
            access = KEY_BY_IAM;
        }
    }
    return access;
}

static key_access access_by_policy(sky_call *call, const json_t *statements, const char *principal,
                                   const char *operation)
{
    key_access best = KEY_CLOSED;
    size_t index = 0;
    json_t *statement = NULL;

    json_array_foreach(statements, index, statement) {
        if (covers(call, statement, operation)) {
            key_access access = access_by_statement(call, statement, principal);
            best = access > best ? access : best;
        }
    }
    return best;
}

static sky_status read_statements(aws_client *client, const char *key, json_t **statements)
{
    sky_call *call = client->call;
    aws_request *request =
        aws_request_new(client, &aws_kms, "GetKeyPolicy",
                        sky_pack(call, "{s:s, s:s}", "KeyId", key, "PolicyName", "default"));
    SKY_TRY(aws_send(request));

    const char *text = sky_get_text(request->reply.json, "Policy");
    json_t *policy = text != NULL ? sky_keep(call, json_loads(text, 0, NULL)) : NULL;
    json_t *found = json_object_get(policy, "Statement");
    if (found == NULL) {
        return sky_fail(call, SKY_ERROR, "kms:GetKeyPolicy gave no policy for %s", key);
    }
    *statements = json_is_array(found) ? found : sky_pack(call, "[O]", found);
    return SKY_SUCCESS;
}

/* The operations that the key's grants give to the principal. */
static sky_status read_grants(aws_client *client, const char *key, const char *principal,
                              sky_list *granted)
{
    sky_call *call = client->call;
    json_t *parameters = sky_pack(call, "{s:s, s:i}", "KeyId", key, "Limit", 100);

    for (aws_pager pager = aws_pager_begin(call);;) {
        aws_request *request = aws_request_new(client, &aws_kms, "ListGrants", parameters);
        size_t index = 0;
        json_t *grant = NULL;

        SKY_TRY(aws_send(request));
        json_array_foreach(json_object_get(request->reply.json, "Grants"), index, grant) {
            const char *grantee = sky_get_text(grant, "GranteePrincipal");
            if (grantee != NULL &&
                sky_equal(short_name(call, grantee), short_name(call, principal))) {
                sky_list_add_all(granted,
                                 sky_json_texts(call, json_object_get(grant, "Operations")).items);
            }
        }
        const char *next = sky_get_text(request->reply.json, "NextMarker");
        if (next == NULL) {
            return SKY_SUCCESS;
        }
        SKY_TRY(aws_pager_turn(&pager, request, next));
        sky_set_text(parameters, "Marker", next);
    }
}

static key_access least_access(sky_call *call, const json_t *statements, const sky_list *granted,
                               const char *principal)
{
    key_access least = KEY_ALLOWED;
    for (size_t index = 0; index < SKY_COUNT(operations); index++) {
        if (!sky_list_has(granted, operations[index])) {
            key_access access = access_by_policy(call, statements, principal, operations[index]);
            least = access < least ? access : least;
        }
    }
    return least;
}

sky_status key_access_find(aws_client *client, const char *key, const char *principal,
                           key_access *access)
{
    sky_call *call = client->call;
    sky_list granted = sky_list_new(call);
    json_t *statements = NULL;

    SKY_TRY(read_statements(client, key, &statements));
    if (least_access(call, statements, &granted, principal) != KEY_ALLOWED) {
        SKY_TRY(read_grants(client, key, principal, &granted));
    }
    *access = least_access(call, statements, &granted, principal);
    return SKY_SUCCESS;
}
