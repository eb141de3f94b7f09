/* Strings, growing buffers and lists, all in a call's memory. */
#ifndef SKY_TEXT_H
#define SKY_TEXT_H

#include <sky/call.h>

#include <stdarg.h>

char *sky_copy(sky_call *call, const char *text);
char *sky_copy_bytes(sky_call *call, const void *bytes, size_t size); /* adds a NUL */
char *sky_format(sky_call *call, const char *format, ...) SKY_PRINTF(2, 3);
char *sky_vformat(sky_call *call, const char *format, va_list arguments) SKY_PRINTF(2, 0);
char *sky_trim(sky_call *call, const char *text);
char *sky_lower(sky_call *call, const char *text);

/* A copy in which each byte that is not valid UTF-8 is '?'. JSON takes only valid text. */
char *sky_scrub(sky_call *call, const char *text);
bool sky_is_utf8(const char *text);

/* These four answer false when either argument is NULL. */
bool sky_equal(const char *left, const char *right);
bool sky_equal_nocase(const char *left, const char *right);
bool sky_starts_with(const char *text, const char *prefix);
bool sky_ends_with(const char *text, const char *suffix);

/* An environment variable, or NULL when it is unset or empty. */
const char *sky_getenv(const char *name);

/* Whether all of `text` is a decimal number (finite, for a double), and which. */
bool sky_parse_integer(const char *text, long *value);
bool sky_parse_number(const char *text, double *value);

/* Whether `text` is a length of time above 0, such as "90s", "30m", "1.5h", "2d" or "1w". */
bool sky_parse_duration(const char *text, double *seconds);

/* `text` as one word of a POSIX shell. It is the only way that users' text enters a command. */
char *sky_shell_quote(sky_call *call, const char *text);

/* `digits` random lower-case hexadecimal digits. */
char *sky_random_hex(sky_call *call, size_t digits);

/* Bytes that grow. `data` always ends in a NUL that `size` does not count. When `limit` is not
 * zero, bytes beyond it are dropped and `overflowed` is set. */
typedef struct sky_buffer {
    sky_call *call;
    char *data;
    size_t size;
    size_t capacity;
    size_t limit;
    bool overflowed;
} sky_buffer;

sky_buffer sky_buffer_new(sky_call *call);
void sky_buffer_add(sky_buffer *buffer, const char *text);
void sky_buffer_add_bytes(sky_buffer *buffer, const void *bytes, size_t size);
void sky_buffer_format(sky_buffer *buffer, const char *format, ...) SKY_PRINTF(2, 3);

/* Strings that grow in number. `items` always ends in a NULL, so it can be an argv. The strings are
 * not copied. */
typedef struct sky_list {
    sky_call *call;
    const char **items;
    size_t count;
    size_t capacity;
} sky_list;

sky_list sky_list_new(sky_call *call);
void sky_list_add(sky_list *list, const char *item);             /* NULL adds nothing */
void sky_list_add_all(sky_list *list, const char *const *items); /* up to a NULL */
#define SKY_LIST_ADD(list, ...) sky_list_add_all(list, (const char *const[]){__VA_ARGS__, NULL})
void sky_list_add_once(sky_list *list, const char *item);
bool sky_list_has(const sky_list *list, const char *item);
void sky_list_sort(sky_list *list);
char *sky_join(const sky_list *list, const char *separator);

/* The non-empty pieces of `text` between any of the characters in `separators`. */
sky_list sky_split(sky_call *call, const char *text, const char *separators);

/* " (did you mean 'NAME'?)" for the name nearest to `typed`, or "" when none is near. */
const char *sky_suggest(const sky_list *names, const char *typed);

#endif
