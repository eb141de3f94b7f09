/* Lists, reads, writes and deletes single objects. */
#include "aws-common/s3/object.h"

#include "aws-common/client/clock.h"
#include "aws-common/client/encode.h"
#include "aws-common/s3/pages.h"

struct visitor {
    aws_object_visit *visit;
    void *context;
};

static sky_status visit_page(sky_call *call, const aws_xml *page, void *context)
{
    const struct visitor *visitor = context;
    for (aws_xml *item = aws_xml_find(page, "Contents"); item != NULL; item = aws_xml_next(item)) {
        aws_object object = {s3_listed_key(call, page, item, "Key"),
                             aws_xml_integer(item, "Size", 0), aws_xml_text(item, "ETag")};
        aws_time_parse(aws_xml_text(item, "LastModified"), &object.modified);
        SKY_TRY(visitor->visit(visitor->context, &object));
    }
    for (aws_xml *item = aws_xml_find(page, "CommonPrefixes"); item; item = aws_xml_next(item)) {
        aws_object folder = {s3_listed_key(call, page, item, "Prefix")};
        SKY_TRY(visitor->visit(visitor->context, &folder));
    }
    return SKY_SUCCESS;
}

sky_status aws_object_list(sky_call *call, const aws_bucket *bucket, const char *prefix,
                           bool shallow, aws_object_visit *visit, void *context)
{
    sky_status status = s3_list(call, bucket, shallow ? S3_FOLDER : S3_OBJECTS, prefix, visit_page,
                                &(struct visitor){visit, context});
    return status == SKY_IGNORE ? SKY_ERROR : status;
}

sky_status aws_object_get(sky_call *call, const aws_bucket *bucket, const char *key,
                          const char *range, sky_buffer *content)
{
    SKY_SCRATCH(scratch, call);
    aws_request *request = aws_bucket_request(scratch, bucket, "GetObject", "GET", key, NULL);
    request->rest->raw = true;
    if (range != NULL) {
        sky_list_add(&request->rest->headers, sky_format(scratch, "Range: %s", range));
    }
    *content = sky_buffer_new(call);
    SKY_TRY(aws_send_accepting(request, "NoSuchKey InvalidRange"));
    if (aws_failed_with(request, "NoSuchKey")) {
        return sky_fail(call, SKY_IGNORE, "there is no s3://%s/%s", bucket->name, key);
    }
    if (request->status == SKY_SUCCESS) {
        sky_buffer_add_bytes(content, request->reply.body, request->reply.body_size);
    }
    return SKY_SUCCESS;
}

sky_status aws_object_put(sky_call *call, const aws_bucket *bucket, const char *key,
                          const void *bytes, size_t size)
{
    SKY_SCRATCH(scratch, call);
    aws_request *request = aws_bucket_request(scratch, bucket, "PutObject", "PUT", key, NULL);
    request->rest->body = bytes;
    request->rest->body_size = size;
    request->rest->checksummed = true;
    return aws_send(request);
}

sky_status aws_object_delete(sky_call *call, const aws_bucket *bucket, const char *key)
{
    SKY_SCRATCH(scratch, call);
    return aws_send(aws_bucket_request(scratch, bucket, "DeleteObject", "DELETE", key, NULL));
}

const char *aws_object_url(sky_call *call, const aws_bucket *bucket, const char *key)
{
    return sky_format(call, "https://s3.%s.%s/%s/%s", bucket->region,
                      aws_partition_of(bucket->region)->domain, bucket->name,
                      aws_percent_encode(call, key, "/"));
}
