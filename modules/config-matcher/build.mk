module_LTLIBRARIES += modules/config-matcher/config-matcher.la
modules_config_matcher_config_matcher_la_SOURCES = modules/config-matcher/config-matcher.c
modules_config_matcher_config_matcher_la_CPPFLAGS = $(MODULE_CPPFLAGS)
modules_config_matcher_config_matcher_la_LDFLAGS = $(MODULE_LDFLAGS)
modules_config_matcher_config_matcher_la_LIBADD = $(MODULE_LIBS)
