module_LTLIBRARIES += aws-ec2.la
aws_ec2_la_CPPFLAGS = $(AWS_CPPFLAGS)
aws_ec2_la_LDFLAGS = $(MODULE_LDFLAGS)
aws_ec2_la_LIBADD = libsky-launch-aws.la $(MODULE_LIBS)
aws_ec2_la_SOURCES = \
	modules/aws-ec2/create.c modules/aws-ec2/create.h \
	modules/aws-ec2/module.c \
	modules/aws-ec2/replace.c

dist_man_MANS += modules/aws-ec2/sky-launch-aws-ec2.7
