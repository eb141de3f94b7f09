/* Walking a tree under .skyignore or .gitignore files, which are read as git reads them. */
#include "core/base/file.h"

#include <sky/process.h>

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#define MOST_BYTES (1024UL * 1024)

struct rule {
    const struct rule *earlier;
    size_t base; /* how many folders down its file is */
    const char *const *parts;
    bool negated;
    bool folders_only;
};

struct walk {
    const char *root;
    const char *file_name; /* of the ignore files */
    struct stat state;     /* our state folder, which holds the user's key and the local nodes */
    sky_list *files;
    sky_list *ignored;
};

static void trim_end(char *line)
{
    size_t length = strlen(line);
    while (length > 0 && line[length - 1] == ' ' && (length == 1 || line[length - 2] != '\\')) {
        line[--length] = '\0';
    }
}

static const struct rule *add_rule(sky_call *call, const struct rule *earlier, size_t base,
                                   char *line)
{
    trim_end(line);
    bool negated = line[0] == '!';
    sky_list parts = sky_split(call, line + negated, "/");
    if (line[0] == '#' || parts.count == 0) {
        return earlier;
    }
    /* A pattern with no slash but at its end matches at any depth. */
    sky_list anchored = sky_list_new(call);
    if (parts.count == 1 && line[negated] != '/') {
        sky_list_add(&anchored, "**");
    }
    sky_list_add_all(&anchored, parts.items);
    struct rule *rule = SKY_NEW(call, struct rule, 1);
    *rule = (struct rule){earlier, base, anchored.items, negated, sky_ends_with(line, "/")};
    return rule;
}

static sky_status read_rules(sky_call *call, const char *path, size_t base,
                             const struct rule **rules)
{
    sky_buffer content;
    sky_status status = sky_read_file(call, path, MOST_BYTES, &content);
    if (status != SKY_SUCCESS) {
        return status == SKY_IGNORE ? SKY_SUCCESS : status;
    }
    const char *text = content.data + (sky_starts_with(content.data, "\xEF\xBB\xBF") ? 3 : 0);
    sky_list lines = sky_split(call, text, "\r\n");
    for (size_t index = 0; index < lines.count; index++) {
        *rules = add_rule(call, *rules, base, sky_copy(call, lines.items[index]));
    }
    return SKY_SUCCESS;
}

static bool matches(const char *const *pattern, const char *const *path)
{
    if (*pattern == NULL || *path == NULL) {
        return *pattern == *path;
    }
    if (sky_equal(*pattern, "**")) {
        return pattern[1] == NULL || matches(pattern + 1, path) || matches(pattern, path + 1);
    }
    return fnmatch(*pattern, *path, 0) == 0 && matches(pattern + 1, path + 1);
}

static bool is_ignored(const struct rule *rule, const sky_list *path, bool is_folder)
{
    for (; rule != NULL; rule = rule->earlier) {
        if ((is_folder || !rule->folders_only) && matches(rule->parts, path->items + rule->base)) {
            return !rule->negated;
        }
    }
    return false;
}

static bool is_entry(const char *name)
{
    return !sky_equal(name, ".") && !sky_equal(name, "..");
}

static void add_path(sky_list *paths, const sky_list *parts)
{
    if (paths != NULL) {
        sky_list_add(paths, sky_copy(paths->call, sky_join(parts, "/")));
    }
}

static sky_status walk_folder(sky_call *call, const struct walk *walk, const sky_list *path,
                              const struct rule *rules)
{
    SKY_SCRATCH(scratch, call);
    SKY_TRY(sky_check_interrupt(call));
    const char *folder = sky_format(scratch, "%s/%s", walk->root, sky_join(path, "/"));
    sky_list names;
    SKY_TRY(list_folder(scratch, folder, "", is_entry, &names));
    if (sky_list_has(&names, walk->file_name)) {
        SKY_TRY(read_rules(scratch, sky_format(scratch, "%s/%s", folder, walk->file_name),
                           path->count, &rules));
    }
    for (const char **name = names.items; *name != NULL; name++) {
        sky_list inner = sky_list_new(scratch);
        sky_list_add_all(&inner, path->items);
        sky_list_add(&inner, *name);
        struct stat facts;
        bool is_folder = lstat(sky_format(scratch, "%s/%s", folder, *name), &facts) == 0 &&
                         S_ISDIR(facts.st_mode);
        bool is_state =
            is_folder && facts.st_ino == walk->state.st_ino && facts.st_dev == walk->state.st_dev;

        if (sky_equal(*name, ".git")) {
            continue;
        }
        if (is_state || is_ignored(rules, &inner, is_folder)) {
            add_path(walk->ignored, &inner);
        } else if (is_folder) {
            SKY_TRY(walk_folder(scratch, walk, &inner, rules));
        } else {
            add_path(walk->files, &inner);
        }
    }
    return SKY_SUCCESS;
}

sky_status sky_list_files(sky_call *call, const char *folder, sky_list *files, sky_list *ignored)
{
    if (files != NULL) {
        *files = sky_list_new(call);
    }
    if (ignored != NULL) {
        *ignored = sky_list_new(call);
    }
    struct stat facts;
    bool own = stat(sky_format(call, "%s/.skyignore", folder), &facts) == 0;
    struct walk walk = {.root = folder,
                        .file_name = own ? ".skyignore" : ".gitignore",
                        .files = files,
                        .ignored = ignored};
    if (stat(sky_state_path(call, ""), &facts) == 0) {
        walk.state = facts;
    }
    const struct rule *rules = NULL;
    if (!own) {
        SKY_TRY(read_rules(call, sky_format(call, "%s/.git/info/exclude", folder), 0, &rules));
    }
    sky_list top = sky_list_new(call);
    return walk_folder(call, &walk, &top, rules);
}
