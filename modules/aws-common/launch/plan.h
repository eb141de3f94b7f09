/* All that a cluster's machines need before they can be launched, by whichever back end. */
#ifndef AWS_LAUNCH_PLAN_H
#define AWS_LAUNCH_PLAN_H

#include "aws-common/launch/access.h"
#include "aws-common/launch/image.h"

typedef struct aws_plan {
    aws_image image;
    aws_access access;
} aws_plan;

/* Connects and looks everything up; only then does it make the key pair and the group. */
SKY_MUST_USE sky_status aws_plan_prepare(aws_cluster *cluster, aws_plan *plan);

/* What later operations need of the plan: image_id, ssh_user, vpc_id, subnet_id and group_id. */
json_t *aws_plan_receipt(sky_call *call, const aws_plan *plan);

/* The parameters that RunInstances and a launch template's data have in common. */
json_t *aws_specification(const aws_cluster *cluster, const aws_plan *plan);

#endif
