/* A task's `envs` and `secrets`, and the flags that fill them in. No message shows a value. */
#include "core/cluster/task.h"

#include "core/base/file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static sky_status check_name(sky_call *call, const char *origin, const char *name)
{
    bool valid = isalpha((unsigned char)name[0]) || name[0] == '_';
    for (const char *letter = name; *letter != '\0'; letter++) {
        valid &= isalnum((unsigned char)*letter) || *letter == '_';
    }
    if (!valid) {
        return sky_fail(call, SKY_INVALID,
                        "%s: '%.*s' cannot be a variable's name; use letters, digits and _, and no "
                        "digit first",
                        origin, (int)strcspn(name, "="), name);
    }
    return SKY_SUCCESS;
}

/* Values stay as typed, but true and false arrive as SkyPilot's Python spells them. */
static const char *env_text(const struct value *value)
{
    if (!value->quoted && sky_equal_nocase(value->text, "true")) {
        return "True";
    }
    return !value->quoted && sky_equal_nocase(value->text, "false") ? "False" : value->text;
}

static sky_status read_map(sky_call *call, const struct value *map, const char *key, json_t *into)
{
    if (map == NULL) {
        return SKY_SUCCESS;
    }
    SKY_TRY(value_expect(call, map, VALUE_MAP, key));
    for (size_t index = 0; index < map->count; index++) {
        const struct value *name = map->keys[index];
        SKY_TRY(check_name(call, name->origin, name->text));
        if (map->items[index]->kind != VALUE_NULL) {
            SKY_TRY(value_expect(call, map->items[index], VALUE_TEXT, name->text));
            sky_set_text(into, name->text, env_text(map->items[index]));
        }
    }
    return SKY_SUCCESS;
}

/* Takes a value in quotes, which may span lines, off the front of `*text`. NULL if it never ends.
 */
static const char *take_quoted(sky_call *call, const char **text)
{
    sky_buffer value = sky_buffer_new(call);
    const char quote = **text;
    for (const char *letter = *text + 1; *letter != '\0'; letter++) {
        if (*letter == quote) {
            *text = letter + 1;
            return value.data;
        }
        bool escape = quote == '"' && *letter == '\\' && letter[1] != '\0' &&
                      strchr("n\"\\", letter[1]) != NULL;
        letter += escape;
        sky_buffer_add_bytes(&value, escape && *letter == 'n' ? "\n" : letter, 1);
    }
    return NULL;
}

/* Takes "[export] NAME=VALUE [# comment]" off the front of `*text`, up to its line's end. */
static sky_status take_assignment(sky_call *call, const char *origin, const char **text,
                                  json_t *into)
{
    const char *start = *text + (sky_starts_with(*text, "export ") ? strlen("export ") : 0);
    size_t length = strcspn(start, "=\n");
    if (start[length] != '=') {
        return sky_fail(call, SKY_INVALID, "%s: this line is not NAME=VALUE", origin);
    }
    const char *name = sky_trim(call, sky_copy_bytes(call, start, length));
    SKY_TRY(check_name(call, origin, name));

    const char *after = start + length + 1;
    *text = after + strspn(after, " \t");
    const char *value = NULL;
    if (**text == '"' || **text == '\'') {
        value = take_quoted(call, text);
        *text += strspn(*text, " \t");
        if (value == NULL || strchr("#\n", **text) == NULL) {
            return sky_fail(call, SKY_INVALID, "%s: the quotes must enclose the whole value of %s",
                            origin, name);
        }
    } else {
        const char *line = sky_copy_bytes(call, after, strcspn(after, "\n"));
        const char *comment = strstr(line, " #");
        value =
            sky_trim(call, comment ? sky_copy_bytes(call, line, (size_t)(comment - line)) : line);
    }
    sky_set_text(into, name, value);
    return SKY_SUCCESS;
}

static sky_status read_env_file(sky_call *call, const char *path, json_t *into)
{
    char *content = NULL;
    if (sky_read_text_file(call, path, YAML_MOST_BYTES, &content) != SKY_SUCCESS) {
        return sky_fail(call, SKY_INVALID, "--env-file: %s", sky_reason(call));
    }
    const char *counted = content;
    size_t line = 1;
    for (const char *text = content; *(text += strspn(text, " \t\n")) != '\0';) {
        for (; counted < text; counted++) {
            line += *counted == '\n';
        }
        if (*text != '#') {
            SKY_TRY(take_assignment(call, sky_format(call, "%s:%zu", path, line), &text, into));
        }
        text += strcspn(text, "\n");
    }
    return SKY_SUCCESS;
}

/* NAME=VALUE, or NAME alone for the caller's value. */
static sky_status read_flags(sky_call *call, const json_t *flags, const char *flag, json_t *into)
{
    const char *origin = sky_format(call, "--%s", flag);
    sky_list given = sky_json_texts(call, json_object_get(flags, flag));
    for (const char **text = given.items; *text != NULL; text++) {
        const char *name = sky_copy_bytes(call, *text, strcspn(*text, "="));
        SKY_TRY(check_name(call, origin, name));
        const char *value = strchr(*text, '=') != NULL ? strchr(*text, '=') + 1 : getenv(name);
        if (value == NULL) {
            return sky_fail(call, SKY_INVALID,
                            "%s %s: it is not set here; export it, or write %s=VALUE", origin, name,
                            name);
        }
        if (!sky_is_utf8(value)) {
            return sky_fail(call, SKY_INVALID, "%s %s: its value is not UTF-8 text", origin, name);
        }
        sky_set_text(into, name, value);
    }
    return SKY_SUCCESS;
}

static sky_status check_filled(sky_call *call, const struct value *map, const char *flag,
                               const json_t *work)
{
    for (size_t index = 0; map != NULL && index < map->count; index++) {
        const char *name = map->keys[index]->text;
        if (json_object_get(json_object_get(work, "envs"), name) == NULL &&
            json_object_get(json_object_get(work, "secrets"), name) == NULL) {
            return value_fail(call, map->keys[index],
                              "%s has no value; pass --%s %s=VALUE, or --%s %s to take yours, or "
                              "write \"\" for an empty one",
                              name, flag, name, flag, name);
        }
    }
    return SKY_SUCCESS;
}

sky_status task_read_envs(sky_call *call, const struct value *task, const json_t *flags,
                          json_t *work)
{
    json_t *envs = sky_pack(call, "{}");
    json_t *secrets = sky_pack(call, "{}");
    json_t *given = sky_pack(call, "{}");
    json_object_set(work, "envs", envs);
    json_object_set(work, "secrets", secrets);

    const struct value *declared = value_get(task, "secrets");
    SKY_TRY(read_map(call, value_get(task, "envs"), "envs", envs));
    SKY_TRY(read_map(call, declared, "secrets", secrets));
    if (sky_get_text(flags, "env-file") != NULL) {
        SKY_TRY(read_env_file(call, sky_get_text(flags, "env-file"), given));
    }
    SKY_TRY(read_flags(call, flags, "env", given));
    json_object_update(envs, given);

    /* What the file calls a secret stays one, whichever flag gives its value. */
    for (size_t index = 0; declared != NULL && index < declared->count; index++) {
        const char *name = declared->keys[index]->text;
        if (json_object_get(given, name) != NULL) {
            json_object_set(secrets, name, json_object_get(given, name));
        }
    }
    SKY_TRY(read_flags(call, flags, "secret", secrets));
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(secrets, name, value) {
        json_object_del(envs, name);
    }
    SKY_TRY(check_filled(call, value_get(task, "envs"), "env", work));
    return check_filled(call, declared, "secret", work);
}
