/* The addresses that may reach a cluster. */
#ifndef AWS_LAUNCH_SOURCES_H
#define AWS_LAUNCH_SOURCES_H

#include "aws-common/launch/cluster.h"

/* An IPv4 or IPv6 address or range as AWS stores it: with a length, and its host bits cleared.
 * NULL if the text is neither. */
const char *aws_cidr_normalize(sky_call *call, const char *text);

/* The ranges of aws.ingress_cidrs, normalized and sorted. It calls nothing. */
sky_list aws_sources_configured(const aws_cluster *cluster);

/* Those, or if there are none, the caller's own public address; for private addresses, the VPC's
 * ranges. */
SKY_MUST_USE sky_status aws_sources_find(aws_cluster *cluster, const char *vpc_id,
                                         sky_list *sources);

#endif
