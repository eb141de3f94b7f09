# What the providers of machines that are already there share. It has no state, so each links a copy.

MACHINE_CPPFLAGS = $(MODULE_CPPFLAGS) -I$(srcdir)/modules

noinst_LTLIBRARIES += libmachine.la
libmachine_la_SOURCES = \
	modules/machine-common/hardware.c \
	modules/machine-common/machine.c \
	modules/machine-common/machine.h
libmachine_la_CPPFLAGS = $(MACHINE_CPPFLAGS) -Imodules/machine-common

BUILT_SOURCES += modules/machine-common/node.sh.inc
EXTRA_DIST += modules/machine-common/node.sh
modules/machine-common/node.sh.inc: modules/machine-common/node.sh
	$(EMBED) $(srcdir)/modules/machine-common/node.sh $@

# For the runner, and for the user data of pools.
BUILT_SOURCES += modules/machine-common/gpus.sh.inc
EXTRA_DIST += modules/machine-common/gpus.sh
modules/machine-common/gpus.sh.inc: modules/machine-common/gpus.sh
	$(EMBED) --terse $(srcdir)/modules/machine-common/gpus.sh $@

# For the idle limits of the runner and of Slurm.
BUILT_SOURCES += modules/machine-common/activity.sh.inc
EXTRA_DIST += modules/machine-common/activity.sh
modules/machine-common/activity.sh.inc: modules/machine-common/activity.sh
	$(EMBED) --terse $(srcdir)/modules/machine-common/activity.sh $@
