# The unit tests, which `make check` runs. A folder adds one, under `if HAVE_TEST_LIBRARIES`, with:
#   unit_tests += tests/unit/test-NAME
#   tests_unit_test_NAME_CPPFLAGS = $(UNIT_CPPFLAGS)
#   tests_unit_test_NAME_LDADD = $(UNIT_LIBS)

UNIT_CPPFLAGS = $(CORE_CPPFLAGS) $(CUNIT_CFLAGS) -DSOURCE_DIR='"$(abs_srcdir)"'
UNIT_LIBS = tests/unit/libunit.la libcore.la $(CUNIT_LIBS)

if HAVE_TEST_LIBRARIES
check_PROGRAMS += $(unit_tests)
TESTS += $(unit_tests)

check_LTLIBRARIES += tests/unit/libunit.la
tests_unit_libunit_la_SOURCES = tests/unit/unit.c tests/unit/unit.h
tests_unit_libunit_la_CPPFLAGS = $(UNIT_CPPFLAGS)

include tests/unit/core.mk
include tests/unit/aws.mk
else
check-local:
	@echo "The tests need CUnit and Linux-PAM 1.4 or later, with headers." >&2; exit 1
endif

# The next two need a build that is installed under its own folder, as ./bootstrap leaves it.
.PHONY: own-install sweep vm-tests
own-install:
	@test '$(prefix)' = '$(abs_builddir)/prefix' || \
		{ echo 'Configure with --prefix=$(abs_builddir)/prefix' >&2; exit 1; }
	$(MAKE) $(AM_MAKEFLAGS) install

# The whole crash sweep.
sweep: own-install
	SKY_LAUNCH_SWEEP=all SKY_LAUNCH_BUILD_DIR='$(abs_builddir)' \
		SKY_LAUNCH_TEST_WORLDS=$${SKY_LAUNCH_TEST_WORLDS:-12} '$(srcdir)/tests/bed/pytest' -q \
		--show-capture=no '$(srcdir)/tests/e2e/sweep'

# What needs a kernel of its own, or arm64. $(PYTEST_FLAGS) goes to pytest.
vm-tests: own-install
	'$(srcdir)/bootstrap' need qemu-system-x86 qemu-system-arm e2fsprogs kmod
	image=$$('$(srcdir)/tests/bed/vm-image') && SKY_LAUNCH_BED_VM_IMAGE=$$image \
		SKY_LAUNCH_BUILD_DIR='$(abs_builddir)' SKY_LAUNCH_TEST_WORLDS=$${SKY_LAUNCH_TEST_WORLDS:-1} \
		'$(srcdir)/tests/bed/pytest' -v --durations=0 -m vm $(PYTEST_FLAGS) '$(srcdir)/tests/e2e/aws'

include tests/fuzz/build.mk

# All that the tests run, without running it.
.PHONY: check-programs
check-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_LTLIBRARIES) $(check_PROGRAMS)

EXTRA_DIST += .clang-format .clang-tidy .mypy.ini .ruff.toml tests/abi tests/bed tests/bench tests/e2e tests/records \
	tests/pytest.ini

# Folders go into the tarball whole, so what a build or a test left in them is taken out.
dist-hook:
	chmod -R u+w '$(distdir)/tests'
	cd '$(distdir)/tests' && rm -f e2e/aws/*probe && find . -depth \( -name '*.o' -o -name .dirstamp \
		-o -name .deps -o -name .libs -o -name __pycache__ \) -exec rm -rf {} +
