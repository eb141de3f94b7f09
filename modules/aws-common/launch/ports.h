/* Opening and closing a cluster's ports, for every AWS back end. Each needs the `vpc_id` of
 * aws_plan_receipt in the cluster's receipt. */
#ifndef AWS_LAUNCH_PORTS_H
#define AWS_LAUNCH_PORTS_H

#include "aws-common/launch/cluster.h"

/* Puts the cluster's machines into one more group, unless they are in it. */
typedef sky_status aws_attach(aws_cluster *cluster, const char *group_id);

SKY_MUST_USE sky_status aws_open_ports(sky_call *call, json_t *input, aws_attach *attach);
sky_operation aws_close_ports;

#endif
