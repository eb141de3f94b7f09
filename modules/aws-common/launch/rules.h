/* The inbound rules of a security group. Only ever pass a group that is ours. */
#ifndef AWS_LAUNCH_RULES_H
#define AWS_LAUNCH_RULES_H

#include "aws-common/launch/group.h"

/* These two add the rules that the group's description lacks. One that is there by then is fine. */

/* SSH from the sources, and everything among the group's members. */
SKY_MUST_USE sky_status aws_rules_allow_nodes(aws_client *client, const aws_group *group,
                                              const sky_list *sources);

/* `ports` is a list of {from, to}. */
SKY_MUST_USE sky_status aws_rules_open(aws_client *client, const aws_group *group,
                                       const json_t *ports, const sky_list *sources);

/* Takes `ports`, or all if it is NULL, out of the rules that aws_rules_open made. */
SKY_MUST_USE sky_status aws_rules_close(aws_client *client, const aws_group *group,
                                        const json_t *ports);

#endif
