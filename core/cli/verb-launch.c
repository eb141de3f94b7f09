/* `launch`: from the command line to a request. */
#include "core/cli/cli.h"

#include "core/cli/task-flags.h"
#include "core/cluster/launch.h"
#include "core/cluster/settings.h"
#include "core/cluster/task.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

static const sky_flag launch_flags[] = {
    {"cluster", 'c', "NAME", "the cluster to make or reuse; by default a new name"},
    {"name", 'n', "NAME", "the job's name"},
    RESOURCE_FLAGS,
    {"workdir", 0, "FOLDER", "what to sync to ~/sky_workdir"},
    {"env", 0, "NAME[=VALUE]", "a variable; without a value, yours", true},
    {"env-file", 0, "FILE", "variables, as NAME=VALUE lines"},
    {"secret", 0, "NAME[=VALUE]", "a variable that is never shown or recorded", true},
    {"detach-run", 'd', NULL, "return once the job is submitted"},
    {"no-setup", 0, NULL, "skip the task's setup"},
    {"fast", 0, NULL, "skip it if the cluster is up already"},
    {"ttl", 0, "TIME", "halt the nodes this long after each boot, busy or not, such as 8h"},
    {"idle-minutes-to-autostop", 'i', "MINUTES", "refused unless a module supports autostop"},
    {"down", 0, NULL, "likewise"},
    {"retry-until-up", 'r', NULL, "keep trying while no offer can be had"},
    {"via", 0, "MODULE", "the provider to use"},
    {"dryrun", 0, NULL, "show what would be launched, without the network"},
    {0},
};

static bool looks_like_task_file(sky_call *call, const char *word)
{
    const char *lower = sky_lower(call, word);
    return strchr(word, ' ') == NULL &&
           (sky_ends_with(lower, ".yaml") || sky_ends_with(lower, ".yml") ||
            sky_ends_with(lower, ".json"));
}

/* One operand is a task file or a shell command line; several are the words of a command. */
static sky_status read_entry_point(sky_call *call, const sky_list *operands, struct value **task)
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
        struct value *tasks = NULL;
        SKY_TRY(task_read_file(call, first, &tasks));
        if (tasks->count > 1) {
            return value_fail(
                call, tasks->items[1],
                "a second task starts here, and `launch` runs one; put each in a file "
                "of its own");
        }
        *task = tasks->items[0];
        return SKY_SUCCESS;
    }
    *task = value_new(call, VALUE_MAP, "the command line");
    sky_list words = sky_list_new(call);
    for (size_t index = 0; index < operands->count; index++) {
        const char *word = operands->items[index];
        sky_list_add(&words, operands->count > 1 ? sky_shell_quote(call, word) : word);
    }
    if (words.count > 0) {
        value_add(call, *task, value_new_text(call, "run", (*task)->origin),
                  value_new_text(call, sky_join(&words, " "), (*task)->origin));
    }
    return SKY_SUCCESS;
}

static const char *invent_name(sky_call *call)
{
    sky_buffer name = sky_buffer_new(call);
    name.limit = 24;
    sky_buffer_format(&name, "sky-%s-", sky_random_hex(call, 4));
    for (const char *letter = sky_login_name(call); *letter != '\0'; letter++) {
        sky_buffer_add_bytes(&name, letter, isalnum((unsigned char)*letter) ? 1 : 0);
    }
    return sky_copy_bytes(call, name.data, name.size - sky_ends_with(name.data, "-"));
}

static sky_status read_limits(sky_call *call, const json_t *flags, json_t *request)
{
    static const char *const idle_flags[] = {"idle-minutes-to-autostop", "down"};
    for (size_t index = 0; index < SKY_COUNT(idle_flags); index++) {
        if (json_object_get(flags, idle_flags[index]) != NULL) {
            json_array_append(json_object_get(request, "needs"),
                              sky_pack(call, "{s:s, s:s, s:s+}", "feature", "autostop", "what",
                                       "autostop", "origin", "--", idle_flags[index]));
        }
    }
    const char *ttl = sky_get_text(flags, "ttl");
    double seconds = 0;
    if (ttl == NULL) {
        return SKY_SUCCESS;
    }
    if (!sky_parse_duration(ttl, &seconds)) {
        return sky_fail(call, SKY_INVALID,
                        "--ttl cannot be '%s'; write a time with its unit, such as 30m or 8h", ttl);
    }
    json_object_set_new(request, "ttl", json_integer((json_int_t)seconds));
    return SKY_SUCCESS;
}

static sky_status run_launch(sky_call *call, json_t *input, json_t *output)
{
    (void)output;
    const json_t *flags = json_object_get(input, "flags");
    sky_list operands = sky_json_texts(call, json_object_get(input, "operands"));
    const char *name = sky_get_text(flags, "cluster");
    name = name != NULL ? name : invent_name(call);
    if (cluster_check_name(call, name) != SKY_SUCCESS) {
        return sky_fail(call, SKY_INVALID, "--cluster: %s", sky_reason(call));
    }
    json_t *request =
        sky_pack(call, "{s:s, s:s*, s:{s:b, s:b, s:b}}", "cluster", name, "via",
                 sky_get_text(flags, "via"), "options", "detach", sky_get_flag(flags, "detach-run"),
                 "no_setup", sky_get_flag(flags, "no-setup"), "fast", sky_get_flag(flags, "fast"));
    struct value *task = NULL;
    json_t *settings = NULL;
    SKY_TRY(read_entry_point(call, &operands, &task));
    SKY_TRY(task_read_shape(call, task, flags, request));
    SKY_TRY(task_read_work(call, task, flags, request));
    SKY_TRY(read_limits(call, flags, request));
    SKY_TRY(settings_read(call, value_get(task, "config"), flags, &settings));
    json_object_set(request, "settings", settings);

    return launch(call, request,
                  (struct launch_options){.dry_run = sky_get_flag(flags, "dryrun"),
                                          .retry_until_up = sky_get_flag(flags, "retry-until-up")});
}

const sky_verb launch_verb = {
    .name = "launch",
    .operands = "[TASK.yaml | COMMAND...]",
    .max_operands = SKY_ANY_NUMBER,
    .summary = "get a cluster, or reuse one, and run a task on it",
    .example = "-c dev --gpus T4:1 --num-nodes 2 task.yaml",
    .flags = launch_flags,
    .asks = true,
    .uses_settings = true,
    .run = run_launch,
};
