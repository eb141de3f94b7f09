module_LTLIBRARIES += aws-cfn.la
aws_cfn_la_CPPFLAGS = $(AWS_CPPFLAGS)
aws_cfn_la_LDFLAGS = $(MODULE_LDFLAGS)
aws_cfn_la_LIBADD = libsky-launch-aws.la $(MODULE_LIBS)
aws_cfn_la_SOURCES = \
	modules/aws-cfn/kind.h \
	modules/aws-cfn/module.c

include modules/aws-cfn/deep-learning/build.mk
include modules/aws-cfn/slurm/build.mk
