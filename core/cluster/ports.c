/* Reading and merging sets of ports. */
#include "core/cluster/ports.h"

#include "core/cluster/task.h"

#include <stdlib.h>
#include <string.h>

#define LAST_PORT 65535

struct range {
    long from;
    long to;
};

static struct range unpack(const json_t *range)
{
    return (struct range){(long)sky_get_number(range, "from", 0),
                          (long)sky_get_number(range, "to", 0)};
}

static json_t *pack(sky_call *call, struct range range)
{
    return sky_pack(call, "{s:i, s:i}", "from", (int)range.from, "to", (int)range.to);
}

static int compare_starts(const void *left, const void *right)
{
    return (int)(((const struct range *)left)->from - ((const struct range *)right)->from);
}

json_t *ports_union(sky_call *call, const json_t *left, const json_t *right)
{
    size_t on_left = json_array_size(left);
    size_t count = on_left + json_array_size(right);
    struct range *ranges = SKY_NEW(call, struct range, count);
    for (size_t index = 0; index < count; index++) {
        ranges[index] = unpack(index < on_left ? json_array_get(left, index)
                                               : json_array_get(right, index - on_left));
    }
    qsort(ranges, count, sizeof *ranges, compare_starts);

    json_t *merged = sky_pack(call, "[]");
    for (size_t index = 0; index < count;) {
        struct range range = ranges[index];
        for (index++; index < count && ranges[index].from <= range.to + 1; index++) {
            range.to = ranges[index].to > range.to ? ranges[index].to : range.to;
        }
        json_array_append(merged, pack(call, range));
    }
    return merged;
}

bool ports_contain(const json_t *ports, long port)
{
    for (size_t index = 0; index < json_array_size(ports); index++) {
        struct range range = unpack(json_array_get(ports, index));
        if (port >= range.from && port <= range.to) {
            return true;
        }
    }
    return false;
}

const char *port_range_text(sky_call *call, const json_t *range)
{
    struct range ends = unpack(range);
    return ends.from == ends.to ? sky_format(call, "%ld", ends.from)
                                : sky_format(call, "%ld-%ld", ends.from, ends.to);
}

static bool parse_range(sky_call *call, const char *text, struct range *range)
{
    const char *dash = strchr(text, '-');
    const char *first = sky_trim(call, sky_copy_bytes(call, text, strcspn(text, "-")));
    return sky_parse_integer(first, &range->from) &&
           sky_parse_integer(dash != NULL ? sky_trim(call, dash + 1) : first, &range->to) &&
           range->from >= 1 && range->from <= range->to && range->to <= LAST_PORT;
}

sky_status read_ports(sky_call *call, const struct value *value, const char *key, json_t **result)
{
    json_t *ranges = sky_pack(call, "[]");
    size_t count = value->kind == VALUE_LIST ? value->count : 1;

    for (size_t index = 0; index < count; index++) {
        const struct value *item = value->kind == VALUE_LIST ? value->items[index] : value;
        SKY_TRY(value_expect(call, item, VALUE_TEXT, sky_format(call, "each of the %s", key)));
        sky_list texts = sky_split(call, item->text, ",");
        for (const char **text = texts.items; *text != NULL; text++) {
            struct range range;
            if (!parse_range(call, *text, &range)) {
                return value_fail(call, item,
                                  "'%s' is not a port; write a number from 1 to %d, or a rising "
                                  "range such as 9000-9010",
                                  *text, LAST_PORT);
            }
            json_array_append(ranges, pack(call, range));
        }
    }
    *result = json_array_size(ranges) > 0 ? ports_union(call, ranges, NULL) : json_null();
    return SKY_SUCCESS;
}
