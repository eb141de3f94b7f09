module_LTLIBRARIES += modules/runner/runner.la
modules_runner_runner_la_SOURCES = \
	modules/runner/accelerators.c \
	modules/runner/autostop.c \
	modules/runner/cut-off.c \
	modules/runner/download.c \
	modules/runner/follow.c \
	modules/runner/hooks.c \
	modules/runner/install.c \
	modules/runner/job.c \
	modules/runner/peers.c \
	modules/runner/printer.c \
	modules/runner/relay.c \
	modules/runner/runner.c \
	modules/runner/runner.h \
	modules/runner/script.c \
	modules/runner/secrets.c \
	modules/runner/submit.c \
	modules/runner/sync-checksums.c \
	modules/runner/sync-manifest.c \
	modules/runner/sync-send.c \
	modules/runner/sync.c \
	modules/runner/sync.h \
	modules/runner/verbs.c \
	modules/runner/wind-down.c
modules_runner_runner_la_CPPFLAGS = $(MODULE_CPPFLAGS) -Imodules/runner
modules_runner_runner_la_LDFLAGS = $(MODULE_LDFLAGS)
modules_runner_runner_la_LIBADD = $(MODULE_LIBS)

BUILT_SOURCES += modules/runner/background.sh.inc
EXTRA_DIST += modules/runner/background.sh
modules/runner/background.sh.inc: modules/runner/background.sh
	$(EMBED) $(srcdir)/modules/runner/background.sh $@
BUILT_SOURCES += modules/runner/boot.sh.inc
EXTRA_DIST += modules/runner/boot.sh
modules/runner/boot.sh.inc: modules/runner/boot.sh
	$(EMBED) $(srcdir)/modules/runner/boot.sh $@
BUILT_SOURCES += modules/runner/disk.sh.inc
EXTRA_DIST += modules/runner/disk.sh
modules/runner/disk.sh.inc: modules/runner/disk.sh
	$(EMBED) $(srcdir)/modules/runner/disk.sh $@
BUILT_SOURCES += modules/runner/drive.sh.inc
EXTRA_DIST += modules/runner/drive.sh
modules/runner/drive.sh.inc: modules/runner/drive.sh
	$(EMBED) $(srcdir)/modules/runner/drive.sh $@
BUILT_SOURCES += modules/runner/fetch.sh.inc
EXTRA_DIST += modules/runner/fetch.sh
modules/runner/fetch.sh.inc: modules/runner/fetch.sh
	$(EMBED) $(srcdir)/modules/runner/fetch.sh $@
BUILT_SOURCES += modules/runner/halting.sh.inc
EXTRA_DIST += modules/runner/halting.sh
modules/runner/halting.sh.inc: modules/runner/halting.sh
	$(EMBED) $(srcdir)/modules/runner/halting.sh $@
BUILT_SOURCES += modules/runner/hooks.sh.inc
EXTRA_DIST += modules/runner/hooks.sh
modules/runner/hooks.sh.inc: modules/runner/hooks.sh
	$(EMBED) $(srcdir)/modules/runner/hooks.sh $@
BUILT_SOURCES += modules/runner/jobs.sh.inc
EXTRA_DIST += modules/runner/jobs.sh
modules/runner/jobs.sh.inc: modules/runner/jobs.sh
	$(EMBED) $(srcdir)/modules/runner/jobs.sh $@
BUILT_SOURCES += modules/runner/mask.sh.inc
EXTRA_DIST += modules/runner/mask.sh
modules/runner/mask.sh.inc: modules/runner/mask.sh
	$(EMBED) $(srcdir)/modules/runner/mask.sh $@
BUILT_SOURCES += modules/runner/node.sh.inc
EXTRA_DIST += modules/runner/node.sh
modules/runner/node.sh.inc: modules/runner/node.sh
	$(EMBED) $(srcdir)/modules/runner/node.sh $@
BUILT_SOURCES += modules/runner/peer.sh.inc
EXTRA_DIST += modules/runner/peer.sh
modules/runner/peer.sh.inc: modules/runner/peer.sh
	$(EMBED) $(srcdir)/modules/runner/peer.sh $@
BUILT_SOURCES += modules/runner/queue.sh.inc
EXTRA_DIST += modules/runner/queue.sh
modules/runner/queue.sh.inc: modules/runner/queue.sh
	$(EMBED) $(srcdir)/modules/runner/queue.sh $@
BUILT_SOURCES += modules/runner/rank.sh.inc
EXTRA_DIST += modules/runner/rank.sh
modules/runner/rank.sh.inc: modules/runner/rank.sh
	$(EMBED) $(srcdir)/modules/runner/rank.sh $@
BUILT_SOURCES += modules/runner/relay.sh.inc
EXTRA_DIST += modules/runner/relay.sh
modules/runner/relay.sh.inc: modules/runner/relay.sh
	$(EMBED) $(srcdir)/modules/runner/relay.sh $@
BUILT_SOURCES += modules/runner/step.sh.inc
EXTRA_DIST += modules/runner/step.sh
modules/runner/step.sh.inc: modules/runner/step.sh
	$(EMBED) $(srcdir)/modules/runner/step.sh $@
BUILT_SOURCES += modules/runner/watchdog-cluster.sh.inc
EXTRA_DIST += modules/runner/watchdog-cluster.sh
modules/runner/watchdog-cluster.sh.inc: modules/runner/watchdog-cluster.sh
	$(EMBED) --terse $(srcdir)/modules/runner/watchdog-cluster.sh $@
BUILT_SOURCES += modules/runner/watchdog.sh.inc
EXTRA_DIST += modules/runner/watchdog.sh
modules/runner/watchdog.sh.inc: modules/runner/watchdog.sh
	$(EMBED) --terse $(srcdir)/modules/runner/watchdog.sh $@
BUILT_SOURCES += modules/runner/wind-down.sh.inc
EXTRA_DIST += modules/runner/wind-down.sh
modules/runner/wind-down.sh.inc: modules/runner/wind-down.sh
	$(EMBED) $(srcdir)/modules/runner/wind-down.sh $@

include modules/runner/nodes.mk

dist_man_MANS += modules/runner/sky-launch-runner.7
