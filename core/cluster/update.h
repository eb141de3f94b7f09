/* Bringing a cluster that is up into line with today's settings. The caller holds its lock. */
#ifndef CORE_CLUSTER_UPDATE_H
#define CORE_CLUSTER_UPDATE_H

#include "core/cluster/record.h"

/* Shows what the provider can change, asks, and changes it. Warns of other settings that differ. */
SKY_MUST_USE sky_status cluster_update(sky_call *call, struct record *record, bool *changed);

#endif
