module_LTLIBRARIES += aws-asg.la
aws_asg_la_CPPFLAGS = $(AWS_CPPFLAGS)
aws_asg_la_LDFLAGS = $(MODULE_LDFLAGS)
aws_asg_la_LIBADD = libsky-launch-aws.la $(MODULE_LIBS) -lm
aws_asg_la_SOURCES = \
	modules/aws-asg/cluster.c modules/aws-asg/cluster.h \
	modules/aws-asg/gpu-check.c modules/aws-asg/gpu-check.h \
	modules/aws-asg/module.c \
	modules/aws-asg/parts.c modules/aws-asg/parts.h \
	modules/aws-asg/replace.c

include modules/aws-asg/batch/build.mk
include modules/aws-asg/ecs/build.mk
include modules/aws-asg/pool/build.mk

dist_man_MANS += modules/aws-asg/sky-launch-aws-asg.7
