module_LTLIBRARIES += modules/config-matcher/config-matcher.la
modules_config_matcher_config_matcher_la_SOURCES = \
	modules/config-matcher/admit.c \
	modules/config-matcher/config-matcher.c \
	modules/config-matcher/configure.c \
	modules/config-matcher/limits.c \
	modules/config-matcher/matcher.h \
	modules/config-matcher/rules.c
modules_config_matcher_config_matcher_la_CPPFLAGS = $(MODULE_CPPFLAGS)
modules_config_matcher_config_matcher_la_LDFLAGS = $(MODULE_LDFLAGS)
modules_config_matcher_config_matcher_la_LIBADD = $(MODULE_LIBS)

dist_man_MANS += modules/config-matcher/sky-launch-config-matcher.7
