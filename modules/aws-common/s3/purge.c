/* Empties and deletes buckets. */
#include "aws-common/client/errors.h"
#include "aws-common/s3/pages.h"
#include "aws-common/s3/progress.h"

#include <sky/output.h>
#include <sky/process.h>

#define MOST_PASSES 8
#define PASSING_ERRORS "InternalError SlowDown ServiceUnavailable OperationAborted"

struct purge {
    const aws_bucket *bucket;
    size_t found;
    double shown_at;
};

static bool is_version(const aws_xml *item)
{
    return sky_equal(item->name, "Version") || sky_equal(item->name, "DeleteMarker");
}

static bool fits_in_xml(const char *key)
{
    const unsigned char *byte = (const unsigned char *)key;
    while (*byte >= ' ') {
        byte++;
    }
    return *byte == '\0' && sky_is_utf8(key);
}

static sky_status delete_batch(sky_call *call, const aws_bucket *bucket, json_t *objects)
{
    aws_request *request =
        aws_bucket_request(call, bucket, "DeleteObjects", "POST", NULL, "delete");
    request->rest->checksummed = true;
    request->parameters = sky_pack(call, "{s:{s:O, s:b}}", "Delete", "Object", objects, "Quiet", 1);
    SKY_TRY(aws_send_accepting(request, "NoSuchBucket"));
    for (aws_xml *item = aws_xml_find(request->reply.xml, "Error"); item;
         item = aws_xml_next(item)) {
        const char *code = aws_xml_text(item, "Code");
        if (!aws_code_among(code, PASSING_ERRORS)) {
            return sky_fail(call, sky_equal(code, "AccessDenied") ? SKY_DENIED : SKY_ERROR,
                            "cannot delete s3://%s/%s: %s (%s)", bucket->name,
                            s3_listed_key(call, NULL, item, "Key"),
                            s3_listed_key(call, NULL, item, "Message"),
                            s3_listed_key(call, NULL, item, "Code"));
        }
    }
    return SKY_SUCCESS;
}

static sky_status delete_versions(sky_call *call, const aws_xml *page, void *context)
{
    struct purge *purge = context;
    json_t *objects = sky_pack(call, "[]");
    for (const aws_xml *item = page->children; item != NULL; item = item->next) {
        if (!is_version(item)) {
            continue;
        }
        const char *key = s3_listed_key(call, page, item, "Key");
        const char *version = aws_xml_text(item, "VersionId");
        version = version != NULL ? version : "null";
        purge->found++;
        if (fits_in_xml(key)) {
            json_array_append(objects,
                              sky_pack(call, "{s:s, s:s}", "Key", key, "VersionId", version));
            continue;
        }
        aws_request *request =
            aws_bucket_request(call, purge->bucket, "DeleteObject", "DELETE", key, NULL);
        SKY_LIST_ADD(&request->rest->query, "versionId", version);
        SKY_TRY(aws_send(request));
    }
    if (s3_progress_is_due(&purge->shown_at)) {
        sky_progress(call, "Emptying %s: %zu objects", purge->bucket->name, purge->found);
    }
    return json_array_size(objects) > 0 ? delete_batch(call, purge->bucket, objects) : SKY_SUCCESS;
}

static sky_status abort_uploads(sky_call *call, const aws_xml *page, void *context)
{
    const struct purge *purge = context;
    for (aws_xml *item = aws_xml_find(page, "Upload"); item != NULL; item = aws_xml_next(item)) {
        aws_request *request =
            aws_bucket_request(call, purge->bucket, "AbortMultipartUpload", "DELETE",
                               s3_listed_key(call, page, item, "Key"), NULL);
        SKY_LIST_ADD(&request->rest->query, "uploadId",
                     s3_listed_key(call, NULL, item, "UploadId"));
        SKY_TRY(aws_send_accepting(request, "NoSuchUpload"));
    }
    return SKY_SUCCESS;
}

static sky_status notice_version(sky_call *call, const aws_xml *page, void *context)
{
    (void)call;
    bool *empty = context;
    *empty = aws_xml_find(page, "Version") == NULL && aws_xml_find(page, "DeleteMarker") == NULL;
    return *empty ? SKY_SUCCESS : SKY_IGNORE;
}

sky_status aws_bucket_is_empty(sky_call *call, const aws_bucket *bucket, bool *empty)
{
    *empty = true;
    sky_status status = s3_list(call, bucket, S3_VERSIONS, "", notice_version, empty);
    return status == SKY_IGNORE ? SKY_SUCCESS : status;
}

static sky_status still_written(sky_call *call, const aws_bucket *bucket)
{
    return sky_fail(call, SKY_ERROR,
                    "the bucket %s fills again as it is emptied: stop what writes to it",
                    bucket->name);
}

/* Only a pass that finds nothing shows that all is gone. */
sky_status aws_bucket_purge(sky_call *call, const aws_bucket *bucket, const char *prefix)
{
    struct purge purge = {.bucket = bucket, .shown_at = sky_clock()};
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        size_t before = purge.found;
        sky_status status = s3_list(call, bucket, S3_UPLOADS, prefix, abort_uploads, &purge);
        if (status == SKY_SUCCESS) {
            status = s3_list(call, bucket, S3_VERSIONS, prefix, delete_versions, &purge);
        }
        if (status != SKY_SUCCESS || purge.found == before) {
            return status == SKY_IGNORE ? SKY_SUCCESS : status;
        }
    }
    return still_written(call, bucket);
}

sky_status aws_bucket_delete(sky_call *call, const aws_bucket *bucket)
{
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        SKY_TRY(sky_sleep(call, 0.25 * pass));
        SKY_TRY(aws_bucket_purge(call, bucket, ""));
        aws_request *request =
            aws_bucket_request(call, bucket, "DeleteBucket", "DELETE", NULL, NULL);
        SKY_TRY(aws_send_accepting(request, "NoSuchBucket BucketNotEmpty"));
        if (!aws_failed_with(request, "BucketNotEmpty")) {
            return SKY_SUCCESS;
        }
    }
    return still_written(call, bucket);
}
