/* Binds a part's parameters, folds its conditions, and merges it into a template. */
#include "aws-common/stack/template.h"

#include <stdlib.h>
#include <string.h>

typedef struct binding {
    sky_call *call;
    json_t *template;
    json_t *part;
    const char *suffix;
    json_t *data;
} binding;

static json_t *bind_value(const binding *self, json_t *value);

static json_t *entry_of(const json_t *template, const char *section, const char *name)
{
    return name != NULL ? json_object_get(json_object_get(template, section), name) : NULL;
}

static void add_entry(json_t *template, const char *section, const char *name, json_t *entry)
{
    if (json_object_get(template, section) == NULL) {
        json_object_set_new(template, section, json_object());
    }
    json_object_set(json_object_get(template, section), name, entry);
}

static const char *suffixed(const binding *self, const char *name)
{
    return sky_format(self->call, "%s%s", name, self->suffix);
}

/* NULL unless the data binds a parameter of this name. */
static json_t *datum(const binding *self, const char *name)
{
    return entry_of(self->part, "Parameters", name) != NULL ? json_object_get(self->data, name)
                                                            : NULL;
}

/* The name by which the template knows what the part refers to. Only a parameter that is referred
 * to is declared. */
static const char *refer(const binding *self, const char *name)
{
    json_t *parameter = entry_of(self->part, "Parameters", name);
    if (parameter != NULL && entry_of(self->template, "Resources", name) == NULL) {
        add_entry(self->template, "Parameters", name, parameter);
    }
    return entry_of(self->part, "Resources", name) != NULL ? suffixed(self, name) : name;
}

/* The same for "Resource.Attribute", or for a name alone. */
static const char *refer_dotted(const binding *self, const char *text)
{
    size_t length = strcspn(text, ".");
    return sky_format(self->call, "%s%s", refer(self, sky_copy_bytes(self->call, text, length)),
                      text + length);
}

/* NULL for a map or a list that has members. */
static const char *scalar_text(sky_call *call, const json_t *value)
{
    if (json_object_size(value) + json_array_size(value) > 0) {
        return NULL;
    }
    if (json_is_number(value) || json_is_boolean(value)) {
        return sky_json_dump(call, value, false);
    }
    return json_is_string(value) ? json_string_value(value) : "";
}

static json_t *fold_named(const binding *self, const char *name);

/* Data that is no scalar equals no scalar. */
static json_t *fold_equals(const binding *self, json_t *test, const json_t *sides)
{
    const char *texts[2];
    for (size_t side = 0; side < 2; side++) {
        const json_t *given = json_array_get(sides, side);
        const json_t *bound = datum(self, sky_get_text(given, "Ref"));
        if (bound == NULL && json_is_object(given)) {
            return test;
        }
        texts[side] = scalar_text(self->call, bound != NULL ? bound : given);
    }
    return json_boolean(sky_equal(texts[0], texts[1]));
}

/* True, false, or the test that remains, in the part's own names. */
static json_t *fold(const binding *self, json_t *test)
{
    const char *function = json_object_iter_key(json_object_iter(test));
    json_t *argument = json_object_get(test, function);
    if (sky_equal(function, "Condition")) {
        json_t *named = fold_named(self, json_string_value(argument));
        return json_is_boolean(named) ? named : test;
    }
    if (sky_equal(function, "Fn::Equals")) {
        return fold_equals(self, test, argument);
    }
    if (sky_equal(function, "Fn::Not")) {
        json_t *inner = fold(self, json_array_get(argument, 0));
        return json_is_boolean(inner) ? json_boolean(json_is_false(inner))
                                      : sky_pack(self->call, "{s:[O]}", function, inner);
    }
    bool decisive = sky_equal(function, "Fn::Or");
    json_t *open = sky_pack(self->call, "[]");
    for (size_t index = 0; index < json_array_size(argument); index++) {
        json_t *each = fold(self, json_array_get(argument, index));
        if (each == json_boolean(decisive)) {
            return each;
        }
        json_array_append(open, json_is_boolean(each) ? NULL : each);
    }
    if (json_array_size(open) < 2) {
        return json_array_size(open) == 1 ? json_array_get(open, 0) : json_boolean(!decisive);
    }
    return sky_pack(self->call, "{s:O}", function, open);
}

static json_t *fold_named(const binding *self, const char *name)
{
    json_t *test = entry_of(self->part, "Conditions", name);
    if (test == NULL) {
        abort();
    }
    return fold(self, test);
}

/* Declares a condition that the data does not decide, and gives its name in the template. */
static json_t *use_condition(const binding *self, const char *name)
{
    json_t *test = bind_value(self, fold_named(self, name));
    if (json_object_get(test, "Condition") != NULL) { /* it is no more than another's name */
        return json_object_get(test, "Condition");
    }
    add_entry(self->template, "Conditions", suffixed(self, name), test);
    return sky_pack(self->call, "s", suffixed(self, name));
}

static json_t *bind_if(const binding *self, const json_t *argument)
{
    const char *name = json_string_value(json_array_get(argument, 0));
    const json_t *verdict = fold_named(self, name);
    if (json_is_boolean(verdict)) {
        return bind_value(self, json_array_get(argument, json_is_true(verdict) ? 1 : 2));
    }
    json_t *kept = sky_pack(self->call, "[O]", use_condition(self, name));
    for (size_t branch = 1; branch <= 2; branch++) {
        json_t *value = bind_value(self, json_array_get(argument, branch));
        json_array_append(kept,
                          value != NULL ? value : aws_template_ref(self->call, "AWS::NoValue"));
    }
    return sky_pack(self->call, "{s:O}", "Fn::If", kept);
}

/* Adds one ${name} to both forms of the text, and returns whether it remains a variable. Only what
 * cannot be taken for a variable is written into the text itself. */
static bool substitute(const binding *self, const char *name, json_t *given, json_t *variables,
                       sky_buffer *text)
{
    json_t *value = datum(self, name);
    if (json_object_get(given, name) != NULL) {
        value = bind_value(self, json_object_get(given, name));
    } else if (value == NULL) {
        sky_buffer_format(text, "${%s}", refer_dotted(self, name));
        return true;
    }
    const char *plain = scalar_text(self->call, value);
    if (plain != NULL && strpbrk(plain, "${") == NULL) {
        sky_buffer_add(text, plain);
        return false;
    }
    json_object_set_new(variables, name, json_deep_copy(value));
    sky_buffer_format(text, "${%s}", name);
    return true;
}

/* Outside Fn::Sub, "${!" is no escape. */
static json_t *unescaped(sky_call *call, const char *text)
{
    sky_buffer plain = sky_buffer_new(call);
    for (const char *escape = strstr(text, "${!"); escape != NULL; escape = strstr(text, "${!")) {
        sky_buffer_add_bytes(&plain, text, (size_t)(escape - text) + 2);
        text = escape + 3;
    }
    return sky_pack(call, "s+", plain.data, text);
}

static json_t *bind_sub(const binding *self, const json_t *argument)
{
    sky_call *call = self->call;
    const char *rest =
        json_string_value(json_is_array(argument) ? json_array_get(argument, 0) : argument);
    json_t *variables = sky_pack(call, "{}");
    sky_buffer text = sky_buffer_new(call);
    bool varies = false;

    for (const char *start = strstr(rest, "${"); start != NULL; start = strstr(rest, "${")) {
        size_t length = strcspn(start + 2, "}");
        const char *name = sky_copy_bytes(call, start + 2, length);
        sky_buffer_add_bytes(&text, rest, (size_t)(start - rest));
        if (name[0] == '!') {
            sky_buffer_format(&text, "${%s}", name);
        } else {
            varies |= substitute(self, name, json_array_get(argument, 1), variables, &text);
        }
        rest = start + 2 + length + (start[2 + length] != '\0');
    }
    sky_buffer_add(&text, rest);
    if (json_object_size(variables) > 0) {
        return sky_pack(call, "{s:[s, O]}", "Fn::Sub", text.data, variables);
    }
    return varies ? sky_pack(call, "{s:s}", "Fn::Sub", text.data) : unescaped(call, text.data);
}

static json_t *bind_ref(const binding *self, const char *name)
{
    const json_t *bound = datum(self, name);
    if (json_is_null(bound) || sky_equal(name, "AWS::NoValue")) {
        return NULL;
    }
    return bound != NULL ? sky_keep(self->call, json_deep_copy(bound))
                         : aws_template_ref(self->call, refer(self, name));
}

static json_t *bind_attribute(const binding *self, json_t *argument)
{
    if (json_is_string(argument)) {
        return sky_pack(self->call, "{s:s}", "Fn::GetAtt",
                        refer_dotted(self, json_string_value(argument)));
    }
    return sky_pack(self->call, "{s:[s, O]}", "Fn::GetAtt",
                    refer(self, json_string_value(json_array_get(argument, 0))),
                    json_array_get(argument, 1));
}

static json_t *bind_members(const binding *self, json_t *value)
{
    json_t *copy = sky_pack(self->call, json_is_array(value) ? "[]" : "{}");
    const char *key = NULL;
    size_t index = 0;
    json_t *member = NULL;

    json_array_foreach(value, index, member) {
        json_array_append(copy, bind_value(self, member));
    }
    json_object_foreach(value, key, member) {
        json_object_set(copy, key, bind_value(self, member));
    }
    return copy;
}

/* NULL for no value. */
static json_t *bind_value(const binding *self, json_t *value)
{
    const char *function =
        json_object_size(value) == 1 ? json_object_iter_key(json_object_iter(value)) : NULL;
    json_t *argument = function != NULL ? json_object_get(value, function) : NULL;

    if (sky_equal(function, "Ref")) {
        return bind_ref(self, json_string_value(argument));
    }
    if (sky_equal(function, "Fn::GetAtt")) {
        return bind_attribute(self, argument);
    }
    if (sky_equal(function, "Fn::Sub")) {
        return bind_sub(self, argument);
    }
    if (sky_equal(function, "Fn::If")) {
        return bind_if(self, argument);
    }
    if (sky_equal(function, "Condition") && json_is_string(argument)) {
        return sky_pack(self->call, "{s:O}", function,
                        use_condition(self, json_string_value(argument)));
    }
    return json_is_array(value) || json_is_object(value) ? bind_members(self, value) : value;
}

static bool is_ruled_out(const binding *self, const json_t *entry)
{
    const char *condition = sky_get_text(entry, "Condition");
    return condition != NULL && json_is_false(fold_named(self, condition));
}

static sky_list depends_on(sky_call *call, const json_t *resource)
{
    sky_list names = sky_json_texts(call, json_object_get(resource, "DependsOn"));
    SKY_LIST_ADD(&names, sky_get_text(resource, "DependsOn"));
    return names;
}

static json_t *bind_entry(const binding *self, json_t *entry)
{
    json_t *bound = bind_members(self, entry);
    const char *condition = sky_get_text(entry, "Condition");
    if (condition != NULL && json_is_true(fold_named(self, condition))) {
        json_object_del(bound, "Condition");
    } else if (condition != NULL) {
        json_object_set(bound, "Condition", use_condition(self, condition));
    }
    sky_list earlier = sky_list_new(self->call);
    for (const char **name = depends_on(self->call, entry).items; *name != NULL; name++) {
        if (!is_ruled_out(self, entry_of(self->part, "Resources", *name))) {
            sky_list_add(&earlier, refer(self, *name));
        }
    }
    if (earlier.count > 0) {
        json_object_set(bound, "DependsOn", sky_json_array(&earlier));
    } else {
        json_object_del(bound, "DependsOn");
    }
    return bound;
}

static void add_section(const binding *self, const char *section)
{
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach(json_object_get(self->part, section), name, entry) {
        if (!is_ruled_out(self, entry)) {
            add_entry(self->template, section, suffixed(self, name), bind_entry(self, entry));
        }
    }
}

/* Sections come in the order in which people expect them, and none is empty. */
static void tidy(json_t *template)
{
    static const char *const order[] = {"Parameters", "Mappings", "Conditions", "Resources",
                                        "Outputs"};
    const char *name = NULL;
    json_t *resource = NULL;
    json_object_foreach(json_object_get(template, "Resources"), name, resource) {
        json_object_del(json_object_get(template, "Parameters"), name);
    }
    for (size_t index = 0; index < SKY_COUNT(order); index++) {
        json_auto_t *section = json_incref(json_object_get(template, order[index]));
        json_object_del(template, order[index]);
        json_object_set(template, order[index], json_object_size(section) > 0 ? section : NULL);
    }
}

json_t *aws_template_new(sky_call *call, const char *description)
{
    return sky_pack(call, "{s:s, s:s}", "AWSTemplateFormatVersion", "2010-09-09", "Description",
                    description);
}

void aws_template_add(sky_call *call, json_t *template, const char *part, const char *suffix,
                      json_t *data)
{
    SKY_SCRATCH(scratch, call);
    binding self = {scratch, template, NULL, suffix != NULL ? suffix : "", data};
    const char *name = NULL;
    json_t *mapping = NULL;

    if (sky_json_parse(scratch, "a part", part, strlen(part), &self.part) != SKY_SUCCESS) {
        abort();
    }
    json_object_foreach(json_object_get(self.part, "Mappings"), name, mapping) {
        add_entry(template, "Mappings", name, mapping);
    }
    add_section(&self, "Resources");
    add_section(&self, "Outputs");
    tidy(template);
}

json_t *aws_template_properties(json_t *template, const char *resource)
{
    return json_object_get(entry_of(template, "Resources", resource), "Properties");
}

void aws_template_depend(json_t *template, const char *resource, const char *other)
{
    json_t *entry = entry_of(template, "Resources", resource);
    if (entry == NULL || entry_of(template, "Resources", other) == NULL) {
        return;
    }
    if (json_object_get(entry, "DependsOn") == NULL) {
        json_object_set_new(entry, "DependsOn", json_array());
    }
    json_array_append_new(json_object_get(entry, "DependsOn"), json_string(other));
}

char *aws_template_text(sky_call *call, const json_t *template)
{
    return sky_format(call, "%s\n", sky_json_dump(call, template, true));
}

json_t *aws_template_ref(sky_call *call, const char *name)
{
    return sky_pack(call, "{s:s}", "Ref", name);
}

json_t *aws_template_attribute(sky_call *call, const char *resource, const char *attribute)
{
    return sky_pack(call, "{s:[s, s]}", "Fn::GetAtt", resource, attribute);
}

json_t *aws_template_tags(sky_call *call, json_t *tags)
{
    sky_list keys = sky_list_new(call);
    json_t *pairs = sky_pack(call, "[]");
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach(tags, key, value) {
        sky_list_add(&keys, key);
    }
    sky_list_sort(&keys);
    for (const char **each = keys.items; *each != NULL; each++) {
        json_array_append(pairs, sky_pack(call, "{s:s, s:O}", "Key", *each, "Value",
                                          json_object_get(tags, *each)));
    }
    return pairs;
}

static const char *property_name(const char *wire_name, bool in_interface)
{
    static const char *const lists[][2] = {
        {"BlockDeviceMapping", "BlockDeviceMappings"}, {"NetworkInterface", "NetworkInterfaces"},
        {"SecurityGroupId", "SecurityGroupIds"},       {"Tag", "Tags"},
        {"TagSpecification", "TagSpecifications"},
    };
    if (in_interface && sky_equal(wire_name, "SecurityGroupId")) {
        return "Groups";
    }
    for (size_t index = 0; index < SKY_COUNT(lists); index++) {
        if (sky_equal(lists[index][0], wire_name)) {
            return lists[index][1];
        }
    }
    return wire_name;
}

static json_t *renamed(sky_call *call, json_t *value, bool in_interface)
{
    json_t *copy = sky_pack(call, json_is_array(value) ? "[]" : "{}");
    const char *key = NULL;
    size_t index = 0;
    json_t *member = NULL;

    json_array_foreach(value, index, member) {
        json_array_append(copy, renamed(call, member, in_interface));
    }
    json_object_foreach(value, key, member) {
        json_object_set(copy, property_name(key, in_interface),
                        renamed(call, member, sky_equal(key, "NetworkInterface")));
    }
    return json_is_array(value) || json_is_object(value) ? copy : value;
}

json_t *aws_template_launch_data(sky_call *call, json_t *specification)
{
    return renamed(call, specification, false);
}
