/* Copying a task's workdir and file_mounts to the nodes. */
#include "runner.h"

#include <string.h>
#include <sys/stat.h>

#define WORKDIR "sky_workdir"

struct mount {
    const char *source;
    const char *destination; /* absolute, or relative to the node's home */
    const char *origin;
    bool is_folder;
};

/* A file whose destination ends in a slash goes inside it. */
static struct mount make_mount(sky_call *call, const char *source, const char *typed,
                               const char *origin)
{
    struct stat facts;
    bool is_folder = stat(source, &facts) == 0 && S_ISDIR(facts.st_mode);
    const char *path = sky_equal(typed, "~") ? "~/" : typed;
    if (!is_folder && (sky_ends_with(path, "/") || sky_equal(path, "."))) {
        path = sky_format(call, "%s/%s", path, strrchr(source, '/') + 1);
    }
    /* As in SkyPilot, a relative destination starts in the workdir. */
    if (path[0] != '/') {
        path = sky_starts_with(path, "~/") ? sky_format(call, "./%s", path + 2)
                                           : sky_format(call, "./" WORKDIR "/%s", path);
    }
    return (struct mount){source, path, origin, is_folder};
}

/* The list ends with a mount without a source. */
static struct mount *list_mounts(sky_call *call, const json_t *task, const json_t *identity)
{
    json_t *file_mounts = sky_pack(call, "[]");
    json_array_extend(file_mounts, json_object_get(task, "file_mounts"));
    json_array_extend(file_mounts, json_object_get(identity, "file_mounts"));
    struct mount *mounts = SKY_NEW(call, struct mount, json_array_size(file_mounts) + 2);
    size_t count = 0;
    if (sky_get_text(task, "workdir") != NULL) {
        mounts[count++] = make_mount(call, sky_get_text(task, "workdir"), "~/" WORKDIR, "workdir");
    }
    size_t index = 0;
    json_t *entry = NULL;
    json_array_foreach(file_mounts, index, entry) {
        const char *source = sky_get_text(entry, "source");
        const char *destination = sky_get_text(entry, "destination");
        if (sky_starts_with(source, "/") && destination != NULL) {
            mounts[count++] = make_mount(call, source, destination, sky_get_text(entry, "origin"));
        }
    }
    return mounts;
}

static bool leaves_home(sky_call *call, const char *destination)
{
    sky_list parts = sky_split(call, destination, "/");
    return destination[0] == '/' || sky_list_has(&parts, "..");
}

sky_status sync_check(sky_call *call, const json_t *task, const json_t *offer)
{
    const struct mount *mount = list_mounts(call, task, NULL);
    if (mount->source != NULL && !sky_have_program(call, "rsync")) {
        return sky_fail(call, SKY_ERROR, "copying the task's files needs rsync; install it");
    }
    for (; sky_get_flag(offer, "confined") && mount->source != NULL; mount++) {
        if (leaves_home(call, mount->destination)) {
            return sky_fail(
                call, SKY_INVALID,
                "%s: on %s nothing is written outside a node's home, so the destination "
                "must start with ~/ and hold no '..'",
                mount->origin, sky_get_text(offer, "cloud"));
        }
    }
    return SKY_SUCCESS;
}

static sky_status run_one(sky_call *call, const sky_cluster *cluster, const char *const *words,
                          const struct mount *mount)
{
    sky_buffer script = script_new(call);
    script_add(&script, words);
    return sky_nodes_run(call, cluster, "sh -s", script.data,
                         sky_format(call, "make %s", mount->destination));
}

/* rsync reads no ignore file as git does (it lacks '!', and anchors otherwise), so each ignored
 * path is named to it. A backslash is an escape only in a pattern that holds a wildcard. */
static sky_status ignore_filters(sky_call *call, const char *folder, sky_list *filters)
{
    SKY_TRY(sky_list_files(call, folder, NULL, filters));
    for (const char **path = filters->items; *path != NULL; path++) {
        sky_buffer filter = sky_buffer_new(call);
        bool wild = strpbrk(*path, "*?[") != NULL;
        sky_buffer_add(&filter, "- /");
        for (const char *letter = *path; *letter != '\0'; letter++) {
            sky_buffer_add(&filter, wild && strchr("*?[\\", *letter) != NULL ? "\\" : "");
            sky_buffer_add_bytes(&filter, letter, 1);
        }
        *path = filter.data;
    }
    return SKY_SUCCESS;
}

static sky_status copy_folder(sky_call *call, const sky_cluster *cluster, const struct mount *mount)
{
    sky_list filters;
    SKY_TRY(ignore_filters(call, mount->source, &filters));
    SKY_TRY(
        run_one(call, cluster, (const char *[]){"make_folder", mount->destination, NULL}, mount));
    return sky_nodes_copy(call, cluster,
                          &(sky_transfer){mount->source, mount->destination, &filters});
}

/* Outside the home the file's folder may be root's, so it is copied to the home first. */
static sky_status copy_file(sky_call *call, const sky_cluster *cluster, const struct mount *mount)
{
    const char *slash = strrchr(mount->destination, '/');
    const char *parent =
        sky_copy_bytes(call, mount->destination, (size_t)(slash - mount->destination) + 1);
    SKY_TRY(run_one(call, cluster, (const char *[]){"make_folder", parent, NULL}, mount));
    if (mount->destination[0] != '/') {
        return sky_nodes_copy(call, cluster, &(sky_transfer){mount->source, mount->destination});
    }
    const char *staged = sky_format(call, ".sky-launch/file.%s", sky_random_hex(call, 8));
    SKY_TRY(sky_nodes_copy(call, cluster, &(sky_transfer){mount->source, staged}));
    return run_one(call, cluster, (const char *[]){"place_file", staged, mount->destination, NULL},
                   mount);
}

sky_status sync_files(sky_call *call, const sky_cluster *cluster, const json_t *task,
                      bool launching)
{
    for (const struct mount *mount = list_mounts(call, task, launching ? cluster->identity : NULL);
         mount->source != NULL; mount++) {
        sky_progress(call, "Syncing %s", mount->source);
        SKY_TRY(mount->is_folder ? copy_folder(call, cluster, mount)
                                 : copy_file(call, cluster, mount));
    }
    return SKY_SUCCESS;
}
