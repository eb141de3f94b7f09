/* Copies a task's local files into its job's folder. */
#include "managed-jobs/snapshot.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER "files"
#define MOST_GIB 1
#define BLOCK (256UL * 1024)

struct tree {
    const char *source;
    const char *target;
    json_t *ignored;   /* a set of relative paths */
    struct stat state; /* of our own folder, which may lie inside the source */
    off_t room;        /* below 0 once the tree has proved too large */
};

static sky_status fail_to_copy(sky_call *call, const char *source, const char *target)
{
    return sky_fail(call, SKY_ERROR, "cannot copy %s to %s: %s", source, target, strerror(errno));
}

sky_status copy_file(sky_call *call, const char *source, const char *target)
{
    struct stat facts;
    SKY_AUTO_CLOSE int from = open(source, O_RDONLY | O_CLOEXEC);
    if (from < 0 || fstat(from, &facts) != 0) {
        return fail_to_copy(call, source, target);
    }
    SKY_AUTO_CLOSE int to = open(target, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (to < 0) {
        return fail_to_copy(call, source, target);
    }
    /* The kernel shares the blocks where it can, and gives up between file systems. */
    while (copy_file_range(from, NULL, to, NULL, 256 * BLOCK, 0) > 0) {
        SKY_TRY(sky_check_interrupt(call));
    }
    static char block[BLOCK];
    for (ssize_t size; (size = read(from, block, sizeof block)) != 0;) {
        SKY_TRY(sky_check_interrupt(call));
        errno = size < 0 ? errno : ENOSPC; /* which a short write does not set */
        if (size < 0 || write(to, block, (size_t)size) != size) {
            return fail_to_copy(call, source, target);
        }
    }
    const struct timespec times[] = {facts.st_atim, facts.st_mtim};
    return fchmod(to, facts.st_mode & 0777) == 0 && futimens(to, times) == 0
               ? SKY_SUCCESS
               : fail_to_copy(call, source, target);
}

static sky_status copy_link(sky_call *call, const char *source, const char *target)
{
    char *text = SKY_NEW(call, char, PATH_MAX + 1);
    return readlink(source, text, PATH_MAX) >= 0 && symlink(text, target) == 0
               ? SKY_SUCCESS
               : fail_to_copy(call, source, target);
}

static sky_status list_folder(sky_call *call, const char *path, const char *relative,
                              sky_list *pending)
{
    DIR *folder = opendir(path);
    if (folder == NULL) {
        return sky_fail(call, SKY_ERROR, "cannot read %s: %s", path, strerror(errno));
    }
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        if (!sky_equal(entry->d_name, ".") && !sky_equal(entry->d_name, "..")) {
            sky_list_add(pending, sky_format(pending->call, "%s/%s", relative, entry->d_name));
        }
    }
    closedir(folder);
    return SKY_SUCCESS;
}

/* `relative` is "" or starts with a slash. As when syncing, only the source itself is followed if
 * it is a link, and devices and pipes are left out. */
static sky_status copy_entry(sky_call *call, struct tree *tree, const char *relative,
                             sky_list *pending)
{
    const char *source = sky_format(call, "%s%s", tree->source, relative);
    const char *target = sky_format(call, "%s%s", tree->target, relative);
    struct stat facts;
    if ((*relative == '\0' ? stat(source, &facts) : lstat(source, &facts)) != 0) {
        return fail_to_copy(call, source, target);
    }
    if (S_ISLNK(facts.st_mode)) {
        return copy_link(call, source, target);
    }
    if (S_ISREG(facts.st_mode)) {
        tree->room -= facts.st_size;
        return tree->room >= 0 ? copy_file(call, source, target) : SKY_SUCCESS;
    }
    if (!S_ISDIR(facts.st_mode) ||
        (facts.st_dev == tree->state.st_dev && facts.st_ino == tree->state.st_ino)) {
        return SKY_SUCCESS;
    }
    if (mkdir(target, 0700) != 0 || chmod(target, (facts.st_mode & 0777) | 0700) != 0) {
        return fail_to_copy(call, source, target);
    }
    return list_folder(call, source, relative, pending);
}

static sky_status copy_tree(sky_call *call, struct tree *tree)
{
    struct stat facts;
    sky_list ignored = sky_list_new(call);
    if (stat(tree->source, &facts) == 0 && S_ISDIR(facts.st_mode)) {
        SKY_TRY(sky_list_files(call, tree->source, NULL, &ignored));
    }
    tree->ignored = sky_pack(call, "{}");
    for (size_t index = 0; index < ignored.count; index++) {
        json_object_set_nocheck(tree->ignored, sky_format(call, "/%s", ignored.items[index]),
                                json_true());
    }
    sky_list pending = sky_list_new(call);
    sky_list_add(&pending, "");
    for (size_t index = 0; index < pending.count && tree->room >= 0; index++) {
        SKY_SCRATCH(scratch, call);
        if (json_object_get(tree->ignored, pending.items[index]) == NULL) {
            SKY_TRY(copy_entry(scratch, tree, pending.items[index], &pending));
        }
    }
    return SKY_SUCCESS;
}

/* `copies` has what stands for each source so far. A copy keeps its source's last name, which may
 * become its name on the nodes. */
static sky_status substitute(const struct job *job, json_t *holder, const char *key, json_t *copies)
{
    sky_call *call = job->call;
    if (!sky_starts_with(sky_get_text(holder, key), "/")) {
        return SKY_SUCCESS;
    }
    const char *source = sky_copy(call, sky_get_text(holder, key));
    if (json_object_get(copies, source) == NULL) {
        const char *folder =
            job_path(job, sky_format(call, FOLDER "/%zu", json_object_size(copies)));
        const char *name = strrchr(source, '/');
        bool plain = name[strspn(name, "/.")] != '\0';
        struct tree tree = {
            .source = source,
            .target = sky_format(call, "%s%s", folder, plain ? name : "/folder"),
            .room = (off_t)MOST_GIB << 30,
        };
        stat(sky_state_path(call, "."), &tree.state);
        sky_progress(call, "Keeping a copy of %s", source);
        SKY_TRY(sky_make_folder(call, folder));
        SKY_TRY(copy_tree(call, &tree));
        if (tree.room < 0) {
            sky_note(call,
                     "%s is over %d GiB, so the job keeps no copy of it: leave it as it is until "
                     "the job has ended",
                     source, MOST_GIB);
            SKY_TRY(sky_remove_tree(call, folder));
        }
        sky_set_text(copies, source, tree.room < 0 ? source : tree.target);
    }
    json_object_set(holder, key, json_object_get(copies, source));
    return SKY_SUCCESS;
}

sky_status snapshot_take(const struct job *job, json_t *requests)
{
    json_t *copies = sky_pack(job->call, "{}");
    size_t index = 0;
    json_t *request = NULL;
    json_array_foreach(requests, index, request) {
        json_t *task = json_object_get(request, "task");
        SKY_TRY(substitute(job, task, "workdir", copies));
        size_t number = 0;
        json_t *mount = NULL;
        json_array_foreach(json_object_get(task, "file_mounts"), number, mount) {
            SKY_TRY(substitute(job, mount, "source", copies));
        }
    }
    return SKY_SUCCESS;
}

sky_status snapshot_remove(const struct job *job)
{
    return sky_remove_tree(job->call, job_path(job, FOLDER));
}
