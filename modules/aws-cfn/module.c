/* aws-cfn: a cluster is one CloudFormation stack. */
#include "aws-cfn/kind.h"

SKY_MODULE(.name = "aws-cfn", .version = MODULE_VERSION, .summary = "CloudFormation stacks on AWS",
           .cloud = "aws", .check = aws_check);
