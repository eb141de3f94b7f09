/* aws-asg: clusters, pools, ECS capacity and batch queues on Auto Scaling groups. */
#include "aws-common/catalog/select.h"
#include "aws-common/catalog/verbs.h"
#include "aws-common/launch/cluster.h"
#include "aws-common/launch/reserved-offers.h"
#include "aws-common/launch/settings.h"

/* clang-format off */
static const sky_verb verbs[] = {
    AWS_CATALOG_VERBS,
    {0},
};
/* clang-format on */

SKY_MODULE(.name = "aws-asg", .version = MODULE_VERSION, .summary = "Auto Scaling groups on AWS",
           .cloud = "aws", .verbs = verbs, .settings = aws_settings, .check = aws_check,
           .select = aws_select_reserved, .list_accelerators = aws_list_accelerators);
