/* XML, the three wire formats and the classes of errors. */
#include "tests/unit/unit.h"

#include "aws-common/client/errors.h"
#include "aws-common/client/request.h"

#include <string.h>

static sky_buffer *body(sky_call *call, const char *text)
{
    sky_buffer *buffer = SKY_NEW(call, sky_buffer, 1);
    *buffer = sky_buffer_new(call);
    sky_buffer_add(buffer, text);
    return buffer;
}

static sky_status parse(sky_call *call, const char *text, aws_xml **root)
{
    return aws_xml_parse(call, text, strlen(text), root);
}

static void finds_its_way_through_nested_lists(sky_call *call)
{
    aws_xml *root = NULL;
    ASSERT_SUCCESS(call, parse(call,
                               "<r xmlns='x'> <set> <item><set><item><n>7</n></item></set></item>"
                               "<item><name>a &amp; <![CDATA[<b>]]></name><none/></item></set></r>",
                               &root));
    const aws_xml *first = aws_xml_items(root, "set");
    CU_ASSERT_EQUAL(aws_xml_integer(first, "set/item/n", 0), 7);
    ASSERT_TEXT(aws_xml_text(first->next, "name"), "a & <b>");
    ASSERT_TEXT(aws_xml_text(first->next, "nam"), NULL);
    ASSERT_TEXT(aws_xml_text(first->next, "none"), NULL);
    CU_ASSERT_PTR_NULL(first->next->next);
    CU_ASSERT_PTR_NULL(aws_xml_items(NULL, "set"));
}

static void refuses_doctypes_depth_and_cut_replies(sky_call *call)
{
    aws_xml *root = NULL;
    ASSERT_STATUS(call, parse(call, "<!DOCTYPE r [<!ENTITY a 'b'>]><r>&a;</r>", &root), SKY_ERROR);
    ASSERT_CONTAINS(sky_reason(call), "DOCTYPE");
    ASSERT_STATUS(call, parse(call, "<r><set>", &root), SKY_ERROR);
    ASSERT_STATUS(call, parse(call, "", &root), SKY_ERROR);

    sky_buffer deep = sky_buffer_new(call);
    for (int depth = 0; depth < 64; depth++) {
        sky_buffer_add(&deep, "<a>");
    }
    sky_buffer_add(&deep, "<b/><b/>");
    ASSERT_STATUS(call, parse(call, deep.data, &root), SKY_ERROR);
    ASSERT_CONTAINS(sky_reason(call), "deeply");
}

static void writes_each_protocol(sky_call *call)
{
    json_t *given = sky_pack(call, "{s:[{s:[s, s]}], s:[], s:b, s:i}", "A", "B", "x&y=", "+ z",
                             "None", "On", true, "Count", 2);
    sky_list headers = sky_list_new(call);

    ASSERT_TEXT(aws_encode(call, &aws_ec2, "Do", given, &headers),
                "Action=Do&Version=2016-11-15&A.1.B.1=x%26y%3D&A.1.B.2=%2B%20z&On=true&Count=2");
    ASSERT_TEXT(aws_encode(call, &aws_sts, "Do", given, &headers),
                "Action=Do&Version=2011-06-15&A.member.1.B.member.1=x%26y%3D"
                "&A.member.1.B.member.2=%2B%20z&None=&On=true&Count=2");
    ASSERT_TEXT(aws_encode(call, &aws_ssm, "Do", NULL, &headers), "{}");
    CU_ASSERT(sky_list_has(&headers, "X-Amz-Target: AmazonSSM.Do"));
}

static void filters_take_text_literally(sky_call *call)
{
    ASSERT_TEXT(sky_json_dump(call, aws_filter(call, NULL, "n", "a*?\\"), false),
                "{\"Filter\":[{\"Name\":\"n\",\"Value\":[\"a\\\\*\\\\?\\\\\\\\\"]}]}");
}

static void takes_no_other_page_for_a_result(sky_call *call)
{
    aws_reply reply;
    const char *query = "<DoResponse><DoResult><A>1</A></DoResult></DoResponse>";
    ASSERT_SUCCESS(call, aws_decode_result(call, &aws_sts, "Do", body(call, query), &reply));
    ASSERT_TEXT(aws_xml_text(reply.xml, "A"), "1");
    ASSERT_STATUS(call, aws_decode_result(call, &aws_ec2, "Do", body(call, "<html/>"), &reply),
                  SKY_ERROR);
}

static void reads_each_form_of_error(sky_call *call)
{
    const char *const forms[] = {
        "<Response><Errors><Error><Code>C</Code><Message>m</Message></Error></Errors></Response>",
        "<ErrorResponse><Error><Code>C</Code><Message>m</Message></Error></ErrorResponse>",
        "<Error><Code>C</Code><Message>m</Message></Error>",
        "{\"__type\": \"com.amazon#C:http://x#y\", \"Message\": \"m\"}",
        "{\"__type\": \"C\", \"message\": \"m\"}",
    };
    for (size_t index = 0; index < SKY_COUNT(forms); index++) {
        aws_reply reply = aws_decode_error(call, body(call, forms[index]));
        ASSERT_TEXT(reply.code, "C");
        ASSERT_TEXT(reply.message, "m");
    }
    ASSERT_TEXT(aws_decode_error(call, body(call, "Bad Gateway")).code, "");
}

static void classifies_by_code_before_status(sky_call *call)
{
    const char *fenced = "with an explicit deny in a service control policy";
    const struct {
        const char *action;
        long http_status;
        const char *code;
        const char *message;
        const char *rule_out;
        sky_status status;
        aws_retry retry;
    } cases[] = {
        {"RunInstances", 500, "InsufficientInstanceCapacity", "", NULL, SKY_NO_CAPACITY},
        {"RunInstances", 500, "InternalError", "", NULL, SKY_UNAVAILABLE, AWS_RETRY_FAULT},
        {"RunInstances", 503, "RequestLimitExceeded", "", NULL, SKY_UNAVAILABLE,
         AWS_RETRY_THROTTLE},
        {"RunInstances", 400, "VcpuLimitExceeded", "", NULL, SKY_QUOTA},
        {"RunInstances", 400, "Unsupported", "", "zone", SKY_UNSUPPORTED},
        {"RunInstances", 400, "UnsupportedOperation", "", NULL, SKY_ERROR},
        {"RunInstances", 400, "InvalidParameterCombination", "Free Tier", "paid types",
         SKY_UNSUPPORTED},
        {"RunInstances", 400, "InvalidParameterCombination", "", NULL, SKY_ERROR},
        {"RunInstances", 403, "UnauthorizedOperation", fenced, NULL, SKY_DENIED},
        {"DescribeVpcs", 403, "UnauthorizedOperation", fenced, "region", SKY_DENIED},
        {"DescribeVpcs", 403, "", "", NULL, SKY_DENIED},
    };
    for (size_t index = 0; index < SKY_COUNT(cases); index++) {
        const aws_error_class *class = aws_classify(cases[index].action, cases[index].http_status,
                                                    cases[index].code, cases[index].message);
        ASSERT_STATUS(call, class->status, cases[index].status);
        ASSERT_TEXT(class->rule_out, cases[index].rule_out);
        CU_ASSERT_EQUAL(class->retry, cases[index].retry);
    }
}

const unit_test unit_tests[] = {
    UNIT_TEST(finds_its_way_through_nested_lists),
    UNIT_TEST(refuses_doctypes_depth_and_cut_replies),
    UNIT_TEST(writes_each_protocol),
    UNIT_TEST(filters_take_text_literally),
    UNIT_TEST(takes_no_other_page_for_a_result),
    UNIT_TEST(reads_each_form_of_error),
    UNIT_TEST(classifies_by_code_before_status),
    {0},
};
