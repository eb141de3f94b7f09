/* Opens and hashes the files of an upload. */
#include "aws-common/s3/digest.h"

#include "aws-common/client/encode.h"

#include <sky/file.h>
#include <sky/process.h>

#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <string.h>
#include <unistd.h>

#define MOST_PARTS 10000
#define LONGEST_KEY 1024
#define BLOCK (64 << 10)

typedef struct digest {
    unsigned char bytes[EVP_MAX_MD_SIZE];
    unsigned size;
} digest;

off_t s3_part_size(off_t file_size)
{
    off_t size = S3_PART_SIZE;
    while (size * MOST_PARTS < file_size) {
        size *= 2;
    }
    return size;
}

static sky_status unreadable(sky_call *call, const char *path, const char *cause)
{
    return sky_fail(call, SKY_INVALID, "cannot upload %s: %s", path, cause);
}

sky_status s3_file_stat(sky_call *call, const aws_file *file, struct stat *facts)
{
    if (stat(file->path, facts) != 0) {
        return unreadable(call, file->path, strerror(errno));
    }
    if (!S_ISREG(facts->st_mode)) {
        return unreadable(call, file->path, "it is not a regular file");
    }
    if (!sky_is_utf8(file->key) || strlen(file->key) > LONGEST_KEY) {
        return unreadable(call, file->path, "S3 takes only names of UTF-8, of up to 1024 bytes");
    }
    return SKY_SUCCESS;
}

static void close_span(void *span)
{
    sky_close(&((aws_span *)span)->descriptor);
}

sky_status s3_file_open(sky_call *call, const char *path, aws_span **whole)
{
    struct stat facts;
    aws_span *span = *whole = SKY_NEW(call, aws_span, 1);
    sky_defer(call, close_span, span);
    span->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (span->descriptor < 0 || fstat(span->descriptor, &facts) != 0) {
        return unreadable(call, path, strerror(errno));
    }
    span->size = facts.st_size;
    return SKY_SUCCESS;
}

static void free_hash(EVP_MD_CTX **state)
{
    EVP_MD_CTX_free(*state);
}

static sky_status hash(sky_call *call, const char *path, aws_span span, const EVP_MD *kind,
                       digest *result)
{
    EVP_MD_CTX *state __attribute__((cleanup(free_hash))) = EVP_MD_CTX_new();
    unsigned char block[BLOCK];
    if (state == NULL || !EVP_DigestInit_ex(state, kind, NULL)) {
        return sky_fail(call, SKY_UNSUPPORTED, "this OpenSSL has no %s", EVP_MD_name(kind));
    }
    for (off_t done = 0; done < span.size;) {
        size_t wanted = span.size - done < BLOCK ? (size_t)(span.size - done) : BLOCK;
        ssize_t size = pread(span.descriptor, block, wanted, span.offset + done);
        if (size <= 0) {
            return unreadable(call, path, size < 0 ? strerror(errno) : "it shrank meanwhile");
        }
        EVP_DigestUpdate(state, block, (size_t)size);
        done += size;
    }
    EVP_DigestFinal_ex(state, result->bytes, &result->size);
    return sky_check_interrupt(call);
}

sky_status s3_file_attach(aws_request *request, const char *path, aws_span span)
{
    sky_call *call = request->client->call;
    aws_span *kept = SKY_NEW(call, aws_span, 1);
    digest sum = {0};
    SKY_TRY(hash(call, path, span, EVP_sha256(), &sum));
    *kept = span;
    request->rest->source = kept;
    request->rest->source_hash = aws_hex(call, sum.bytes, sum.size);
    aws_add_checksum(&request->rest->headers, aws_base64(call, sum.bytes, sum.size));
    return SKY_SUCCESS;
}

sky_status s3_file_etag(sky_call *call, const char *path, const char **etag)
{
    SKY_SCRATCH(scratch, call);
    aws_span *whole = NULL;
    SKY_TRY(s3_file_open(scratch, path, &whole));

    sky_buffer sums = sky_buffer_new(scratch);
    off_t part_size = s3_part_size(whole->size);
    size_t count = 0;
    digest sum = {0};
    for (off_t offset = 0; count == 0 || offset < whole->size; offset += part_size, count++) {
        off_t left = whole->size - offset;
        aws_span part = {whole->descriptor, offset, left < part_size ? left : part_size};
        SKY_TRY(hash(call, path, part, EVP_md5(), &sum));
        sky_buffer_add_bytes(&sums, sum.bytes, sum.size);
    }
    if (count > 1) {
        EVP_Digest(sums.data, sums.size, sum.bytes, &sum.size, EVP_md5(), NULL);
    }
    *etag = sky_format(call, "\"%s%s\"", aws_hex(scratch, sum.bytes, sum.size),
                       count > 1 ? sky_format(scratch, "-%zu", count) : "");
    return SKY_SUCCESS;
}
