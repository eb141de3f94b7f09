module_LTLIBRARIES += aws-s3.la
aws_s3_la_CPPFLAGS = $(AWS_CPPFLAGS)
aws_s3_la_LDFLAGS = $(MODULE_LDFLAGS)
aws_s3_la_LIBADD = libsky-launch-aws.la $(MODULE_LIBS)
aws_s3_la_SOURCES = \
	modules/aws-s3/hooks.c \
	modules/aws-s3/module.c \
	modules/aws-s3/mount.c modules/aws-s3/mount.h \
	modules/aws-s3/options.c \
	modules/aws-s3/policy.c \
	modules/aws-s3/sources.c \
	modules/aws-s3/stage.c \
	modules/aws-s3/store.c modules/aws-s3/store.h \
	modules/aws-s3/survey.c \
	modules/aws-s3/verb-delete.c \
	modules/aws-s3/verb-ls.c

BUILT_SOURCES += modules/aws-s3/cache.sh.inc
EXTRA_DIST += modules/aws-s3/cache.sh
modules/aws-s3/cache.sh.inc: modules/aws-s3/cache.sh
	$(EMBED) $(srcdir)/modules/aws-s3/cache.sh $@
BUILT_SOURCES += modules/aws-s3/mounts.sh.inc
EXTRA_DIST += modules/aws-s3/mounts.sh
modules/aws-s3/mounts.sh.inc: modules/aws-s3/mounts.sh
	$(EMBED) $(srcdir)/modules/aws-s3/mounts.sh $@
BUILT_SOURCES += modules/aws-s3/rclone.sh.inc
EXTRA_DIST += modules/aws-s3/rclone.sh
modules/aws-s3/rclone.sh.inc: modules/aws-s3/rclone.sh
	$(EMBED) $(srcdir)/modules/aws-s3/rclone.sh $@
BUILT_SOURCES += modules/aws-s3/saving.sh.inc
EXTRA_DIST += modules/aws-s3/saving.sh
modules/aws-s3/saving.sh.inc: modules/aws-s3/saving.sh
	$(EMBED) $(srcdir)/modules/aws-s3/saving.sh $@
BUILT_SOURCES += modules/aws-s3/watch.sh.inc
EXTRA_DIST += modules/aws-s3/watch.sh
modules/aws-s3/watch.sh.inc: modules/aws-s3/watch.sh
	$(EMBED) $(srcdir)/modules/aws-s3/watch.sh $@

dist_man_MANS += modules/aws-s3/sky-launch-aws-s3.7
