/* The account's vCPU quotas. */
#ifndef AWS_LAUNCH_QUOTA_H
#define AWS_LAUNCH_QUOTA_H

#include "aws-common/launch/cluster.h"

/* Fails with SKY_QUOTA if the whole cluster does not fit beside what runs in its region, class and
 * market. If AWS will not tell, it succeeds: a launch has the last word. */
SKY_MUST_USE sky_status aws_quota_check(const aws_cluster *cluster);

/* After that: whether AWS did tell. */
bool aws_quota_is_known(const aws_cluster *cluster);

/* "8 vCPUs of on-demand G and VT instances (quota L-DB2E81BA)". */
const char *aws_quota_need(const aws_cluster *cluster);

#endif
