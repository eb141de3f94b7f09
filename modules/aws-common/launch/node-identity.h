/* Who the nodes are to AWS. */
#ifndef AWS_LAUNCH_NODE_IDENTITY_H
#define AWS_LAUNCH_NODE_IDENTITY_H

#include "aws-common/launch/cluster.h"

/* Gives the name of the nodes' instance profile, or NULL if they need none. One that
 * aws.remote_identity names is used without any call to IAM. Otherwise, for aws.use_ssm, the user's
 * own is made if it is missing; it allows Session Manager and nothing else, and is kept. */
SKY_MUST_USE sky_status aws_node_identity_ensure(aws_cluster *cluster, const char **profile);

/* Sets the `file_mounts` of an identity: the credentials file if `chosen` is LOCAL_CREDENTIALS,
 * with a warning, and else none. Only the path is recorded. */
SKY_MUST_USE sky_status aws_node_identity_files(sky_call *call, const char *chosen,
                                                json_t *identity);

#endif
