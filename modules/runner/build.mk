module_LTLIBRARIES += modules/runner/runner.la
modules_runner_runner_la_SOURCES = \
	modules/runner/follow.c \
	modules/runner/install.c \
	modules/runner/job.c \
	modules/runner/runner.c \
	modules/runner/runner.h \
	modules/runner/sync.c \
	modules/runner/verbs.c
modules_runner_runner_la_CPPFLAGS = $(MODULE_CPPFLAGS) -Imodules/runner
modules_runner_runner_la_LDFLAGS = $(MODULE_LDFLAGS)
modules_runner_runner_la_LIBADD = $(MODULE_LIBS)

BUILT_SOURCES += modules/runner/jobs.sh.inc modules/runner/node.sh.inc modules/runner/step.sh.inc
EXTRA_DIST += modules/runner/jobs.sh modules/runner/node.sh modules/runner/step.sh
modules/runner/jobs.sh.inc: modules/runner/jobs.sh
	$(EMBED) $(srcdir)/modules/runner/jobs.sh $@
modules/runner/node.sh.inc: modules/runner/node.sh
	$(EMBED) $(srcdir)/modules/runner/node.sh $@
modules/runner/step.sh.inc: modules/runner/step.sh
	$(EMBED) $(srcdir)/modules/runner/step.sh $@
BUILT_SOURCES += modules/runner/fetch.sh.inc
EXTRA_DIST += modules/runner/fetch.sh
modules/runner/fetch.sh.inc: modules/runner/fetch.sh
	$(EMBED) $(srcdir)/modules/runner/fetch.sh $@
BUILT_SOURCES += modules/runner/gpus.sh.inc
EXTRA_DIST += modules/runner/gpus.sh
modules/runner/gpus.sh.inc: modules/runner/gpus.sh
	$(EMBED) $(srcdir)/modules/runner/gpus.sh $@
