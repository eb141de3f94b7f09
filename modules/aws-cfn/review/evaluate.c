/* Evaluates a template as far as its parameters and its region allow. */
#include "aws-cfn/review/review.h"

#include <string.h>

#define DEEPEST 64

typedef struct scope {
    const cfn_template *template;
    sky_call *call;
    json_t *verdicts; /* by condition: true, false, or null while it is unknown */
    int depth;
    bool in_range; /* one range may be written in terms of another, or of itself */
} scope;

static json_t *evaluate(scope *self, json_t *value);

const char *cfn_scalar(sky_call *call, const json_t *value)
{
    bool other = json_is_number(value) || json_is_boolean(value);
    return other ? sky_json_dump(call, value, false) : json_string_value(value);
}

static json_t *entry_of(const scope *self, const char *section, const char *name)
{
    return name != NULL ? json_object_get(json_object_get(self->template->document, section), name)
                        : NULL;
}

/* Each function gives NULL for what cannot be known. */

static json_t *condition(scope *self, json_t *name)
{
    const char *text = json_string_value(name);
    json_t *test = entry_of(self, "Conditions", text);
    if (test != NULL && json_object_get(self->verdicts, text) == NULL) {
        json_object_set(self->verdicts, text, json_null());
        json_object_set(self->verdicts, text, evaluate(self, test));
    }
    json_t *verdict = test != NULL ? json_object_get(self->verdicts, text) : NULL;
    return json_is_boolean(verdict) ? verdict : NULL;
}

static json_t *split(sky_call *call, const char *text, const char *separator)
{
    json_t *items = sky_pack(call, "[]");
    for (const char *end = strstr(text, separator); end != NULL; end = strstr(text, separator)) {
        json_array_append_new(items, json_stringn(text, (size_t)(end - text)));
        text = end + strlen(separator);
    }
    json_array_append_new(items, json_string(text));
    return items;
}

static json_t *reference(scope *self, json_t *argument)
{
    const char *name = json_string_value(argument);
    const char *region = self->template->region;
    const char *type = sky_get_text(entry_of(self, "Parameters", name), "Type");
    const char *text = type != NULL ? sky_get_text(self->template->texts, name) : NULL;

    if (sky_equal(name, "AWS::NoValue")) {
        return json_null();
    }
    if (region != NULL && (sky_equal(name, "AWS::Region") || sky_equal(name, "AWS::Partition"))) {
        return sky_pack(self->call, "s",
                        sky_equal(name, "AWS::Region") ? region : aws_partition_of(region)->name);
    }
    if (text == NULL || sky_starts_with(type, "AWS::SSM::Parameter::Value")) {
        return NULL;
    }
    return strstr(type, "List") != NULL ? split(self->call, text, ",")
                                        : sky_pack(self->call, "s", text);
}

static const char *text_at(scope *self, const json_t *list, size_t index)
{
    return cfn_scalar(self->call, json_array_get(list, index));
}

static json_t *equals(scope *self, json_t *argument)
{
    const char *left = text_at(self, argument, 0);
    const char *right = text_at(self, argument, 1);
    return left != NULL && right != NULL ? json_boolean(sky_equal(left, right)) : NULL;
}

static json_t *any_is(const json_t *verdicts, bool decisive)
{
    bool known = true;
    for (size_t index = 0; index < json_array_size(verdicts); index++) {
        if (json_array_get(verdicts, index) == json_boolean(decisive)) {
            return json_boolean(decisive);
        }
        known &= json_is_boolean(json_array_get(verdicts, index));
    }
    return known ? json_boolean(!decisive) : NULL;
}

static json_t *all_of(scope *self, json_t *argument)
{
    (void)self;
    return any_is(argument, false);
}

static json_t *any_of(scope *self, json_t *argument)
{
    (void)self;
    return any_is(argument, true);
}

static json_t *negation(scope *self, json_t *argument)
{
    (void)self;
    const json_t *verdict = json_array_get(argument, 0);
    return json_is_boolean(verdict) ? json_boolean(json_is_false(verdict)) : NULL;
}

static json_t *choice(scope *self, json_t *argument)
{
    const json_t *verdict = condition(self, json_array_get(argument, 0));
    return verdict != NULL ? json_array_get(argument, json_is_true(verdict) ? 1 : 2) : NULL;
}

static json_t *find_in_map(scope *self, json_t *argument)
{
    json_t *found = entry_of(self, "Mappings", text_at(self, argument, 0));
    for (size_t level = 1; level <= 2; level++) {
        const char *key = text_at(self, argument, level);
        found = key != NULL ? json_object_get(found, key) : NULL;
    }
    return found;
}

static json_t *join(scope *self, json_t *argument)
{
    const json_t *items = json_array_get(argument, 1);
    sky_list texts = sky_list_new(self->call);
    for (size_t index = 0; index < json_array_size(items); index++) {
        SKY_LIST_ADD(&texts, text_at(self, items, index));
    }
    bool known = json_is_array(items) && texts.count == json_array_size(items);
    return known && text_at(self, argument, 0) != NULL
               ? sky_pack(self->call, "s", sky_join(&texts, text_at(self, argument, 0)))
               : NULL;
}

static json_t *pieces(scope *self, json_t *argument)
{
    const char *separator = text_at(self, argument, 0);
    const char *text = text_at(self, argument, 1);
    return text != NULL && separator != NULL && *separator != '\0'
               ? split(self->call, text, separator)
               : NULL;
}

static json_t *selection(scope *self, json_t *argument)
{
    const char *text = text_at(self, argument, 0);
    long index = 0;
    return text != NULL && sky_parse_integer(text, &index) && index >= 0
               ? json_array_get(json_array_get(argument, 1), (size_t)index)
               : NULL;
}

/* A network's range is an attribute that its own properties give away. */
static json_t *attribute(scope *self, json_t *argument)
{
    const json_t *resource = entry_of(self, "Resources", text_at(self, argument, 0));
    json_t *range = json_object_get(json_object_get(resource, "Properties"), "CidrBlock");
    if (range == NULL || self->in_range || !sky_equal(text_at(self, argument, 1), "CidrBlock")) {
        return NULL;
    }
    self->in_range = true;
    range = evaluate(self, range);
    self->in_range = false;
    return range;
}

static json_t *substitution(scope *self, json_t *argument)
{
    const char *rest =
        json_is_array(argument) ? text_at(self, argument, 0) : json_string_value(argument);
    sky_buffer text = sky_buffer_new(self->call);

    for (const char *start = NULL; rest != NULL && (start = strstr(rest, "${")) != NULL;) {
        const char *end = strchr(start, '}');
        if (end == NULL) {
            return NULL;
        }
        json_t *name = sky_pack(self->call, "s%", start + 2, (size_t)(end - start - 2));
        const json_t *own = json_object_get(json_array_get(argument, 1), json_string_value(name));
        const char *value = cfn_scalar(self->call, own != NULL ? own : reference(self, name));
        sky_buffer_add_bytes(&text, rest, (size_t)(start - rest));
        sky_buffer_add(&text, value != NULL ? value : "");
        rest = value != NULL ? end + 1 : NULL;
    }
    return rest != NULL ? sky_pack(self->call, "s+", text.data, rest) : NULL;
}

static const struct {
    const char *name;
    json_t *(*apply)(scope *self, json_t *argument);
} functions[] = {
    {"Ref", reference},        {"Condition", condition},  {"Fn::Equals", equals},
    {"Fn::And", all_of},       {"Fn::Or", any_of},        {"Fn::Not", negation},
    {"Fn::If", choice},        {"Fn::Join", join},        {"Fn::FindInMap", find_in_map},
    {"Fn::Split", pieces},     {"Fn::Select", selection}, {"Fn::Sub", substitution},
    {"Fn::GetAtt", attribute},
};

/* No value is null, which keeps its place in a list. */
static json_t *evaluate_members(scope *self, json_t *value)
{
    json_t *copy = sky_pack(self->call, json_is_array(value) ? "[]" : "{}");
    const char *key = NULL;
    size_t index = 0;
    json_t *member = NULL;

    json_array_foreach(value, index, member) {
        json_array_append(copy, evaluate(self, member));
    }
    json_object_foreach(value, key, member) {
        json_t *result = evaluate(self, member);
        json_object_set(copy, key,
                        json_is_null(result) && json_object_size(value) > 1 ? NULL : result);
    }
    return copy;
}

static json_t *evaluate(scope *self, json_t *value)
{
    if ((!json_is_object(value) && !json_is_array(value)) || self->depth > DEEPEST) {
        return value;
    }
    self->depth++;
    json_t *copy = evaluate_members(self, value);
    json_t *result = NULL;
    for (size_t row = 0; row < SKY_COUNT(functions) && json_object_size(copy) == 1; row++) {
        json_t *argument = json_object_get(copy, functions[row].name);
        result = argument != NULL ? functions[row].apply(self, argument) : result;
    }
    self->depth--;
    return result != NULL ? result : copy;
}

void cfn_template_evaluate(cfn_template *self)
{
    scope here = {self, self->call, sky_pack(self->call, "{}"), 0, false};
    const char *name = NULL;
    json_t *resource = NULL;

    self->resources = sky_pack(self->call, "{}");
    json_object_foreach(json_object_get(self->document, "Resources"), name, resource) {
        if (!json_is_false(condition(&here, json_object_get(resource, "Condition")))) {
            json_t *properties = evaluate(&here, json_object_get(resource, "Properties"));
            const char *type = sky_get_text(resource, "Type");
            json_object_set(self->resources, name,
                            sky_pack(self->call, "{s:s, s:O*, s:O}", "Type", type ? type : "",
                                     "Properties", properties, "Source", resource));
        }
    }
}
