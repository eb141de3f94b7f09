/* Jansson without its traps. Documents that these functions return belong to the call: store them
 * with json_object_set or "O", which take a reference of their own, never with the _new forms. */
#ifndef SKY_JSON_H
#define SKY_JSON_H

#include <sky/text.h>

#include <jansson.h>

/* Gives the caller's reference to the call, and returns `value`, which may be NULL. */
json_t *sky_keep(sky_call *call, json_t *value);

/* json_pack. A bad format or string is a bug and aborts: pass outside text through sky_scrub. */
json_t *sky_pack(sky_call *call, const char *format, ...) __attribute__((returns_nonnull));

/* json_unpack. Fails with SKY_ERROR and a reason that names the document `what`. */
SKY_MUST_USE sky_status sky_unpack(sky_call *call, const char *what, json_t *value,
                                   const char *format, ...);

/* Fails with SKY_ERROR and a reason that starts with `what`. */
SKY_MUST_USE sky_status sky_json_parse(sky_call *call, const char *what, const char *text,
                                       size_t size, json_t **value);

/* Numbers come out as people write them: 0.526, not 0.52600000000000002. */
char *sky_json_dump(sky_call *call, const json_t *value, bool indented);

/* An integer when `value` is whole, null when it is NaN, else a real. */
json_t *sky_json_number(sky_call *call, double value);

/* A member of `object`, which may be NULL. One that is absent or of another type gives NULL,
 * `fallback` or false. */
const char *sky_get_text(const json_t *object, const char *key);
double sky_get_number(const json_t *object, const char *key, double fallback);
bool sky_get_flag(const json_t *object, const char *key);

/* Sets a member. A NULL text removes it, and bad UTF-8 is scrubbed. */
void sky_set_text(json_t *object, const char *key, const char *text);

/* Between an array of strings and a list. Anything but an array gives an empty list. */
sky_list sky_json_texts(sky_call *call, const json_t *array);
json_t *sky_json_array(const sky_list *list);

#endif
