/* Finds private parts of a text in one pass. Where in doubt it removes too much: a version of four
 * numbers goes as if it were an address. */
#include "aws-trial/redact.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define ALPHANUMERIC DIGITS UPPER "abcdefghijklmnopqrstuvwxyz"
#define NAME_LETTERS ALPHANUMERIC "+=,.@_-/" /* of IAM's names and paths */
#define MAILBOX_LETTERS ALPHANUMERIC "+._%-"
#define ACCOUNT_DIGITS 12
#define KEY_ID_LETTERS 20

/* Gives the length of what starts at `at`, or 0. `before` is the byte before it, or a newline. */
typedef size_t matcher(const char *at, char before);

static bool is_among(char letter, const char *letters)
{
    return letter != '\0' && strchr(letters, letter) != NULL;
}

static bool is_in_word(char letter)
{
    return is_among(letter, ALPHANUMERIC);
}

/* The length of four or more numbers with `separator` between them, or 0. */
static size_t match_numbers(const char *at, char separator)
{
    size_t length = strspn(at, DIGITS);
    size_t count = length > 0;
    while (count > 0 && at[length] == separator && is_among(at[length + 1], DIGITS)) {
        length += 1 + strspn(at + length + 1, DIGITS);
        count++;
    }
    return count >= 4 ? length : 0;
}

static size_t match_ipv4(const char *at, char before)
{
    return is_among(before, DIGITS) ? 0 : match_numbers(at, '.');
}

/* ip-10-0-0-1, ec2-192-0-2-1 */
static size_t match_host_name(const char *at, char before)
{
    (void)before;
    size_t prefix = 0;
    if (strncasecmp(at, "ip-", 3) == 0 || strncasecmp(at, "ec2-", 4) == 0) {
        prefix = strcspn(at, "-") + 1;
    }
    size_t length = prefix > 0 ? match_numbers(at + prefix, '-') : 0;
    return length > 0 ? prefix + length : 0;
}

/* The longest address that is a word of its own, so that AWS::EC2::Instance and 12:30:00 stay. */
static size_t match_ipv6(const char *at, char before)
{
    char candidate[INET6_ADDRSTRLEN];
    struct in6_addr address;
    size_t length = 0;
    while (!is_in_word(before) && length < sizeof candidate - 1 &&
           is_among(at[length], DIGITS "abcdefABCDEF:.")) {
        candidate[length] = at[length];
        length++;
    }
    for (; length > strlen("::"); length--) {
        candidate[length] = '\0';
        if (!is_in_word(at[length]) && inet_pton(AF_INET6, candidate, &address) == 1) {
            return length;
        }
    }
    return 0;
}

/* AWS's console writes it as 1234-5678-9012. */
static size_t match_account(const char *at, char before)
{
    size_t length = is_among(before, DIGITS) ? 0 : strspn(at, DIGITS);
    if (length == 4 && at[4] == '-' && strspn(at + 5, DIGITS) == 4 && at[9] == '-' &&
        strspn(at + 10, DIGITS) == 4) {
        return ACCOUNT_DIGITS + 2;
    }
    return length >= ACCOUNT_DIGITS ? length : 0;
}

/* The ids of access keys, users and roles: AKIA..., ASIA..., AIDA..., AROA... The account can be
 * worked out from them. */
static size_t match_key_id(const char *at, char before)
{
    (void)before;
    size_t length = 0;
    while (*at == 'A' && is_among(at[length], UPPER DIGITS)) {
        length++;
    }
    return length >= KEY_ID_LETTERS ? length : 0;
}

static size_t match_mailbox(const char *at, char before)
{
    size_t length = is_among(before, MAILBOX_LETTERS) ? 0 : strspn(at, MAILBOX_LETTERS);
    if (length == 0 || at[length] != '@' || !isalpha((unsigned char)at[length + 1])) {
        return 0;
    }
    return length + 1 + strspn(at + length + 1, ALPHANUMERIC ".-");
}

static const struct {
    matcher *match;
    const char *replacement;
} patterns[] = {
    {match_mailbox, "<user>@<host>"}, {match_ipv6, "<address>"},    {match_ipv4, "<address>"},
    {match_host_name, "<host>"},      {match_account, "<account>"}, {match_key_id, "<key>"},
};

/* Texts after which a name follows. The text stays. */
static const struct {
    const char *text;
    const char *letters;
} leads[] = {
    {"user/", NAME_LETTERS},
    {"assumed-role/", NAME_LETTERS},
    {"/home/", ALPHANUMERIC ".@_-"},
    {"/Users/", ALPHANUMERIC ".@_-"},
};

/* Each of the next three adds the replacement of what starts at `at`, and gives its length or 0. */

static size_t replace_pattern(sky_buffer *result, const char *at, char before)
{
    for (size_t index = 0; index < SKY_COUNT(patterns); index++) {
        size_t length = patterns[index].match(at, before);
        if (length > 0) {
            sky_buffer_add(result, patterns[index].replacement);
            return length;
        }
    }
    return 0;
}

static size_t replace_word(sky_buffer *result, const char *at, char before, json_t *words)
{
    size_t longest = 0;
    const char *replacement = "";
    const char *word = NULL;
    json_t *value = NULL;
    json_object_foreach(words, word, value) {
        size_t length = strlen(word);
        if (length > longest && !(is_in_word(before) && is_in_word(*word)) &&
            strncasecmp(at, word, length) == 0 && !is_in_word(at[length])) {
            longest = length;
            replacement = json_string_value(value);
        }
    }
    sky_buffer_add(result, replacement);
    return longest;
}

static size_t replace_name(sky_buffer *result, const char *at)
{
    for (size_t index = 0; index < SKY_COUNT(leads); index++) {
        size_t lead = strlen(leads[index].text);
        if (strncmp(at, leads[index].text, lead) == 0 && is_among(at[lead], leads[index].letters)) {
            sky_buffer_format(result, "%s<user>", leads[index].text);
            return lead + strspn(at + lead, leads[index].letters);
        }
    }
    size_t login = strncmp(at, "://", 3) == 0 ? 3 + strcspn(at + 3, "@/ \t\n") : 0;
    if (login > 0 && at[login] == '@') {
        sky_buffer_add(result, "://<user>");
        return login;
    }
    return 0;
}

/* This comes first, since a colour may change in the middle of an address. */
static const char *strip_controls(sky_call *call, const char *text)
{
    sky_buffer plain = sky_buffer_new(call);
    for (const char *at = text; *at != '\0'; at++) {
        if (at[0] == '\033' && at[1] == '[') {
            at += 1 + strspn(at + 2, DIGITS ";?");
            at += isalpha((unsigned char)at[1]) != 0;
        } else if (!iscntrl((unsigned char)*at) || is_among(*at, "\t\n")) {
            sky_buffer_add_bytes(&plain, at, 1);
        }
    }
    return plain.data;
}

const char *redact(sky_call *call, const char *text, json_t *words)
{
    sky_buffer result = sky_buffer_new(call);
    char before = '\n';
    for (const char *at = strip_controls(call, text); *at != '\0';) {
        size_t length = replace_pattern(&result, at, before);
        length = length > 0 ? length : replace_word(&result, at, before, words);
        length = length > 0 ? length : replace_name(&result, at);
        if (length > 0) {
            before = '\n'; /* what follows a replacement is judged as if nothing came before */
            at += length;
        } else {
            before = *at;
            sky_buffer_add_bytes(&result, at++, 1);
        }
    }
    return sky_scrub(call, result.data);
}
