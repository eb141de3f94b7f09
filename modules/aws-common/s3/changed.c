/* Finds the files that differ from their objects, by size and then by ETag. A memo in the cache
 * folder spares reading them again, and knows the ETags that KMS makes up. */
#include "aws-common/client/encode.h"
#include "aws-common/s3/digest.h"
#include "aws-common/s3/object.h"
#include "aws-common/s3/progress.h"

#include <sky/file.h>
#include <sky/output.h>
#include <sky/process.h>

#include <stdlib.h>
#include <string.h>

#define LARGEST_MEMO ((size_t)1 << 30)
/* Within one tick of the kernel's clock, a file can change and keep its times. */
#define SETTLING_SECONDS 0.02

typedef struct entry {
    aws_file *file;
    off_t size;
    const char *stamp; /* changes whenever the file does; NULL if that is not certain */
    const char *etag;  /* of its object, if that has the same size */
} entry;

typedef struct comparison {
    sky_call *call;
    entry *entries; /* by key */
    size_t count;
    json_t *memo; /* {key: "STAMP ETAG"} */
} comparison;

static int by_key(const void *left, const void *right)
{
    return strcmp(((const entry *)left)->file->key, ((const entry *)right)->file->key);
}

static const char *stamp_of(sky_call *call, const struct stat *facts)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age = (double)(now.tv_sec - facts->st_ctim.tv_sec) +
                 (double)(now.tv_nsec - facts->st_ctim.tv_nsec) / 1e9;
    if (age < SETTLING_SECONDS) {
        return NULL;
    }
    return sky_format(call, "%llx:%llx.%lx:%llx.%lx", (unsigned long long)facts->st_ino,
                      (long long)facts->st_mtim.tv_sec, facts->st_mtim.tv_nsec,
                      (long long)facts->st_ctim.tv_sec, facts->st_ctim.tv_nsec);
}

static sky_status note_object(void *context, const aws_object *object)
{
    comparison *self = context;
    entry wanted = {&(aws_file){.key = object->key}};
    entry *found = bsearch(&wanted, self->entries, self->count, sizeof wanted, by_key);
    if (found != NULL && found->size == object->size && object->etag != NULL) {
        found->etag = sky_copy(self->call, object->etag);
    }
    return by_key(&wanted, &self->entries[self->count - 1]) < 0 ? SKY_SUCCESS : SKY_IGNORE;
}

static sky_status is_same(const comparison *self, const entry *each, bool *same)
{
    SKY_SCRATCH(scratch, self->call);
    const char *etag = NULL;
    *same = each->etag != NULL && each->stamp != NULL &&
            sky_equal(sky_get_text(self->memo, each->file->key),
                      sky_format(scratch, "%s %s", each->stamp, each->etag));
    if (*same || each->etag == NULL) {
        return SKY_SUCCESS;
    }
    sky_status status = s3_file_etag(scratch, each->file->path, &etag);
    *same = sky_equal(etag, each->etag);
    return status == SKY_UNSUPPORTED ? SKY_SUCCESS : status;
}

static json_t *read_memo(sky_call *call, const char *path)
{
    SKY_SCRATCH(scratch, call);
    sky_buffer text;
    json_t *memo = NULL;
    bool read = sky_read_file(scratch, path, LARGEST_MEMO, &text) == SKY_SUCCESS &&
                sky_json_parse(call, path, text.data, text.size, &memo) == SKY_SUCCESS;
    return read && json_is_object(memo) ? memo : sky_pack(call, "{}");
}

static void write_memo(const comparison *self, const char *path)
{
    sky_call *call = self->call;
    const char *reason = sky_copy(call, sky_reason(call));
    bool news = false;
    for (const entry *each = self->entries; each < self->entries + self->count; each++) {
        if (each->stamp != NULL && each->file->etag != NULL) {
            const char *line = sky_format(call, "%s %s", each->stamp, each->file->etag);
            news |= !sky_equal(sky_get_text(self->memo, each->file->key), line);
            sky_set_text(self->memo, each->file->key, line);
        }
    }
    const char *text = news ? sky_json_dump(call, self->memo, false) : NULL;
    if (news && sky_write_file(call, path, text, strlen(text), 0600) != SKY_SUCCESS) {
        sky_trace(call, "%s", sky_reason(call));
        sky_set_reason(call, "%s", reason);
    }
}

static sky_status compare(const comparison *self, const aws_transfer *all, aws_transfer *changed,
                          aws_file **originals)
{
    double shown_at = sky_clock();
    for (size_t index = 0; index < self->count; index++) {
        const entry *each = &self->entries[index];
        bool same = false;
        SKY_TRY(is_same(self, each, &same));
        if (same) {
            each->file->etag = each->etag;
        } else {
            originals[changed->count] = each->file;
            changed->files[changed->count++] =
                (aws_file){each->file->path, each->file->key, each->file->headers};
        }
        if (all->what != NULL && s3_progress_is_due(&shown_at)) {
            sky_progress(self->call, "Comparing %s: %zu of %zu files", all->what, index,
                         self->count);
        }
    }
    return SKY_SUCCESS;
}

sky_status aws_upload_changed(sky_call *call, aws_transfer *transfer, const char *prefix)
{
    size_t count = transfer->count;
    if (count == 0) {
        return SKY_SUCCESS;
    }
    const char *place = sky_format(call, "%s/%s", transfer->bucket->name, prefix);
    const char *path =
        sky_cache_path(call, sky_format(call, "uploads/%s.json", aws_short_hash(call, place, 32)));
    comparison self = {call, SKY_NEW(call, entry, count), count, read_memo(call, path)};
    for (size_t index = 0; index < count; index++) {
        struct stat facts;
        SKY_TRY(s3_file_stat(call, &transfer->files[index], &facts));
        self.entries[index] =
            (entry){&transfer->files[index], facts.st_size, stamp_of(call, &facts)};
    }
    qsort(self.entries, count, sizeof *self.entries, by_key);
    SKY_TRY(aws_object_list(call, transfer->bucket, prefix, false, note_object, &self));

    aws_transfer changed = {transfer->bucket, SKY_NEW(call, aws_file, count), 0, transfer->what};
    aws_file **originals = SKY_NEW(call, aws_file *, count);
    sky_status status = compare(&self, transfer, &changed, originals);
    status = status == SKY_SUCCESS ? aws_upload(call, &changed) : status;
    for (size_t index = 0; index < changed.count; index++) {
        originals[index]->moved = changed.files[index].moved;
        originals[index]->etag = changed.files[index].etag;
    }
    transfer->moved = changed.moved;
    transfer->moved_bytes = changed.moved_bytes;
    write_memo(&self, path);
    return status;
}
