/* Putting templates together from parts. */
#include "tests/unit/unit.h"

#include "aws-common/stack/template.h"

#include <stdlib.h>
#include <string.h>

/* These tests write JSON with apostrophes. */
static char *swapped(sky_call *call, const char *text, char from, char to)
{
    char *copy = sky_copy(call, text);
    for (char *letter = strchr(copy, from); letter != NULL; letter = strchr(letter, from)) {
        *letter = to;
    }
    return copy;
}

static void add(sky_call *call, json_t *template, const char *part, const char *suffix,
                const char *data)
{
    aws_template_add(call, template, swapped(call, part, '\'', '"'), suffix,
                     sky_keep(call, json_loads(swapped(call, data, '\'', '"'), 0, NULL)));
}

static const char *shown(sky_call *call, const json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    sky_defer(call, free, text);
    return text != NULL ? swapped(call, text, '"', '\'') : NULL;
}

/* What becomes of one property, in a part with the parameters A and B and the resource R. */
static const char *bound(sky_call *call, const char *value, const char *data)
{
    json_t *template = aws_template_new(call, "test");
    add(call, template,
        sky_format(
            call,
            "{'Parameters': {'A': {}, 'B': {}}, 'Conditions': {"
            "'HasA': {'Fn::Not': [{'Fn::Equals': [{'Ref': 'A'}, '']}]},"
            "'Both': {'Fn::And': [{'Condition': 'HasA'}, {'Fn::Equals': [{'Ref': 'B'}, 'true']}]}},"
            "'Resources': {'R': {'Properties': {'P': %s}}}}",
            value),
        "2", data);
    return shown(call, json_object_get(aws_template_properties(template, "R2"), "P"));
}

static void binds_values_and_keeps_text_as_text(sky_call *call)
{
    const char *const cases[][3] = {
        {"{'Ref': 'A'}", "{'A': [1, {'Ref': 'R'}]}", "[1,{'Ref':'R'}]"},
        {"{'Ref': 'A'}", "{'A': null}", NULL},
        {"[{'Ref': 'A'}, {'Ref': 'B'}]", "{'A': null}", "[{'Ref':'B'}]"},
        {"{'Fn::GetAtt': ['R', 'Arn']}", "{}", "{'Fn::GetAtt':['R2','Arn']}"},
        {"{'Fn::Sub': '${R.Arn}/${A} ${!X}'}", "{'A': 7}", "{'Fn::Sub':'${R2.Arn}/7 ${!X}'}"},
        {"{'Fn::Sub': '${A} ${!X}'}", "{'A': 'a'}", "'a ${X}'"},
        {"{'Fn::Sub': 'x${A}'}", "{'A': '${R}'}", "{'Fn::Sub':['x${A}',{'A':'${R}'}]}"},
        {"{'Fn::Sub': '$${A}'}", "{'A': '{R}'}", "{'Fn::Sub':['$${A}',{'A':'{R}'}]}"},
        {"{'Fn::If': ['HasA', 1, 2]}", "{'A': null}", "2"},
        {"{'Fn::If': ['HasA', 1, 2]}", "{'A': {'Ref': 'Other'}}", "1"},
        {"{'Fn::If': ['Both', 1, 2]}", "{'A': 'a', 'B': true}", "1"},
        {"{'Fn::If': ['Both', 1, 2]}", "{'B': false}", "2"},
        {"{'Fn::If': ['Both', 1, {'Ref': 'AWS::NoValue'}]}", "{'B': true}",
         "{'Fn::If':['HasA2',1,{'Ref':'AWS::NoValue'}]}"},
    };
    for (size_t index = 0; index < SKY_COUNT(cases); index++) {
        ASSERT_TEXT(bound(call, cases[index][0], cases[index][1]), cases[index][2]);
    }
}

static void leaves_only_what_is_used(sky_call *call)
{
    json_t *template = sky_pack(call, "{}");
    add(call, template,
        "{'Parameters': {'Wanted': {}, 'Vpc': {}, 'Image': {}, 'Path': {}},"
        "'Conditions': {'IsWanted': {'Fn::Equals': [{'Ref': 'Wanted'}, 'true']}},"
        "'Resources': {'Role': {'Condition': 'IsWanted', 'Properties': {'Path': {'Ref': 'Path'}}},"
        "'Node': {'DependsOn': 'Role', 'Properties': [{'Ref': 'Vpc'}, {'Ref': 'Image'}]}},"
        "'Outputs': {'Role': {'Condition': 'IsWanted'}}}",
        NULL, "{'Wanted': false}");
    add(call, template, "{'Resources': {'Vpc': {}}}", NULL, "{}");
    aws_template_depend(template, "Node", "Role");
    aws_template_depend(template, "Node", "Vpc");
    ASSERT_TEXT(shown(call, template),
                "{'Parameters':{'Image':{}},'Resources':{'Node':{'Properties':[{'Ref':'Vpc'},"
                "{'Ref':'Image'}],'DependsOn':['Vpc']},'Vpc':{}}}");
}

const unit_test unit_tests[] = {
    UNIT_TEST(binds_values_and_keeps_text_as_text),
    UNIT_TEST(leaves_only_what_is_used),
    {0},
};
