/* Signature Version 4, against signatures that botocore made and against AWS's own cases. */
#include "tests/unit/unit.h"

#include "aws-common/client/encode.h"
#include "aws-common/client/sigv4.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

static const aws_credentials lasting = {"AKIAFIXTURE", "fixture/secret"};
static const aws_credentials temporary = {"AKIAFIXTURE", "fixture/secret", "token"};

static aws_signature sign_fixture(sky_call *call, aws_signing signing, bool with_query)
{
    sky_list headers = sky_split(call, "Host: example.test", "\n");
    sky_list query = sky_split(call, with_query ? "z 1 a /" : "", " ");
    signing.region = "eu-west-1";
    signing.time = 1767323045;
    signing.headers = &headers;
    signing.query = &query;
    signing.body = signing.body != NULL ? signing.body : "";
    signing.body_size = strlen(signing.body);
    return aws_sign(call, &signing);
}

static void signs_a_post_with_a_token(sky_call *call)
{
    aws_signing signing = {&temporary, .service = "ec2", .method = "POST", .path = "/",
                           .body = "Action=DescribeVpcs"};
    aws_signature result = sign_fixture(call, signing, false);
    ASSERT_TEXT(sky_join(&result.headers, "\n"),
                "Host: example.test\nX-Amz-Date: 20260102T030405Z\nX-Amz-Security-Token: token\n"
                "Authorization: AWS4-HMAC-SHA256 "
                "Credential=AKIAFIXTURE/20260102/eu-west-1/ec2/aws4_request, "
                "SignedHeaders=host;x-amz-date;x-amz-security-token, "
                "Signature=3e076ca01e1a2dea12aa4c1a81ff95f73f2e6397131306efafdfa3d2ed583eb5");
}

static void leaves_the_path_of_an_object_alone(sky_call *call)
{
    aws_signing signing = {&lasting,
                           .service = "s3",
                           .method = "GET",
                           .path = "/a b/../c//d",
                           .literal_path = true,
                           .hash_header = true};
    aws_signature result = sign_fixture(call, signing, true);
    ASSERT_TEXT(result.signature,
                "0f5b8239dd2761f9bdc27dcd55e422c46b92768f95c2272535938d0b96ae051d");
    ASSERT_TEXT(result.query, "a=%2F&z=1");
}

static void signs_in_the_query(sky_call *call)
{
    aws_signing signing = {&temporary, .service = "sts", .method = "GET", .path = "/",
                           .expires = 60};
    ASSERT_CONTAINS(
        sign_fixture(call, signing, true).query,
        "X-Amz-Signature=a71e3c8e8f0bdd9ce0bc8685a023503e3f53dcb9ae5d3917526df22ad4d985bf");
}

static void encodes(sky_call *call)
{
    ASSERT_TEXT(aws_percent_encode(call, "a+b /~\xC3\xA9", "/"), "a%2Bb%20/~%C3%A9");
    ASSERT_TEXT(aws_base64(call, "", 0), "");
    ASSERT_TEXT(aws_base64(call, "\xFB\xFF\0a", 4), "+/8AYQ==");
    ASSERT_TEXT(aws_short_hash(call, "abc", 8), "ba7816bf");
}

static char *read_part(sky_call *call, const char *folder, const char *form, const char *name)
{
    sky_buffer content = sky_buffer_new(call);
    const char *path = sky_format(call, "%s%s%s", folder, form, name);
    ASSERT_SUCCESS(call, sky_read_file(call, path, 65536, &content));
    return content.data;
}

static const char *percent_decode(sky_call *call, const char *text)
{
    sky_buffer decoded = sky_buffer_new(call);
    for (; *text != '\0'; text += *text == '%' ? 3 : 1) {
        long byte = *text == '%' ? strtol(sky_copy_bytes(call, text + 1, 2), NULL, 16) : *text;
        sky_buffer_format(&decoded, "%c", (int)byte);
    }
    return decoded.data;
}

static void parse_request(sky_call *call, char *text, aws_signing *signing, sky_list *query,
                          sky_list *headers)
{
    char *target = strsep(&text, "\n");
    signing->method = strsep(&target, " ");
    *strrchr(target, ' ') = '\0';
    signing->path = strsep(&target, "?");
    while (target != NULL) {
        char *value = strsep(&target, "&");
        sky_list_add(query, percent_decode(call, strsep(&value, "=")));
        sky_list_add(query, percent_decode(call, value != NULL ? value : ""));
    }
    for (const char *line; (line = strsep(&text, "\n")) != NULL && line[0] != '\0';) {
        if (line[0] == ' ') {
            headers->count--;
            line = sky_format(call, "%s\n%s", headers->items[headers->count], line);
        }
        sky_list_add(headers, line);
    }
    signing->body = text != NULL ? text : "";
    signing->body_size = strlen(signing->body);
}

static void check_case(sky_call *call, const char *folder, const char *form)
{
    const char *text = read_part(call, folder, "", "context.json");
    json_t *context = NULL;
    ASSERT_SUCCESS(call, sky_json_parse(call, folder, text, strlen(text), &context));
    const json_t *given = json_object_get(context, "credentials");
    aws_credentials keys = {sky_get_text(given, "access_key_id"),
                            sky_get_text(given, "secret_access_key"), sky_get_text(given, "token")};
    struct tm moment = {0};
    strptime(sky_get_text(context, "timestamp"), "%Y-%m-%dT%H:%M:%SZ", &moment);

    sky_list query = sky_list_new(call);
    sky_list headers = sky_list_new(call);
    bool in_query = sky_equal(form, "query-");
    aws_signing signing = {
        .credentials = &keys,
        .region = sky_get_text(context, "region"),
        .service = sky_get_text(context, "service"),
        .time = timegm(&moment),
        .query = &query,
        .headers = &headers,
        .literal_path = !sky_get_flag(context, "normalize"),
        .hash_header = sky_get_flag(context, "sign_body"),
        .unsigned_token = sky_get_flag(context, "omit_session_token"),
        .expires = in_query ? (long)sky_get_number(context, "expiration_in_seconds", 0) : 0,
    };
    parse_request(call, read_part(call, folder, "", "request.txt"), &signing, &query, &headers);
    aws_signature result = aws_sign(call, &signing);
    ASSERT_TEXT(result.canonical_request, read_part(call, folder, form, "canonical-request.txt"));
    ASSERT_TEXT(result.signature, read_part(call, folder, form, "signature.txt"));
    if (keys.token != NULL) {
        ASSERT_CONTAINS(in_query ? result.query : sky_join(&result.headers, "\n"),
                        "X-Amz-Security-Token");
    }
}

static void passes_all_of_the_published_cases(sky_call *call)
{
    const char *folder = unit_shared_data(call, "sigv4");
    glob_t cases;
    if (folder == NULL) {
        return;
    }
    CU_ASSERT_FATAL(glob(sky_format(call, "%s/*-*/", folder), 0, NULL, &cases) == 0);
    CU_ASSERT_EQUAL(cases.gl_pathc, 38);
    for (size_t index = 0; index < cases.gl_pathc; index++) {
        check_case(call, cases.gl_pathv[index], "header-");
        check_case(call, cases.gl_pathv[index], "query-");
    }
    globfree(&cases);
}

const unit_test unit_tests[] = {
    UNIT_TEST(signs_a_post_with_a_token),
    UNIT_TEST(leaves_the_path_of_an_object_alone),
    UNIT_TEST(signs_in_the_query),
    UNIT_TEST(encodes),
    UNIT_TEST(passes_all_of_the_published_cases),
    {0},
};
