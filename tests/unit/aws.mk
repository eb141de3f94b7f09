# The tests of aws-common. They link its objects directly, to reach what it does not export.

AWS_UNIT_CPPFLAGS = $(UNIT_CPPFLAGS) -I$(srcdir)/modules
AWS_UNIT_LIBS = libaws.la $(UNIT_LIBS)

unit_tests += tests/unit/test-aws-signing
tests_unit_test_aws_signing_CPPFLAGS = $(AWS_UNIT_CPPFLAGS)
tests_unit_test_aws_signing_LDADD = $(AWS_UNIT_LIBS)

unit_tests += tests/unit/test-aws-protocol
tests_unit_test_aws_protocol_CPPFLAGS = $(AWS_UNIT_CPPFLAGS)
tests_unit_test_aws_protocol_LDADD = $(AWS_UNIT_LIBS)

unit_tests += tests/unit/test-aws-profile
tests_unit_test_aws_profile_CPPFLAGS = $(AWS_UNIT_CPPFLAGS)
tests_unit_test_aws_profile_LDADD = $(AWS_UNIT_LIBS)

unit_tests += tests/unit/test-aws-select
tests_unit_test_aws_select_CPPFLAGS = $(AWS_UNIT_CPPFLAGS)
tests_unit_test_aws_select_LDADD = $(AWS_UNIT_LIBS)

unit_tests += tests/unit/test-aws-launch
tests_unit_test_aws_launch_CPPFLAGS = $(AWS_UNIT_CPPFLAGS)
tests_unit_test_aws_launch_LDADD = $(AWS_UNIT_LIBS)

unit_tests += tests/unit/test-aws-template
tests_unit_test_aws_template_CPPFLAGS = $(AWS_UNIT_CPPFLAGS)
tests_unit_test_aws_template_LDADD = $(AWS_UNIT_LIBS)

unit_tests += tests/unit/test-redact
tests_unit_test_redact_CPPFLAGS = $(AWS_UNIT_CPPFLAGS)
tests_unit_test_redact_LDADD = $(UNIT_LIBS)
tests_unit_test_redact_SOURCES = tests/unit/test-redact.c modules/aws-trial/redact.c

# The end-to-end tests drive the client through this.
check_PROGRAMS += tests/e2e/aws/s3-probe
tests_e2e_aws_s3_probe_CPPFLAGS = $(AWS_UNIT_CPPFLAGS)
tests_e2e_aws_s3_probe_LDADD = libaws.la libcore.la

check_PROGRAMS += tests/e2e/aws/probe
tests_e2e_aws_probe_CPPFLAGS = $(AWS_UNIT_CPPFLAGS)
tests_e2e_aws_probe_LDADD = libaws.la libcore.la
