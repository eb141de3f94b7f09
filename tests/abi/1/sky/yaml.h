/* A module's own YAML files, read as task files are: as people save them, with anchors and merges,
 * and with each value's line. Scalars stay text. Every failure is SKY_INVALID and names a line. */
#ifndef SKY_YAML_H
#define SKY_YAML_H

#include <sky/json.h>

typedef struct sky_value sky_value;

/* Reads a file of exactly one document. */
SKY_MUST_USE sky_status sky_yaml_read(sky_call *call, const char *path, const sky_value **document);

/* The same for text in a format that has tags of its own, such as !Ref. `name` is for messages. */
SKY_MUST_USE sky_status sky_yaml_parse_tagged(sky_call *call, const char *name, const char *text,
                                              const sky_value **document);

typedef enum sky_value_kind {
    SKY_VALUE_NULL = 0,
    SKY_VALUE_TEXT = 1,
    SKY_VALUE_LIST = 2,
    SKY_VALUE_MAP = 3,
} sky_value_kind;

sky_value_kind sky_value_kind_of(const sky_value *value); /* `value` may be NULL */

/* "!Ref", or NULL. */
const char *sky_value_tag(const sky_value *value);

/* Whether a text was written in quotes or as a block, and so is no number or boolean. */
bool sky_value_is_quoted(const sky_value *value);

/* "file:line". */
const char *sky_value_origin(const sky_value *value);

/* The entries of a list or a map, by index. `value` may be NULL, and has none then. */
size_t sky_value_count(const sky_value *value);
const sky_value *sky_value_item(const sky_value *value, size_t index);
const char *sky_value_key(const sky_value *map, size_t index);

/* A map's value for `key`; NULL if that is absent or null, or if `map` is. */
const sky_value *sky_value_get(const sky_value *map, const char *key);

/* Typed readers. `what` names the value in the reason. */

/* Checks that it is a map with no other than the space-separated `keys`, or with any if that is
 * NULL. */
SKY_MUST_USE sky_status sky_value_map(sky_call *call, const sky_value *value, const char *what,
                                      const char *keys);
SKY_MUST_USE sky_status sky_value_list(sky_call *call, const sky_value *value, const char *what);
SKY_MUST_USE sky_status sky_value_text(sky_call *call, const sky_value *value, const char *what,
                                       const char **text);
SKY_MUST_USE sky_status sky_value_flag(sky_call *call, const sky_value *value, const char *what,
                                       bool *flag);
SKY_MUST_USE sky_status sky_value_integer(sky_call *call, const sky_value *value, const char *what,
                                          long min, long max, long *integer);

/* One of the space-separated `choices`, typed in any letter case. */
SKY_MUST_USE sky_status sky_value_choice(sky_call *call, const sky_value *value, const char *what,
                                         const char *choices, const char **choice);

/* A list of texts; one text alone is a list of one. */
SKY_MUST_USE sky_status sky_value_texts(sky_call *call, const sky_value *value, const char *what,
                                        sky_list *texts);

/* A set of ports, in any of a task file's forms. */
SKY_MUST_USE sky_status sky_value_ports(sky_call *call, const sky_value *value, const char *what,
                                        json_t **ports);

/* A value for the setting `key` of any module, as an entry of a request's `settings`. */
SKY_MUST_USE sky_status sky_value_setting(sky_call *call, const sky_value *value, const char *key,
                                          json_t **entry);

#endif
