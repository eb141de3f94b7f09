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

/* As in SkyPilot, a relative destination starts in the workdir. */
static const char *resolve(sky_call *call, const char *typed)
{
    if (sky_equal(typed, "~") || sky_starts_with(typed, "~/")) {
        return sky_format(call, "./%s", typed + 1 + (typed[1] == '/'));
    }
    return typed[0] == '/' ? typed : sky_format(call, "./" WORKDIR "/%s", typed);
}

/* A file whose destination ends in a slash goes inside it. */
static struct mount make_mount(sky_call *call, const char *source, const char *typed,
                               const char *origin)
{
    struct stat facts;
    bool is_folder = stat(source, &facts) == 0 && S_ISDIR(facts.st_mode);
    const char *path = resolve(call, typed);
    if (!is_folder && (sky_ends_with(path, "/") || sky_equal(typed, "."))) {
        path = sky_format(call, "%s/%s", path, strrchr(source, '/') + 1);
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

static sky_status copy_mount(sky_call *call, const sky_cluster *cluster, const struct mount *mount)
{
    sky_progress(call, "Syncing %s", mount->source);
    return mount->is_folder ? copy_folder(call, cluster, mount) : copy_file(call, cluster, mount);
}

/* What a container will not see where it is waits for it in a folder of ours. */
static sky_status sync_for_container(sky_call *call, const sky_cluster *cluster, const json_t *task,
                                     const json_t *identity)
{
    sky_list copies = sky_list_new(call);
    for (struct mount *mount = list_mounts(call, task, identity); mount->source != NULL; mount++) {
        const char *staging = container_staging(call, mount->destination);
        if (staging != NULL) {
            sky_list_add(&copies, mount->destination);
            mount->destination = staging;
        }
        SKY_TRY(copy_mount(call, cluster, mount));
    }
    sky_list buckets = sky_list_new(call);
    const json_t *storage = json_object_get(task, "storage");
    for (size_t index = 0; index < json_array_size(storage); index++) {
        sky_list_add(&buckets,
                     resolve(call, sky_get_text(json_array_get(storage, index), "destination")));
    }
    return container_describe(call, cluster, task, &copies, &buckets);
}

bool sync_is_wanted(sky_call *call, const sky_cluster *cluster, const json_t *task)
{
    return container_image(cluster) != NULL || json_object_get(task, "git") != NULL ||
           list_mounts(call, task, cluster->identity)->source != NULL;
}

sky_status sync_files(sky_call *call, const sky_cluster *cluster, const json_t *task,
                      bool launching)
{
    const json_t *identity = launching ? cluster->identity : NULL;
    bool contained = container_image(cluster) != NULL;
    if (contained &&
        (json_object_get(task, "workdir") || json_object_get(task, "git") || launching)) {
        SKY_TRY(container_reclaim(call, cluster));
    }
    SKY_TRY(git_sync(call, cluster, task));
    if (contained && launching) {
        SKY_TRY(sync_for_container(call, cluster, task, identity));
        task = NULL; /* the node's own mounts need the identity's files too */
    }
    for (const struct mount *mount = list_mounts(call, task, identity); mount->source != NULL;
         mount++) {
        SKY_TRY(copy_mount(call, cluster, mount));
    }
    return SKY_SUCCESS;
}
