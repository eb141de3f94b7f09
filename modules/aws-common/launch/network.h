/* The VPC and subnet of a launch. Nothing here changes anything. */
#ifndef AWS_LAUNCH_NETWORK_H
#define AWS_LAUNCH_NETWORK_H

#include "aws-common/client/request.h"

typedef struct aws_network {
    const char *vpc_id;
    const char *subnet_id;
    const char *zone_name;
} aws_network;

/* Finds the VPC of aws.vpc_name, else the default one, and in it a subnet that the internet can
 * reach. `zone` is a name, an id, or NULL for any. */
SKY_MUST_USE sky_status aws_network_find(aws_client *client, const char *zone,
                                         aws_network *network);

#endif
