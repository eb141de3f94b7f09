/* How the launcher reaches nodes: by which address, and through what. */
#ifndef AWS_LAUNCH_REACH_H
#define AWS_LAUNCH_REACH_H

#include "aws-common/launch/cluster.h"

/* Whether the cluster's nodes get public addresses. */
bool aws_reach_has_public_ip(const aws_cluster *cluster);

/* Whether SSH goes straight to those addresses, so that a node without one needs a jump host. */
bool aws_reach_is_public(const aws_cluster *cluster);

/* A node document's `ssh`, or NULL if the node has no address. Either address may be NULL. */
json_t *aws_reach_ssh(const aws_cluster *cluster, const char *instance_id, const char *public_ip,
                      const char *private_ip, const char *user);

#endif
