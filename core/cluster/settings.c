/* The layers of settings, from the system's file to the command line. The later one wins. */
#include "core/cluster/settings.h"

#include "core/host/host.h"

#include <string.h>

static const char *check_factor(sky_call *call, const char *text)
{
    (void)call;
    double factor = 0;
    return sky_parse_number(text, &factor) && factor >= 1 ? NULL : "it must be a number, from 1";
}

static const sky_setting core_settings[] = {
    {.key = "failover.price_factor",
     .type = SKY_SETTING_NUMBER,
     .help = "how many times the best offer's price failover may pay (default 2)",
     .check = check_factor},
    {0},
};

struct layers {
    sky_call *call;
    struct setting_set declared;
    sky_list sections;
    sky_list passed_over;
    json_t *settings;
    json_t *entries; /* of all layers, also those that a later one replaced */
};

static const sky_setting *find_row(const struct setting_set *declared, const char *key)
{
    for (size_t index = 0; index < declared->count; index++) {
        if (sky_equal(declared->rows[index]->key, key)) {
            return declared->rows[index];
        }
    }
    return NULL;
}

sky_status settings_declared(sky_call *call, struct setting_set *declared)
{
    struct module_set modules;
    SKY_TRY(host_all_modules(call, &modules));
    size_t most = SKY_COUNT(core_settings);
    for (size_t index = 0; index < modules.count; index++) {
        for (const sky_setting *row = modules.entries[index]->settings; row && row->key; row++) {
            most++;
        }
    }
    *declared = (struct setting_set){.rows = SKY_NEW(call, const sky_setting *, most)};

    for (size_t index = 0; index <= modules.count; index++) {
        const sky_setting *row = index == 0 ? core_settings : modules.entries[index - 1]->settings;
        for (; row != NULL && row->key != NULL; row++) {
            if (find_row(declared, row->key) == NULL) {
                declared->rows[declared->count++] = row;
            }
        }
    }
    return SKY_SUCCESS;
}

static sky_status set(struct layers *layers, const sky_setting *row, const struct value *value)
{
    if (value->kind == VALUE_NULL) {
        json_object_del(layers->settings, row->key);
        return SKY_SUCCESS;
    }
    json_t *entry = NULL;
    SKY_TRY(setting_parse(layers->call, row, value, &entry));
    json_array_append(layers->entries, entry);
    if (row->type == SKY_SETTING_MAP) {
        json_t *earlier = json_object_get(json_object_get(layers->settings, row->key), "value");
        json_object_update_missing(json_object_get(entry, "value"), earlier);
    }
    json_object_set(layers->settings, row->key, entry);
    return SKY_SUCCESS;
}

static sky_status apply_section(struct layers *layers, const char *name,
                                const struct value *section)
{
    sky_call *call = layers->call;
    const char *prefix = sky_format(call, "%s.", name);
    sky_list known = sky_list_new(call);
    for (size_t index = 0; index < layers->declared.count; index++) {
        if (sky_starts_with(layers->declared.rows[index]->key, prefix)) {
            sky_list_add(&known, layers->declared.rows[index]->key + strlen(prefix));
        }
    }
    SKY_TRY(value_check_keys(call, section, sky_format(call, "'%s'", name), &known));

    for (size_t index = 0; index < section->count; index++) {
        const char *key = sky_format(call, "%s%s", prefix, section->keys[index]->text);
        SKY_TRY(set(layers, find_row(&layers->declared, key), section->items[index]));
    }
    return SKY_SUCCESS;
}

/* A file that SkyPilot shares holds sections for much that no module here offers. */
static sky_status apply(struct layers *layers, const struct value *layer)
{
    sky_call *call = layers->call;
    SKY_TRY(value_expect(call, layer, VALUE_MAP, "settings"));

    for (size_t index = 0; index < layer->count; index++) {
        const char *name = sky_lower(call, layer->keys[index]->text);
        const char *hint = sky_suggest(&layers->sections, name);
        if (layer->items[index]->kind == VALUE_NULL) {
            continue;
        }
        if (sky_list_has(&layers->sections, name)) {
            SKY_TRY(apply_section(layers, name, layer->items[index]));
        } else if (*hint != '\0') {
            return value_fail(call, layer->keys[index], "unknown section '%s'%s", name, hint);
        } else {
            sky_list_add_once(&layers->passed_over, name);
        }
    }
    return SKY_SUCCESS;
}

static sky_status apply_file(struct layers *layers, const char *path)
{
    struct value *documents = NULL;
    SKY_TRY(yaml_read_file(layers->call, path, &documents));
    if (documents->count > 1) {
        return value_fail(layers->call, documents->items[1],
                          "a settings file holds one document; remove the '---' before this line");
    }
    return documents->count == 1 ? apply(layers, documents->items[0]) : SKY_SUCCESS;
}

static struct value *map_of_one(sky_call *call, const char *key, struct value *item)
{
    struct value *map = value_new(call, VALUE_MAP, item->origin);
    value_add(call, map, value_new_text(call, key, item->origin), item);
    return map;
}

/* --config SECTION.KEY=VALUE, where the value is YAML. A third part of the key is a map's key. */
static sky_status apply_assignment(struct layers *layers, const char *assignment)
{
    sky_call *call = layers->call;
    const char *key = sky_copy_bytes(call, assignment, strcspn(assignment, "="));
    const char *origin = sky_format(call, "--config %s", key);
    sky_list parts = sky_split(call, key, ".");
    if (parts.count < 2) {
        return sky_fail(call, SKY_INVALID, "%s: write SECTION.KEY=VALUE, or name a file", origin);
    }
    struct value *documents = NULL;
    SKY_TRY(yaml_parse(call, origin, assignment + strlen(key) + 1, &documents));
    struct value *value =
        documents->count > 0 ? documents->items[0] : value_new(call, VALUE_NULL, origin);
    value->origin = origin;

    if (parts.count > 2) {
        value = map_of_one(call, strchr(strchr(key, '.') + 1, '.') + 1, value);
    }
    return apply(layers, map_of_one(call, parts.items[0], map_of_one(call, parts.items[1], value)));
}

static sky_status apply_config_flag(struct layers *layers, const char *text)
{
    sky_status status = apply_file(layers, text);
    if (status != SKY_IGNORE) {
        return status;
    }
    if (strchr(text, '=') != NULL) {
        return apply_assignment(layers, text);
    }
    return sky_fail(layers->call, SKY_INVALID,
                    "--config: there is no file '%s'; name a file, or write SECTION.KEY=VALUE",
                    text);
}

static sky_status apply_own_flag(struct layers *layers, const sky_setting *row, const json_t *given)
{
    sky_call *call = layers->call;
    const char *origin = sky_format(call, "--%s", row->flag);
    if (!json_is_array(given)) {
        const char *text = json_is_string(given) ? json_string_value(given) : "true";
        return set(layers, row, value_new_text(call, text, origin));
    }
    sky_list repeats = sky_json_texts(call, given);
    sky_list texts = sky_split(call, sky_join(&repeats, ","), ", ");
    struct value *list = value_new(call, VALUE_LIST, origin);
    for (size_t index = 0; index < texts.count; index++) {
        value_add(call, list, NULL, value_new_text(call, texts.items[index], origin));
    }
    if (list->count == 0) {
        return value_fail(call, list, "the value is empty");
    }
    return set(layers, row, list);
}

static sky_status apply_flags(struct layers *layers, const json_t *flags)
{
    sky_list configs = sky_json_texts(layers->call, json_object_get(flags, "config"));
    for (size_t index = 0; index < configs.count; index++) {
        SKY_TRY(apply_config_flag(layers, configs.items[index]));
    }
    for (size_t index = 0; index < layers->declared.count; index++) {
        const sky_setting *row = layers->declared.rows[index];
        if (row->flag != NULL && json_object_get(flags, row->flag) != NULL) {
            SKY_TRY(apply_own_flag(layers, row, json_object_get(flags, row->flag)));
        }
    }
    return SKY_SUCCESS;
}

sky_list settings_paths(sky_call *call)
{
    sky_list paths = sky_list_new(call);
    SKY_LIST_ADD(&paths, SYSCONFDIR "/sky-launch/config.yaml",
                 sky_absolute_path(call, "~/.sky/config.yaml"), ".sky.yaml");
    return paths;
}

static sky_status read_layers(sky_call *call, const struct value *task_layer, const json_t *flags,
                              json_t **settings, json_t *entries)
{
    struct layers layers = {
        .call = call,
        .sections = sky_list_new(call),
        .passed_over = sky_list_new(call),
        .settings = sky_pack(call, "{}"),
        .entries = entries,
    };
    SKY_TRY(settings_declared(call, &layers.declared));
    for (size_t index = 0; index < layers.declared.count; index++) {
        const char *key = layers.declared.rows[index]->key;
        sky_list_add_once(&layers.sections, sky_copy_bytes(call, key, strcspn(key, ".")));
    }

    sky_list paths = settings_paths(call);
    for (size_t index = 0; index < paths.count; index++) {
        sky_status status = apply_file(&layers, paths.items[index]);
        SKY_TRY(status == SKY_IGNORE ? SKY_SUCCESS : status);
    }
    if (task_layer != NULL) {
        SKY_TRY(apply(&layers, task_layer));
    }
    SKY_TRY(apply_flags(&layers, flags));

    if (layers.passed_over.count > 0) {
        sky_note(call, "passing over settings that no module here uses: %s",
                 sky_join(&layers.passed_over, ", "));
    }
    *settings = layers.settings;
    return SKY_SUCCESS;
}

sky_status settings_read(sky_call *call, const struct value *task_layer, const json_t *flags,
                         json_t **settings)
{
    return read_layers(call, task_layer, flags, settings, sky_pack(call, "[]"));
}

sky_status settings_list_entries(sky_call *call, const json_t *flags, json_t **entries)
{
    json_t *settings = NULL;
    *entries = sky_pack(call, "[]");
    return read_layers(call, NULL, flags, &settings, *entries);
}
