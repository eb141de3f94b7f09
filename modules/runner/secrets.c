/* What a job's driver is told of the secrets: their values, and the texts to hide in the logs. */
#include "runner.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* To hide a shorter text would spoil the log, and the gaps would give the text away. */
#define SHORTEST_SECRET 4
#define SHORTEST_LINE 8 /* of a secret that has several */
#define SHORTEST_WORD 16
#define BLANKS " \t\r\n"

/* The ways in which programs print a value. */
static const struct quoting {
    const char *escaped;  /* the characters that get a backslash */
    const char *quote;    /* what becomes of a single quote, if not that */
    const char *controls; /* those that are written like \n */
    bool octal;           /* other control characters are written like \001 */
    bool ascii;           /* and so is all that is not ASCII */
} quotings[] = {
    {""},
    {"", "'\\''"},                               /* set -x */
    {"", "'\"'\"'"},                             /* dash; Python's shlex */
    {"\"$\\`"},                                  /* export -p */
    {" !\"$&'()*,;<>?[\\]^`{|}"},                /* printf %q */
    {"\\'", NULL, "\a\b\t\n\v\f\r", true, true}, /* $'...' */
    {"\\'", NULL, "\a\b\t\n\v\f\r", true},       /* the same in a UTF-8 locale */
    {"\\", NULL, "\t\n\r"},                      /* Python's repr */
    {"\\\"", NULL, "\b\t\n\f\r"},                /* JSON */
};

static const char *quote_as(sky_call *call, const struct quoting *quoting, const char *text)
{
    sky_buffer quoted = sky_buffer_new(call);
    for (; *text != '\0'; text++) {
        unsigned char byte = (unsigned char)*text;
        if (byte == '\'' && quoting->quote != NULL) {
            sky_buffer_add(&quoted, quoting->quote);
        } else if (strchr(quoting->escaped, byte) != NULL) {
            sky_buffer_format(&quoted, "\\%c", byte);
        } else if (quoting->controls != NULL && strchr(quoting->controls, byte) != NULL) {
            sky_buffer_format(&quoted, "\\%c", "abtnvfr"[byte - '\a']);
        } else if ((quoting->octal && byte < ' ') || (quoting->ascii && byte > '~')) {
            sky_buffer_format(&quoted, "\\%03o", byte);
        } else {
            sky_buffer_add_bytes(&quoted, text, 1);
        }
    }
    return quoted.data;
}

static const char *as_in_url(sky_call *call, const char *text)
{
    sky_buffer encoded = sky_buffer_new(call);
    for (; *text != '\0'; text++) {
        unsigned char byte = (unsigned char)*text;
        bool plain = (isascii(byte) && isalnum(byte)) || strchr("-._~", byte) != NULL;
        sky_buffer_format(&encoded, plain ? "%c" : "%%%02X", byte);
    }
    return encoded.data;
}

/* Python's json escapes all that is not ASCII. */
static const char *as_in_ascii_json(sky_call *call, const char *text)
{
    char *dumped = json_dumps(sky_pack(call, "s", text), JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    char *inside = sky_copy_bytes(call, dumped + 1, strlen(dumped) - 2);
    free(dumped);
    for (char *escape = inside; (escape = strchr(escape, '\\')) != NULL; escape += 2) {
        for (int digit = 2; escape[1] == 'u' && digit < 6; digit++) {
            escape[digit] = (char)tolower(escape[digit]);
        }
    }
    return inside;
}

/* `forms` is a set. */
static void add_forms(sky_call *call, json_t *forms, const char *text)
{
    for (size_t index = 0; index < SKY_COUNT(quotings); index++) {
        json_object_set(forms, quote_as(call, &quotings[index], text), json_true());
    }
    json_object_set(forms, as_in_ascii_json(call, text), json_true());
}

static void add_secret(sky_call *call, json_t *forms, const char *name, const char *value)
{
    const char *text = sky_trim(call, value);
    if (strlen(text) < SHORTEST_SECRET) {
        if (*text != '\0') {
            sky_note(call, "the secret %s is too short to be hidden in logs", name);
        }
        return;
    }
    add_forms(call, forms, text);
    json_object_set(forms, as_in_url(call, text), json_true());

    /* Without quotes, the shell makes words of it. */
    sky_list words = sky_split(call, text, BLANKS);
    json_object_set(forms, sky_join(&words, " "), json_true());

    /* Programs indent and number lines, and a terminal changes their ends. */
    sky_list lines = sky_split(call, text, "\r\n");
    for (size_t index = 0; lines.count > 1 && index < lines.count; index++) {
        const char *line = sky_trim(call, lines.items[index]);
        if (strlen(line) >= SHORTEST_LINE) {
            add_forms(call, forms, line);
        }
    }
    /* `set -x` quotes each word by itself. */
    for (size_t index = 0; words.count > 1 && index < words.count; index++) {
        if (strlen(words.items[index]) >= SHORTEST_WORD) {
            add_forms(call, forms, words.items[index]);
        }
    }
}

static int longest_first(const void *left, const void *right)
{
    size_t first = strlen(*(const char *const *)left);
    size_t second = strlen(*(const char *const *)right);
    return (first < second) - (first > second);
}

const char *secrets_for_driver(sky_call *call, json_t *secrets)
{
    if (json_object_size(secrets) == 0) {
        return NULL;
    }
    sky_buffer exports = sky_buffer_new(call);
    json_t *forms = sky_pack(call, "{}");
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(secrets, name, value) {
        const char *text = json_is_string(value) ? json_string_value(value) : "";
        sky_buffer_format(&exports, "export %s\n",
                          sky_shell_quote(call, sky_format(call, "%s=%s", name, text)));
        add_secret(call, forms, name, text);
    }
    sky_list masks = sky_list_new(call);
    json_object_foreach(forms, name, value) {
        sky_list_add(&masks, name);
    }
    qsort((void *)masks.items, masks.count, sizeof *masks.items, longest_first);
    return sky_format(call, "\nsecrets=%s masks=%s\n", sky_shell_quote(call, exports.data),
                      sky_shell_quote(call, quote_all(call, masks.items)));
}
