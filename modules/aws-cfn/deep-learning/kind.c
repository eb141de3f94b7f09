/* The kind, its file, and what follows from the file and the settings alone. */
#include "aws-cfn/deep-learning/deep-learning.h"

#include "aws-common/client/errors.h"
#include "aws-common/launch/reach.h"

#include <string.h>

#define MOST_WORKERS 1000
#define LONGEST_KEY_NAME 255
#define PATH_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"

/* A node's own first look may have come before the others ran. */
#define READY_HOOK "cloud-init status --wait >/dev/null; sudo -n /opt/deeplearning/discover"

static sky_status read_counts(sky_call *call, const sky_value *document, cfn_file *file)
{
    const sky_value *wanted = sky_value_get(document, "workers");
    const sky_value *least = sky_value_get(document, "min_workers");
    long workers = 1;

    SKY_TRY(wanted != NULL ? sky_value_integer(call, wanted, "workers", 1, MOST_WORKERS, &workers)
                           : SKY_SUCCESS);
    long min_workers = workers;
    SKY_TRY(least != NULL ? sky_value_integer(call, least, "min_workers", 0, workers, &min_workers)
                          : SKY_SUCCESS);
    json_object_update(file->design, sky_pack(call, "{s:I, s:I}", "workers", (json_int_t)workers,
                                              "min_workers", (json_int_t)min_workers));
    file->num_nodes = (size_t)workers + 1;
    file->min_nodes = (size_t)min_workers + 1;
    return SKY_SUCCESS;
}

static sky_status read_text(sky_call *call, const sky_value *map, const char *key, json_t *into)
{
    const sky_value *value = sky_value_get(map, key);
    const char *text = NULL;

    SKY_TRY(value != NULL ? sky_value_text(call, value, key, &text) : SKY_SUCCESS);
    if (text != NULL && (*text == '\0' || strlen(text) > LONGEST_KEY_NAME)) {
        return sky_fail(call, SKY_INVALID, "%s: %s must have 1 to %d characters",
                        sky_value_origin(value), key, LONGEST_KEY_NAME);
    }
    sky_set_text(into, key, text);
    return SKY_SUCCESS;
}

static sky_status read_network(sky_call *call, const sky_value *document, json_t *design)
{
    const sky_value *sources = sky_value_get(document, "ssh_from");
    const sky_value *subnets = sky_value_get(document, "subnets");
    sky_list texts;
    sky_cidr range;

    if (sources != NULL) {
        SKY_TRY(sky_value_texts(call, sources, "ssh_from", &texts));
        for (const char **text = texts.items; *text != NULL; text++) {
            if (!sky_cidr_parse(*text, &range)) {
                return sky_fail(call, SKY_INVALID,
                                "%s: ssh_from must be an address or a range, such as "
                                "203.0.113.0/24, not '%s'",
                                sky_value_origin(sources), *text);
            }
        }
        json_object_set(design, "ssh_from", texts.count > 0 ? sky_json_array(&texts) : NULL);
    }
    if (subnets != NULL) {
        SKY_TRY(sky_value_texts(call, subnets, "subnets", &texts));
        json_object_set(design, "subnets", texts.count > 0 ? sky_json_array(&texts) : NULL);
    }
    SKY_TRY(read_text(call, document, "vpc", design));
    if (subnets != NULL && sky_equal(sky_get_text(design, "vpc"), "new")) {
        return sky_fail(call, SKY_INVALID, "%s: a new VPC has no subnets to name",
                        sky_value_origin(subnets));
    }
    return SKY_SUCCESS;
}

static sky_status read_efs(sky_call *call, const sky_value *value, json_t *design)
{
    json_t *efs = sky_pack(call, "{}");
    bool wanted = value != NULL;

    if (sky_value_kind_of(value) == SKY_VALUE_MAP) {
        SKY_TRY(sky_value_map(call, value, "efs", "id path"));
        SKY_TRY(read_text(call, value, "id", efs));
        SKY_TRY(read_text(call, value, "path", efs));
    } else if (value != NULL && sky_value_flag(call, value, "efs", &wanted) != SKY_SUCCESS) {
        return sky_fail(call, SKY_INVALID, "%s: efs must be true, false or {id: ..., path: ...}",
                        sky_value_origin(value));
    }
    json_object_update_missing(efs, sky_pack(call, "{s:s}", "path", "/mnt/efs"));
    const char *id = sky_get_text(efs, "id");
    const char *path = sky_get_text(efs, "path");
    if (id != NULL && (!sky_starts_with(id, "fs-") || id[3 + strspn(id + 3, "0123456789abcdef")])) {
        return sky_fail(call, SKY_INVALID, "%s: '%s' is no file system's id, such as fs-0123abcd",
                        sky_value_origin(value), id);
    }
    if (path[0] != '/' || path[strspn(path, "/.")] == '\0' || path[strspn(path, PATH_LETTERS)]) {
        return sky_fail(call, SKY_INVALID,
                        "%s: path must be a folder such as /mnt/efs, of letters, digits and /._-",
                        sky_value_origin(value));
    }
    json_object_set(design, "efs", wanted ? efs : NULL);
    return SKY_SUCCESS;
}

static sky_status read_file(sky_call *call, const sky_value *document, cfn_file *file)
{
    file->resources = sky_value_get(document, "resources");
    file->hooks = sky_pack(call, "{s:{s:s}}", "deep-learning", "ready", READY_HOOK);
    SKY_TRY(read_counts(call, document, file));
    SKY_TRY(read_network(call, document, file->design));
    SKY_TRY(read_text(call, document, "key_name", file->design));
    return read_efs(call, sky_value_get(document, "efs"), file->design);
}

long dl_count(const cfn_stack *self, const char *key)
{
    return (long)sky_get_number(self->design, key, 0);
}

bool dl_halts(const cfn_stack *self)
{
    return self->cluster.record.ttl > 0 || self->cluster.record.autostop != NULL;
}

const char *dl_named_profile(const cfn_stack *self)
{
    const char *chosen = sky_setting_text(self->call, "aws.remote_identity");
    return aws_code_among(chosen, "SERVICE_ACCOUNT LOCAL_CREDENTIALS") ? NULL : chosen;
}

/* Each of these is about a VPC that exists. */
static const char *const vpc_settings[] = {"aws.vpc_name", "aws.vpc_names", "aws.subnet_names",
                                           "aws.security_group_name"};

bool dl_has_own_vpc(const cfn_stack *self)
{
    const char *vpc = sky_get_text(self->design, "vpc");
    bool own = vpc == NULL || sky_equal(vpc, "new");

    for (size_t index = 0; index < SKY_COUNT(vpc_settings); index++) {
        own = own && sky_setting_value(self->call, vpc_settings[index]) == NULL;
    }
    return own;
}

/* A NULL `value` takes the setting away. */
static void override(const cfn_stack *self, json_t *settings, const char *key, json_t *value)
{
    sky_call *call = self->call;

    if (sky_setting_is_forced(call, key)) {
        sky_note(call, "%s: a rule sets %s, so the stack's file cannot",
                 sky_setting_origin(call, key), key);
    } else if (value != NULL) {
        json_object_set(settings, key,
                        sky_pack(call, "{s:O, s:s}", "value", value, "origin", "the stack's file"));
    } else {
        json_object_del(settings, key);
    }
}

static void override_settings(cfn_stack *self)
{
    sky_call *call = self->call;
    sky_cluster *record = &self->cluster.record;
    json_t *settings = sky_pack(call, "{}");
    json_t *sources = json_object_get(self->design, "ssh_from");
    json_t *subnets = json_object_get(self->design, "subnets");
    const char *vpc = sky_get_text(self->design, "vpc");

    json_object_update(settings, json_object_get(record->document, "settings"));
    if (sources != NULL) {
        override(self, settings, "aws.ingress_cidrs", sources);
    }
    if (vpc != NULL) {
        override(self, settings, "aws.vpc_names", NULL);
        override(self, settings, "aws.vpc_name",
                 aws_code_among(vpc, "new default") ? NULL : sky_pack(call, "s", vpc));
    }
    if (vpc != NULL || subnets != NULL) {
        override(self, settings, "aws.subnet_names", subnets);
    }
    record->document = sky_keep(call, json_copy(record->document));
    json_object_set(record->document, "settings", settings);
    sky_cluster_use_settings(call, record->document);
}

sky_status dl_settle(cfn_stack *self)
{
    sky_call *call = self->call;
    const aws_cluster *cluster = &self->cluster;

    override_settings(self);
    if (sky_equal(sky_get_text(self->design, "vpc"), "new") && !dl_has_own_vpc(self)) {
        return sky_fail(call, SKY_INVALID,
                        "the file asks for a new VPC, but a rule or aws.security_group_name ties "
                        "the cluster to one that exists");
    }
    if (dl_has_own_vpc(self) && aws_reach_is_internal(cluster) && !aws_reach_is_by_ssm(cluster)) {
        return sky_fail(call, SKY_INVALID,
                        "nothing could reach private addresses in a new VPC. Name one that exists "
                        "with `vpc`, or set aws.use_ssm");
    }
    if (sky_equal(dl_named_profile(self), "NO_UPLOAD")) {
        return sky_fail(call, SKY_INVALID,
                        "%s: aws.remote_identity is NO_UPLOAD, but the nodes need a role to find "
                        "each other",
                        sky_setting_origin(call, "aws.remote_identity"));
    }
    if (cluster->record.autostop != NULL && !sky_get_flag(cluster->record.autostop, "down")) {
        return sky_fail(call, SKY_INVALID,
                        "a deep-learning stack cannot be stopped, so its autostop needs `down: "
                        "true`");
    }
    return SKY_SUCCESS;
}

const cfn_kind cfn_deep_learning = {
    .name = "deep-learning",
    .keys = "workers min_workers resources ssh_from vpc subnets key_name efs",
    .read = read_file,
    .resolve = dl_resolve,
    .prepare = dl_prepare,
    .render = dl_render,
    .yield = dl_yield,
    .created = dl_created,
    .updated = dl_updated,
    .query = dl_query,
    .status = dl_status,
};
