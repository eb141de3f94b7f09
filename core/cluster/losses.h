/* What a stop or a deletion would cost the user, so that it can be named first. */
#ifndef CORE_CLUSTER_LOSSES_H
#define CORE_CLUSTER_LOSSES_H

#include <sky/launch.h>

/* Asks every module of the conf file for the work that would buy machines again after `action`
 * ("stop" or "down") on the clusters that match `patterns`, but for the names in `spared`. Adds
 * texts that name it to `losses`. With `apply` the modules end that work, which may delete some of
 * those clusters. */
SKY_MUST_USE sky_status modules_end_work(sky_call *call, const sky_list *patterns,
                                         const sky_list *spared, const char *action, bool apply,
                                         long grace, sky_list *losses);

#endif
