/* A cluster's instances as EC2 lists them, and the operations of aws-ec2. */
#ifndef AWS_EC2_INSTANCES_H
#define AWS_EC2_INSTANCES_H

#include "aws-common/launch/ports.h"

/* The journal's step for RunInstances: {token, count, ssh_user, several_interfaces, sent_by}, and
 * `ids` once known. */
#define LAUNCH_STEP "instances"

typedef struct instance {
    const char *id;
    const char *state; /* EC2's word; NULL for one that we know of and EC2 does not list */
    long launch_index;
    const char *private_ip;
    const char *public_ip;
    const char *reason_code; /* for its last change of state; both may be NULL */
    const char *reason;
    const char *first_interface; /* its id, only if there are several */
    sky_list groups;             /* of the first interface */
} instance;

typedef struct instances {
    instance *items; /* by launch index, which is the rank */
    size_t count;
} instances;

/* The ids in the journal and the record. */
sky_list instances_known(const aws_cluster *cluster);

/* Those that carry the cluster's tags, and those in `known`, in the memory of `call`. */
SKY_MUST_USE sky_status instances_list(sky_call *call, aws_cluster *cluster, const sky_list *known,
                                       instances *found);

/* The ids of those in one of the space-separated `states`; if it is NULL, of those not listed. */
sky_list instances_in(sky_call *call, const instances *found, const char *states);

/* For how many more seconds an instance that is not listed may just be too new. */
double instances_unsettled(const aws_cluster *cluster);

/* Sends an action that takes only a list of ids. An empty list sends nothing. */
SKY_MUST_USE sky_status instances_change(aws_cluster *cluster, const char *action,
                                         const sky_list *ids);

/* Node documents. */
json_t *instances_nodes(const aws_cluster *cluster, const instances *found);

/* Waits until all of `ids` run and have their addresses, and sets the output's `nodes`. */
SKY_MUST_USE sky_status instances_await_running(aws_cluster *cluster, const sky_list *ids,
                                                json_t *output);

aws_regroup instances_regroup;
sky_operation ec2_create;
sky_operation ec2_query;
sky_operation ec2_stop;
sky_operation ec2_start;
sky_operation ec2_destroy;

#endif
