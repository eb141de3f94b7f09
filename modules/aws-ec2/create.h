/* The one operation that aws-ec2 does not share with the other back ends. */
#ifndef AWS_EC2_CREATE_H
#define AWS_EC2_CREATE_H

#include <sky/module.h>

sky_operation ec2_create;

#endif
