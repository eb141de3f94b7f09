module_LTLIBRARIES += modules/local/local.la
modules_local_local_la_SOURCES = \
	modules/local/hardware.c \
	modules/local/hardware.h \
	modules/local/local.c \
	modules/local/nodes.c \
	modules/local/nodes.h
modules_local_local_la_CPPFLAGS = $(MODULE_CPPFLAGS) -Imodules/local
modules_local_local_la_LDFLAGS = $(MODULE_LDFLAGS)
modules_local_local_la_LIBADD = $(MODULE_LIBS)

BUILT_SOURCES += modules/local/node.sh.inc
EXTRA_DIST += modules/local/node.sh
modules/local/node.sh.inc: modules/local/node.sh
	$(EMBED) $(srcdir)/modules/local/node.sh $@
