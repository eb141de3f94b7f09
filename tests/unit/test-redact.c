/* What the report of `trial` leaves out, and what it keeps. */
#include "tests/unit/unit.h"

#include "aws-trial/redact.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#define ROUNDS 3000

static json_t *words_of_ada(sky_call *call)
{
    return sky_pack(call, "{s:s, s:s, s:s}", "ada", "<user>", "ada-0a1b2c3d", "<user>", "/srv/ada",
                    "~");
}

static void removes_what_real_messages_hold(sky_call *call)
{
    static const char *const cases[][2] = {
        {"User: arn:aws:iam::123456789012:user/team/grace is not authorized",
         "User: arn:aws:iam::<account>:user/<user> is not authorized"},
        {"arn:aws:sts::123456789012:assumed-role/AWSReservedSSO_Dev_1/g.h@example.com: no",
         "arn:aws:sts::<account>:assumed-role/<user>: no"},
        {"arn%3Aaws%3Aiam%3A%3A123456789012%3Aroot", "arn%3Aaws%3Aiam%3A%3A<account>%3Aroot"},
        {"123456789012.dkr.ecr, or 1234-5678-9012", "<account>.dkr.ecr, or <account>"},
        {"Credential=AKIAIOSFODNN7EXAMPLE/20270101", "Credential=<key>/20270101"},
        {"ubuntu@198.51.100.7: Permission denied", "ubuntu@<address>: Permission denied"},
        {"open only to 10.1.0.0/16.", "open only to <address>/16."},
        {"[2001:db8::1]:22 addr:fe80::4ff:fe12:3456/64", "[<address>]:22 addr:<address>/64"},
        {"to ::ffff:192.0.2.1.", "to <address>."},
        {"ec2-192-0-2-1.compute-1.amazonaws.com", "<host>.compute-1.amazonaws.com"},
        {"root@ip-10-0-0-1 login:", "<user>@<host> login:"},
        {"\033[0;32m10.0.\033[1m0.1\033[0m\r", "<address>"},
        {"via http://grace:p%40ss@proxy:3128/", "via http://<user>@proxy:3128/"},
        {"/home/grace/.ssh and /srv/ada/.aws", "/home/<user>/.ssh and ~/.aws"},
        {"sky-launch-ada-0a1b2c3d of ADA, in Canada", "sky-launch-<user> of <user>, in Canada"},
        {"on arn:aws:iam::210987", "on arn:aws:iam::<account>"},
        {"arn:aws-cn:ec2:cn-north-1:2. Ask", "arn:aws-cn:ec2:cn-north-1:<account>. Ask"},
        {"policy/o-a1b2c3d4e5/ou-a1b2-c3d4e5f6/", "policy/<organisation>/<organisation>/"},
        {"AROADBQP57FF2AEXAMPLE:jane may not", "<key>:<user> may not"},
        {"AROADBQP57FF2AEXAMPLE:jane@example.com", "<key>:<user>"},
        {"logs-123456789012abcde vpc-123456789012", "logs-<account>abcde vpc-<account>"},
        {"caf\xe9", "caf?"},
    };
    for (size_t index = 0; index < SKY_COUNT(cases); index++) {
        ASSERT_TEXT(redact(call, cases[index][0], words_of_ada(call)), cases[index][1]);
    }
}

static const char *const harmless[] = {
    "AWS::EC2::Instance",
    "AWS::IAM::Role",
    "ec2:RunInstances",
    "InvalidInstanceID.NotFound",
    "i-0abc1234def567890",
    "vpc-ce3d123456789012c",
    "subnet-01234567890123456",
    "1234abcd-1234-5678-9012-123456789012",
    "arn:aws:s3:::7days",
    "no-authentication",
    "12:30:59",
    "2027-01-02",
    "6.8.0-1021-aws",
    "us-east-1a",
    "t3.micro",
    "UPDATE_ROLLBACK_COMPLETE",
    "L-1216C47A",
    "https://s3.amazonaws.com/x",
    "ec2-user",
    "d\xc3\xa9j\xc3\xa0",
};

static size_t below(unsigned *seed, size_t limit)
{
    return (size_t)rand_r(seed) % limit;
}

static const char *random_letters(sky_call *call, unsigned *seed, const char *letters, size_t count)
{
    char *text = sky_allocate(call, count + 1, 1);
    for (size_t index = 0; index < count; index++) {
        text[index] = letters[below(seed, strlen(letters))];
    }
    return text;
}

/* Many of its groups are zero, so that :: comes at every place. */
static const char *random_ipv6(sky_call *call, unsigned *seed)
{
    uint16_t groups[8] = {0};
    char text[INET6_ADDRSTRLEN];
    for (size_t index = 0; index < SKY_COUNT(groups); index++) {
        groups[index] = below(seed, 2) == 0 ? 0 : (uint16_t)below(seed, 65536);
    }
    groups[below(seed, SKY_COUNT(groups))] |= 1;
    return sky_copy(call, inet_ntop(AF_INET6, groups, text, sizeof text));
}

/* Adds something private to `text`, and what must become of it to `expected`. */
static void add_private(unsigned *seed, sky_buffer *text, sky_buffer *expected)
{
    sky_call *call = text->call;
    size_t bytes[] = {below(seed, 256), below(seed, 256), below(seed, 256), below(seed, 256)};
    const char *dashed =
        sky_format(call, "%zu-%zu-%zu-%zu", bytes[0], bytes[1], bytes[2], bytes[3]);
    const char *account = random_letters(call, seed, "0123456789", 12);
    const char *name = random_letters(call, seed, "ghijkXYZ_+=", 1 + below(seed, 20));
    const char *key = random_letters(call, seed, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16);
    const char *const kinds[][2] = {
        {sky_format(call, "%zu.%zu.%zu.%zu", bytes[0], bytes[1], bytes[2], bytes[3]), "<address>"},
        {random_ipv6(call, seed), "<address>"},
        {sky_format(call, "ip-%s.ec2.internal", dashed), "<host>.ec2.internal"},
        {sky_format(call, "ec2-%s", dashed), "<host>"},
        {account, "<account>"},
        {sky_format(call, "arn:aws:iam::%s:user/%s", account, name),
         "arn:aws:iam::<account>:user/<user>"},
        {sky_format(call, "arn:aws:ec2:us-east-1:%s:instance/*", account),
         "arn:aws:ec2:us-east-1:<account>:instance/*"},
        {sky_format(call, "%s%s", below(seed, 2) == 0 ? "AKIA" : "ASIA", key), "<key>"},
        {"/srv/ada/work", "~/work"},
        {"Ada", "<user>"},
    };
    size_t kind = below(seed, SKY_COUNT(kinds));
    sky_buffer_add(text, kinds[kind][0]);
    sky_buffer_add(expected, kinds[kind][1]);
}

static void removes_all_that_is_private_and_nothing_else(sky_call *parent)
{
    static const char *const between[] = {" ", "\n", "\t", "' '", "\" (", ") [", "; ", " | "};
    unsigned seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        SKY_SCRATCH(call, parent);
        sky_buffer text = sky_buffer_new(call);
        sky_buffer expected = sky_buffer_new(call);
        for (size_t count = 1 + below(&seed, 8); count > 0; count--) {
            const char *plain = harmless[below(&seed, SKY_COUNT(harmless))];
            if (below(&seed, 2) == 0) {
                add_private(&seed, &text, &expected);
                plain = "";
            }
            const char *gap = between[below(&seed, SKY_COUNT(between))];
            sky_buffer_format(&text, "%s%s", plain, gap);
            sky_buffer_format(&expected, "%s%s", plain, gap);
        }
        if (!ASSERT_TEXT(redact(call, text.data, words_of_ada(call)), expected.data)) {
            return;
        }
    }
}

const unit_test unit_tests[] = {
    UNIT_TEST(removes_what_real_messages_hold),
    UNIT_TEST(removes_all_that_is_private_and_nothing_else),
    {0},
};
