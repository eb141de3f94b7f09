# The whole core is one library: modules see its sky_ functions, and the command only calls it.

CORE_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir) $(YAML_CFLAGS) \
	-DSYSCONFDIR='"$(sysconfdir)"' -DMODULEDIR='"$(moduledir)"'

noinst_LTLIBRARIES += libcore.la
libcore_la_CPPFLAGS = $(CORE_CPPFLAGS)
libcore_la_LIBADD = $(JANSSON_LIBS) $(YAML_LIBS) $(LTDL_LIBS)
libcore_la_SOURCES = \
	core/base/buffer.c \
	core/base/call.c core/base/call.h \
	core/base/file.c core/base/file.h \
	core/base/interrupt.c core/base/interrupt.h \
	core/base/json.c \
	core/base/output.c core/base/output.h \
	core/base/paths.c \
	core/base/process.c \
	core/base/suggest.c \
	core/base/table.c \
	core/base/text-file.c \
	core/base/text.c \
	core/base/value.c \
	core/base/yaml.c core/base/yaml.h \
	core/cluster/resources.c

lib_LTLIBRARIES += libsky-launch.la
libsky_launch_la_SOURCES =
libsky_launch_la_LIBADD = libcore.la
libsky_launch_la_LDFLAGS = $(SHARED_LDFLAGS) -version-info 1:0:0 \
	-Wl,--version-script=$(srcdir)/core/exports.map
EXTRA_libsky_launch_la_DEPENDENCIES = core/exports.map

pkgconfig_DATA = sky-launch.pc
EXTRA_DIST += core/exports.map
