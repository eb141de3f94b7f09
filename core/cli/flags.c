/* Reading a verb's flags and operands from its tables. */
#include "core/cli/cli.h"

#include "core/cli/task-flags.h"
#include "core/cluster/settings.h"

#include <string.h>

static const sky_flag config_flag = {"config", 0, "FILE|KEY=VALUE", "more settings, which win",
                                     true};
static const sky_flag output_flag = {"output", 'o', "FORMAT", "table (the default) or json"};
static const sky_flag yes_flag = {"yes", 'y', NULL, "do not ask"};
static const sky_flag trace_flag = {"trace", 0, NULL, "show each call of a module, and its time"};
static const sky_flag help_flag = {"help", 'h', NULL, "show this help"};

static const sky_flag task_flags[] = {
    {"name", 'n', "NAME", "the job's name"},
    RESOURCE_FLAGS,
    WORK_FLAGS,
    {"ttl", 0, "TIME", "halt the nodes this long after each boot, busy or not, such as 8h"},
    {"via", 0, "MODULE", "the provider to use"},
};

static bool has_flag(const struct flag_set *flags, const char *name)
{
    for (size_t index = 0; index < flags->count; index++) {
        if (sky_equal(flags->rows[index]->name, name)) {
            return true;
        }
    }
    return false;
}

static const sky_flag *flag_of_setting(sky_call *call, const sky_setting *row)
{
    sky_flag *flag = SKY_NEW(call, sky_flag, 1);
    *flag = (sky_flag){
        .name = row->flag,
        .value = row->type == SKY_SETTING_FLAG ? NULL : "VALUE",
        .help = sky_format(call, "sets %s", row->key),
        .repeats = row->type == SKY_SETTING_LIST,
    };
    return flag;
}

sky_status flags_of_verb(sky_call *call, const sky_verb *verb, struct flag_set *flags)
{
    const sky_flag *common[] = {
        verb->uses_settings ? &config_flag : NULL,
        verb->reports ? &output_flag : NULL,
        verb->asks ? &yes_flag : NULL,
        &trace_flag,
        &help_flag,
    };
    struct setting_set settings = {0};
    if (verb->uses_settings) {
        SKY_TRY(settings_declared(call, &settings));
    }
    size_t own = 0;
    while (verb->flags != NULL && verb->flags[own].name != NULL) {
        own++;
    }
    *flags = (struct flag_set){SKY_NEW(
        call, const sky_flag *, own + SKY_COUNT(task_flags) + settings.count + SKY_COUNT(common))};

    for (size_t index = 0; index < own; index++) {
        flags->rows[flags->count++] = &verb->flags[index];
    }
    for (size_t index = 0; verb->takes_task && index < SKY_COUNT(task_flags); index++) {
        if (!has_flag(flags, task_flags[index].name)) {
            flags->rows[flags->count++] = &task_flags[index];
        }
    }
    for (size_t index = 0; index < settings.count; index++) {
        if (settings.rows[index]->flag != NULL) {
            flags->rows[flags->count++] = flag_of_setting(call, settings.rows[index]);
        }
    }
    for (size_t index = 0; index < SKY_COUNT(common); index++) {
        if (common[index] != NULL) {
            flags->rows[flags->count++] = common[index];
        }
    }
    return SKY_SUCCESS;
}

struct parser {
    sky_call *call;
    const sky_verb *verb;
    const struct flag_set *flags;
    const char *const *next;
    json_t *given;
};

/* `spelling` is "--name" or "-n". A long flag is never abbreviated, so that new ones break nothing.
 */
static sky_status find_flag(const struct parser *parser, const char *spelling,
                            const sky_flag **flag)
{
    sky_list names = sky_list_new(parser->call);
    for (size_t index = 0; index < parser->flags->count; index++) {
        *flag = parser->flags->rows[index];
        if (spelling[1] == '-' ? sky_equal(spelling + 2, (*flag)->name)
                               : spelling[1] == (*flag)->letter) {
            return SKY_SUCCESS;
        }
        sky_list_add(&names, sky_format(parser->call, "--%s", (*flag)->name));
    }
    return sky_fail(parser->call, SKY_INVALID, "unknown flag '%s'%s; see `sky-launch %s --help`",
                    spelling, spelling[1] == '-' ? sky_suggest(&names, spelling) : "",
                    parser->verb->name);
}

/* `attached` is a value in the same word, or NULL. */
static sky_status take(struct parser *parser, const sky_flag *flag, const char *attached)
{
    if (flag->value == NULL) {
        json_object_set(parser->given, flag->name, json_true());
        return attached == NULL
                   ? SKY_SUCCESS
                   : sky_fail(parser->call, SKY_INVALID, "--%s takes no value", flag->name);
    }
    if (attached == NULL && (*parser->next == NULL || sky_starts_with(*parser->next, "--"))) {
        return sky_fail(parser->call, SKY_INVALID, "--%s needs a value: --%s %s", flag->name,
                        flag->name, flag->value);
    }
    json_t *value = sky_pack(parser->call, "s", attached != NULL ? attached : *parser->next++);
    if (!flag->repeats) {
        json_object_set(parser->given, flag->name, value);
    } else if (json_array_append(json_object_get(parser->given, flag->name), value) != 0) {
        json_object_set(parser->given, flag->name, sky_pack(parser->call, "[O]", value));
    }
    return SKY_SUCCESS;
}

static sky_status parse_word(struct parser *parser, const char *word)
{
    const sky_flag *flag = NULL;
    if (word[1] == '-') {
        size_t length = strcspn(word, "=");
        SKY_TRY(find_flag(parser, sky_copy_bytes(parser->call, word, length), &flag));
        return take(parser, flag, word[length] == '=' ? word + length + 1 : NULL);
    }
    for (word++; *word != '\0'; word++) {
        SKY_TRY(find_flag(parser, sky_format(parser->call, "-%c", *word), &flag));
        if (flag->value != NULL) {
            return take(parser, flag, word[1] != '\0' ? word + 1 : NULL);
        }
        SKY_TRY(take(parser, flag, NULL));
    }
    return SKY_SUCCESS;
}

static sky_status check_count(sky_call *call, const sky_verb *verb, const sky_list *operands)
{
    const char *usage = sky_trim(call, sky_format(call, "sky-launch %s %s", verb->name,
                                                  verb->operands ? verb->operands : ""));
    if ((int)operands->count < verb->min_operands) {
        return sky_fail(call, SKY_INVALID, "an argument is missing; write `%s`", usage);
    }
    if (verb->max_operands != SKY_ANY_NUMBER && (int)operands->count > verb->max_operands) {
        return sky_fail(call, SKY_INVALID, "unexpected argument '%s'; write `%s`",
                        operands->items[verb->max_operands], usage);
    }
    return SKY_SUCCESS;
}

sky_status flags_parse(sky_call *call, const sky_verb *verb, const struct flag_set *flags,
                       const char *const *words, json_t **input)
{
    struct parser parser = {call, verb, flags, words, sky_pack(call, "{}")};
    sky_list operands = sky_list_new(call);
    bool flags_ended = false;

    while (*parser.next != NULL) {
        const char *word = *parser.next++;
        if (flags_ended || word[0] != '-' || word[1] == '\0') {
            sky_list_add(&operands, word);
            flags_ended |= verb->takes_command && (int)operands.count > verb->min_operands;
        } else if (sky_equal(word, "--")) {
            flags_ended = true;
        } else if (parse_word(&parser, word) != SKY_SUCCESS) {
            bool in_command = operands.count > 0 && verb->operands != NULL &&
                              strstr(verb->operands, "COMMAND") != NULL;
            return sky_fail(call, SKY_INVALID, "%s%s", sky_reason(call),
                            in_command ? "\nPut -- before a command that has flags of its own."
                                       : "");
        }
    }
    *input =
        sky_pack(call, "{s:O, s:O}", "operands", sky_json_array(&operands), "flags", parser.given);
    return sky_get_flag(parser.given, "help") ? SKY_SUCCESS : check_count(call, verb, &operands);
}
