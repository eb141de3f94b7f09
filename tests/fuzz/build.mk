# `make fuzzer`, in a build with --enable-fuzzing. `./bootstrap fuzz` makes and runs it.

EXTRA_DIST += tests/fuzz/run tests/fuzz/seeds tests/fuzz/words

if FUZZING
# Clang puts the sanitizers' runtime in the program alone.
SHARED_LDFLAGS += -Wl,-z,undefs

noinst_PROGRAMS = tests/fuzz/fuzz
tests_fuzz_fuzz_CPPFLAGS = $(AWS_CPPFLAGS) -I$(srcdir) -DSOURCE_DIR='"$(abs_srcdir)"' \
	-DMODULEDIR='"$(abs_builddir)/.libs"'
tests_fuzz_fuzz_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer -no-install -export-dynamic
tests_fuzz_fuzz_LDADD = libsky-launch-aws.la $(MODULE_LIBS)
tests_fuzz_fuzz_SOURCES = \
	modules/aws-trial/redact.c \
	tests/fuzz/fuzz.h \
	tests/fuzz/main.c \
	tests/fuzz/mutate.c \
	tests/fuzz/outside.c \
	tests/fuzz/targets.c

fuzzer: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) tests/fuzz/fuzz $(module_LTLIBRARIES)
	cd .libs && ln -sf ../modules/*/.libs/*.so .
endif
