/* Sets of TCP ports: lists of {from, to}, sorted and merged. */
#ifndef CORE_CLUSTER_PORTS_H
#define CORE_CLUSTER_PORTS_H

#include <sky/json.h>

/* Either list may be NULL, unsorted or overlapping. */
json_t *ports_union(sky_call *call, const json_t *left, const json_t *right);

bool ports_contain(const json_t *ports, long port);

/* "8080", or "9000-9010". */
const char *port_range_text(sky_call *call, const json_t *range);

#endif
