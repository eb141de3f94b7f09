module_LTLIBRARIES += modules/local/local.la
modules_local_local_la_SOURCES = \
	modules/local/local.c \
	modules/local/nodes.c \
	modules/local/nodes.h
modules_local_local_la_CPPFLAGS = $(MACHINE_CPPFLAGS)
modules_local_local_la_LDFLAGS = $(MODULE_LDFLAGS)
modules_local_local_la_LIBADD = libmachine.la $(MODULE_LIBS)

dist_man_MANS += modules/local/sky-launch-local.7
