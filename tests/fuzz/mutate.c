/* Most changes to the bytes of a JSON document only break its syntax. So an input that is JSON, as
 * records are and YAML may be, mostly has one of its values dropped, replaced or changed instead.
 */
#include "tests/fuzz/fuzz.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_TEXT 512

static const char odd_values[] =
    "[null, true, false, 0, -1, 1, 2, 0.5, 65536, 2147483648, 9223372036854775807, 1e308, -1e308,"
    " \"\", \"*\", \"0\", \"-1\", \"nan\", \"1e999\", \"%s%n\", [], {}, [null], [[]], [{}], [\"\"],"
    " {\"\": null}]";

/* One member or item. */
typedef struct place {
    json_t *holder;
    const char *key;
    size_t index;
    json_t *value;
} place;

static size_t below(unsigned *seed, size_t limit)
{
    return (size_t)rand_r(seed) % limit;
}

/* Gives each place in `holder` the same chance to be the chosen one. */
static void choose(json_t *holder, unsigned *seed, size_t *seen, place *chosen)
{
    place here = {holder};
    json_object_foreach(holder, here.key, here.value) {
        *chosen = below(seed, ++*seen) == 0 ? here : *chosen;
        choose(here.value, seed, seen, chosen);
    }
    json_array_foreach(holder, here.index, here.value) {
        *chosen = below(seed, ++*seen) == 0 ? here : *chosen;
        choose(here.value, seed, seen, chosen);
    }
}

static place any_place(json_t *document, unsigned *seed)
{
    size_t seen = 0;
    place chosen = {0};
    choose(document, seed, &seen, &chosen);
    return chosen;
}

/* NULL to drop the value. */
static json_t *replacement(json_t *document, const json_t *value, unsigned *seed)
{
    size_t kind = below(seed, 8);
    if (kind < 2) {
        return kind == 0 ? NULL : json_deep_copy(any_place(document, seed).value);
    }
    if (kind < 6 && json_is_string(value)) {
        uint8_t text[LONGEST_TEXT] = {0};
        size_t size = strnlen(json_string_value(value), sizeof text);
        memcpy(text, json_string_value(value), size);
        size = LLVMFuzzerMutate(text, size > 0 ? size : 1, sizeof text);
        return json_stringn((const char *)text, size);
    }
    json_auto_t *odd = json_loads(odd_values, 0, NULL);
    return json_incref(json_array_get(odd, below(seed, json_array_size(odd))));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    json_auto_t *document = below(&seed, 8) > 0 ? json_loadb((char *)data, size, 0, NULL) : NULL;
    place chosen = any_place(document, &seed);
    if (chosen.value == NULL) {
        return LLVMFuzzerMutate(data, size, most);
    }
    json_t *value = replacement(document, chosen.value, &seed);
    if (json_is_object(chosen.holder) && value != NULL) {
        json_object_set_new(chosen.holder, chosen.key, value);
    } else if (json_is_object(chosen.holder)) {
        json_object_del(chosen.holder, chosen.key);
    } else if (value != NULL) {
        json_array_set_new(chosen.holder, chosen.index, value);
    } else {
        json_array_remove(chosen.holder, chosen.index);
    }
    size_t needed = json_dumpb(document, NULL, 0, 0);
    return needed <= most ? json_dumpb(document, (char *)data, most, 0)
                          : LLVMFuzzerMutate(data, size, most);
}
