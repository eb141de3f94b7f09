/* Abridges a record's text in one pass, which follows only its strings and brackets. */
#include "core/cluster/brief.h"

#include <string.h>

#define STEPS "\"steps\": {"
#define ENTRY_DEPTH 3 /* the record, its journal, an entry */

/* The length of the string that starts at `text`, with its quotes. */
static size_t string_length(const char *text, const char *end)
{
    const char *at = text + 1;
    while (at < end && *at != '"') {
        at += *at == '\\' ? 2 : 1;
    }
    return (size_t)((at < end ? at + 1 : end) - text);
}

void record_text_abridge(sky_buffer *text)
{
    const char *end = text->data + text->size;
    char *out = text->data;
    long depth = 0;
    bool in_steps = false;

    for (const char *at = text->data; at < end;) {
        size_t length = *at == '"' ? string_length(at, end) : 1;
        size_t blanks = *at == '\n' ? strspn(at + 1, " ") : 0;
        bool opens = depth == ENTRY_DEPTH && sky_starts_with(at, STEPS);
        depth += (opens || *at == '{' || *at == '[') - (*at == '}' || *at == ']');
        length = opens ? strlen(STEPS) : length;
        in_steps &= depth > ENTRY_DEPTH;
        if (!in_steps) {
            out = (char *)memmove(out, at, length) + length;
        }
        in_steps |= opens;
        at += length + blanks;
    }
    *out = '\0';
    text->size = (size_t)(out - text->data);
}
