module_LTLIBRARIES += modules/script/script.la
modules_script_script_la_SOURCES = \
	modules/script/program.c \
	modules/script/program.h \
	modules/script/script.c
modules_script_script_la_CPPFLAGS = $(MODULE_CPPFLAGS)
modules_script_script_la_LDFLAGS = $(MODULE_LDFLAGS)
modules_script_script_la_LIBADD = $(MODULE_LIBS)

dist_examples_SCRIPTS = modules/script/folders.py

dist_man_MANS += modules/script/sky-launch-script.7
