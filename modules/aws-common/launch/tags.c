/* Builds, checks and reads tags. */
#include "aws-common/launch/tags.h"

#include "aws-common/client/encode.h"

#include <string.h>

#define LONGEST_KEY 128
#define LONGEST_VALUE 256
#define MOST_LABELS 45 /* AWS allows 50 tags, and we set five */

json_t *aws_lasting_tags(const aws_cluster *cluster, const char *role)
{
    json_t *tags = sky_pack(cluster->call, "{}");
    json_object_update(tags, sky_setting_value(cluster->call, "aws.labels"));
    json_object_update(tags, json_object_get(json_object_get(cluster->record.document, "resources"),
                                             "forced_labels"));
    sky_set_text(tags, AWS_TAG_USER, cluster->user);
    sky_set_text(tags, AWS_TAG_ROLE, role);
    return tags;
}

json_t *aws_cluster_tags(const aws_cluster *cluster, const char *role)
{
    json_t *tags = sky_pack(cluster->call, "{s:s}", "Name", cluster->record.cloud_name);
    json_object_update(tags, aws_lasting_tags(cluster, role));
    json_object_update(tags, cluster->record.resources.labels);
    if (sky_setting_is_forced(cluster->call, "aws.labels")) {
        json_object_update(tags, aws_lasting_tags(cluster, role));
    }
    sky_set_text(tags, AWS_TAG_CLUSTER, cluster->record.name);
    sky_set_text(tags, AWS_TAG_ID, cluster->record.id);
    return tags;
}

/* A session of IAM Identity Center is named after its person. Any other may have any name. */
bool aws_caller_is_shared(const char *arn)
{
    return strstr(arn, ":assumed-role/") != NULL &&
           strstr(arn, ":assumed-role/AWSReservedSSO_") == NULL;
}

const char *aws_ecs_id(sky_call *call, const char *name)
{
    return aws_short_hash(call, sky_format(call, "ecs %s", name), 8);
}

json_t *aws_tag_specification(sky_call *call, const char *types, json_t *tags)
{
    json_t *pairs = sky_pack(call, "[]");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(tags, key, value) {
        json_array_append(pairs, sky_pack(call, "{s:s, s:O}", "Key", key, "Value", value));
    }
    json_t *specification = sky_pack(call, "[]");
    sky_list names = sky_split(call, types, " ");
    for (size_t index = 0; index < names.count; index++) {
        json_array_append(specification, sky_pack(call, "{s:s, s:O}", "ResourceType",
                                                  names.items[index], "Tag", pairs));
    }
    return specification;
}

/* The id alone is 32 bits, which is too few to delete by in an account that many share. */
json_t *aws_cluster_filter(const aws_cluster *cluster)
{
    json_t *filter = aws_filter(cluster->call, NULL, "tag:" AWS_TAG_ID, cluster->record.id);
    return aws_filter(cluster->call, filter, "tag:" AWS_TAG_USER, cluster->user);
}

const char *aws_tag_value(const aws_xml *item, const char *key)
{
    for (const aws_xml *tag = aws_xml_items(item, "tagSet"); tag != NULL; tag = tag->next) {
        if (sky_equal(aws_xml_text(tag, "key"), key)) {
            return aws_xml_text(tag, "value");
        }
    }
    return NULL;
}

bool aws_tags_have_same_owner(const json_t *left, const json_t *right)
{
    const json_t *id = json_object_get(left, AWS_TAG_ID);
    const json_t *other_id = json_object_get(right, AWS_TAG_ID);
    return sky_equal(sky_get_text(left, AWS_TAG_USER), sky_get_text(right, AWS_TAG_USER)) &&
           (id == other_id || json_equal(id, other_id));
}

static size_t count_characters(const char *text)
{
    size_t count = 0;
    for (; text != NULL && *text != '\0'; text++) {
        count += ((unsigned char)*text & 0xC0) != 0x80;
    }
    return count;
}

static const char *label_problem(sky_call *call, const char *key, const char *value)
{
    const char *lower = sky_lower(call, key);
    if (sky_starts_with(lower, "aws:") || sky_starts_with(lower, "sky-launch:")) {
        return "names that start with aws: or sky-launch: are reserved";
    }
    if (key[0] == '\0' || count_characters(key) > LONGEST_KEY) {
        return "a tag's name has 1 to 128 characters";
    }
    return count_characters(value) > LONGEST_VALUE ? "a tag's value has 256 characters at most"
                                                   : NULL;
}

sky_status aws_check_labels(sky_call *call, json_t *labels, const char *origin)
{
    json_t *all = sky_pack(call, "{}");
    const char *key = NULL;
    json_t *value = NULL;

    origin = origin != NULL ? origin : "labels";
    json_object_foreach(labels, key, value) {
        const char *problem = label_problem(call, key, json_string_value(value));
        if (problem != NULL) {
            return sky_fail(call, SKY_INVALID, "%s: the label '%s' cannot be a tag: %s", origin,
                            key, problem);
        }
    }
    json_object_update(all, sky_setting_value(call, "aws.labels"));
    json_object_update(all, labels);
    if (json_object_size(all) > MOST_LABELS) {
        return sky_fail(call, SKY_INVALID, "%s: there are %zu labels, and AWS has room for %d",
                        origin, json_object_size(all), MOST_LABELS);
    }
    return SKY_SUCCESS;
}
