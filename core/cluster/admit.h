/* The admit stack, for a cluster that is on record. */
#ifndef CORE_CLUSTER_ADMIT_H
#define CORE_CLUSTER_ADMIT_H

#include "core/host/dispatch.h"

/* Asks whether the cluster may run as it is, and with `ports` (or NULL) open too. */
SKY_MUST_USE sky_status cluster_admit(sky_call *call, json_t *cluster, json_t *ports);

#endif
