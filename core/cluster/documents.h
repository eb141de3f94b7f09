/* Checking the documents that modules return. A failure is SKY_ERROR and names the module. */
#ifndef CORE_CLUSTER_DOCUMENTS_H
#define CORE_CLUSTER_DOCUMENTS_H

#include <sky/cluster.h>

SKY_MUST_USE sky_status check_request(sky_call *call, const char *module, json_t *request);
SKY_MUST_USE sky_status check_offers(sky_call *call, const char *module, json_t *offers);
SKY_MUST_USE sky_status check_nodes(sky_call *call, const char *module, json_t *nodes);

/* How many of the nodes are in this state. */
size_t count_nodes(const json_t *nodes, const char *state);

/* How many are neither stopped nor gone. */
size_t count_billed_nodes(const json_t *nodes);

#endif
