/* From a verb's operands and flags to requests. */
#include "core/cluster/task.h"

#include "core/cluster/settings.h"

#include <sky/launch.h>

#include <string.h>
#include <sys/stat.h>

static bool looks_like_task_file(sky_call *call, const char *word)
{
    const char *lower = sky_lower(call, word);
    return strchr(word, ' ') == NULL &&
           (sky_ends_with(lower, ".yaml") || sky_ends_with(lower, ".yml") ||
            sky_ends_with(lower, ".json"));
}

static struct value *task_of_command(sky_call *call, const sky_list *operands)
{
    struct value *task = value_new(call, VALUE_MAP, "the command line");
    sky_list words = sky_list_new(call);
    for (size_t index = 0; index < operands->count; index++) {
        const char *word = operands->items[index];
        sky_list_add(&words, operands->count > 1 ? sky_shell_quote(call, word) : word);
    }
    if (words.count > 0) {
        value_add(call, task, value_new_text(call, "run", task->origin),
                  value_new_text(call, sky_join(&words, " "), task->origin));
    }
    return task;
}

/* One operand is a task file or a shell command line; several are the words of a command. */
static sky_status read_entry_point(sky_call *call, const sky_list *operands, struct value **tasks,
                                   const struct value **header)
{
    struct stat facts;
    const char *first = operands->items[0];
    bool is_file = first != NULL && (looks_like_task_file(call, first) ||
                                     (operands->count == 1 && stat(first, &facts) == 0));
    if (is_file && operands->count > 1) {
        return sky_fail(call, SKY_INVALID, "unexpected argument '%s' after the task file %s",
                        operands->items[1], first);
    }
    if (is_file) {
        return task_read_file(call, first, tasks, header);
    }
    *tasks = value_new(call, VALUE_LIST, "the command line");
    value_add(call, *tasks, NULL, task_of_command(call, operands));
    return SKY_SUCCESS;
}

static sky_status read_limits(sky_call *call, const json_t *flags, json_t *request)
{
    size_t index = 0;
    json_t *resources = NULL;
    json_array_foreach(json_object_get(request, "resources"), index, resources) {
        json_t *autostop = json_object_get(resources, "autostop");
        SKY_TRY(autostop_apply_flags(call, flags, &autostop));
        if (autostop != json_object_get(resources, "autostop")) {
            json_object_set(resources, "autostop", autostop);
            sky_set_text(json_object_get(resources, "origins"), "autostop",
                         sky_get_text(flags, IDLE_FLAG) != NULL ? "--" IDLE_FLAG : "--down");
        }
    }
    const char *ttl = sky_get_text(flags, "ttl");
    double seconds = 0;
    if (ttl == NULL) {
        return SKY_SUCCESS;
    }
    if (!sky_parse_duration(ttl, &seconds) || seconds < 1) {
        return sky_fail(call, SKY_INVALID,
                        "--ttl cannot be '%s'; write a time with its unit, such as 30m or 8h", ttl);
    }
    json_object_set_new(request, "ttl", json_integer((json_int_t)seconds));
    return SKY_SUCCESS;
}

static sky_status read_request(sky_call *call, const struct value *task, const json_t *flags,
                               json_t **request)
{
    json_t *settings = NULL;
    *request = sky_pack(call, "{s:s, s:s*, s:{}}", "cluster", "", "via", sky_get_text(flags, "via"),
                        "options");
    SKY_TRY(task_read_shape(call, task, flags, *request));
    SKY_TRY(read_limits(call, flags, *request));
    SKY_TRY(task_read_work(call, task, flags, *request));
    SKY_TRY(settings_read(call, value_get(task, "config"), flags, &settings));
    json_object_set(*request, "settings", settings);
    return SKY_SUCCESS;
}

sky_status task_read_request(sky_call *call, const sky_list *operands, const json_t *flags,
                             const char *passed_over, json_t **request)
{
    struct value *tasks = NULL;
    const struct value *header = NULL;
    SKY_TRY(read_entry_point(call, operands, &tasks, &header));
    if (tasks->count > 1) {
        return value_fail(call, tasks->items[1],
                          "a second task starts here, and this command runs one; `sky-launch jobs "
                          "launch` runs several in order");
    }
    sky_list keys = sky_split(call, passed_over, " ");
    const struct value *whole = tasks->items[0];
    struct value *task = value_new(call, VALUE_MAP, whole->origin);
    for (size_t index = 0; index < whole->count; index++) {
        if (!sky_list_has(&keys, whole->keys[index]->text)) {
            value_add(call, task, whole->keys[index], whole->items[index]);
        }
    }
    return read_request(call, task, flags, request);
}

sky_status sky_tasks_read(sky_call *call, const json_t *input, json_t **requests, const char **name)
{
    sky_list operands = sky_json_texts(call, json_object_get(input, "operands"));
    struct value *tasks = NULL;
    const struct value *header = NULL;
    SKY_TRY(read_entry_point(call, &operands, &tasks, &header));
    const struct value *execution = value_get(header, "execution");
    if (execution != NULL && !sky_equal_nocase(execution->text, "serial")) {
        return value_fail(call, execution,
                          "tasks run one after another here; remove `execution`, or launch each");
    }
    json_t *flags = sky_keep(call, json_copy(json_object_get(input, "flags")));
    *name = sky_get_text(json_object_get(input, "flags"), "name");
    if (tasks->count > 1) {
        json_object_del(flags, "name"); /* it names the whole, and each task keeps its own */
    }
    *requests = sky_pack(call, "[]");
    for (size_t index = 0; index < tasks->count; index++) {
        json_t *request = NULL;
        SKY_TRY(read_request(call, tasks->items[index], flags, &request));
        json_array_append(*requests, request);
    }
    if (*name == NULL && value_get(header, "name") != NULL) {
        *name = value_get(header, "name")->text;
    }
    if (*name == NULL && tasks->count == 1) {
        *name = sky_get_text(json_array_get(*requests, 0), "name");
    }
    return SKY_SUCCESS;
}
