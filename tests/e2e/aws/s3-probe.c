/* Lets the tests use the S3 library by itself: `s3-probe VERB BUCKET REGION`, with a JSON document
 * on standard input and another on standard output. */
#include "aws-common/s3/object.h"
#include "aws-common/s3/transfer.h"
#include "core/base/call.h"
#include "core/base/interrupt.h"

#include <stdio.h>

/* The input is a list of {path, key, after, headers}; the output, the keys that were moved. */
static sky_status move(sky_call *call, const char *verb, const aws_bucket *bucket,
                       const json_t *input, json_t *output)
{
    size_t count = json_array_size(input);
    aws_transfer transfer = {bucket, SKY_NEW(call, aws_file, count), count};
    for (size_t index = 0; index < count; index++) {
        const json_t *given = json_array_get(input, index);
        sky_list *headers = SKY_NEW(call, sky_list, 1);
        *headers = sky_json_texts(call, json_object_get(given, "headers"));
        transfer.files[index] = (aws_file){sky_get_text(given, "path"), sky_get_text(given, "key"),
                                           headers, (size_t)sky_get_number(given, "after", 0)};
    }
    if (sky_equal(verb, "sync")) {
        SKY_TRY(aws_upload_changed(call, &transfer, ""));
    } else {
        SKY_TRY((sky_equal(verb, "upload") ? aws_upload : aws_download)(call, &transfer));
    }
    for (const aws_file *file = transfer.files; file < transfer.files + count; file++) {
        if (file->moved) {
            json_array_append_new(output, json_string(file->key));
        }
    }
    return SKY_SUCCESS;
}

static sky_status note_key(void *output, const aws_object *object)
{
    json_array_append_new(output, json_string(object->key));
    return SKY_SUCCESS;
}

static sky_status answer(sky_call *call, const char *verb, aws_bucket *bucket, json_t *input,
                         json_t *output)
{
    if (sky_equal(verb, "create")) {
        return aws_bucket_create(call, bucket, input);
    }
    aws_bucket_state state = AWS_BUCKET_MISSING;
    SKY_TRY(aws_bucket_find(call, bucket, &state));
    if (sky_equal(verb, "delete")) {
        return aws_bucket_delete(call, bucket);
    }
    if (sky_equal(verb, "list")) {
        return aws_object_list(call, bucket, sky_get_text(input, "prefix"),
                               sky_get_flag(input, "shallow"), note_key, output);
    }
    if (sky_equal(verb, "get")) {
        sky_buffer content;
        SKY_TRY(aws_object_get(call, bucket, sky_get_text(input, "key"),
                               sky_get_text(input, "range"), &content));
        json_array_append_new(output, json_string(content.data));
        return SKY_SUCCESS;
    }
    return move(call, verb, bucket, input, output);
}

int main(int count, char **arguments)
{
    sky_call *call = call_begin();
    json_t *input = sky_keep(call, json_loadf(stdin, 0, NULL));
    json_t *output = sky_pack(call, "[]");
    aws_bucket bucket = {arguments[count - 2], arguments[count - 1]};

    interrupt_catch();
    sky_status status = answer(call, arguments[1], &bucket, input, output);
    puts(status == SKY_SUCCESS ? sky_json_dump(call, output, false) : sky_reason(call));
    sky_scratch_end(&call);
    return status != SKY_SUCCESS;
}
