/* The main function of every unit test program, and its assertions. */
#include "tests/unit/unit.h"

#include "core/base/call.h"

#include <CUnit/Basic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool report(bool passed, const char *file, int line, const char *message)
{
    return CU_assertImplementation(passed, (unsigned)line, message, file, "", CU_FALSE);
}

bool unit_compare(const char *file, int line, const char *actual, const char *expected, bool part)
{
    bool passed = actual == expected || sky_equal(actual, expected) ||
                  (part && actual != NULL && strstr(actual, expected) != NULL);
    if (!passed) {
        fprintf(stderr, "\n%s:%d:\n  expected%s: %s\n  actual: %s\n", file, line,
                part ? " within" : "", expected != NULL ? expected : "NULL",
                actual != NULL ? actual : "NULL");
    }
    return report(passed, file, line, "the texts differ");
}

bool unit_status(const char *file, int line, sky_call *call, sky_status actual, sky_status expected)
{
    if (actual != expected) {
        fprintf(stderr, "\n%s:%d: expected %s, got %s: %s\n", file, line, sky_status_name(expected),
                sky_status_name(actual), sky_reason(call));
    }
    return report(actual == expected, file, line, "the statuses differ");
}

const char *unit_file(sky_call *call, const char *name, const char *content)
{
    const char *path = sky_absolute_path(call, name);
    ASSERT_SUCCESS(call, sky_write_file(call, path, content, strlen(content), 0644));
    return path;
}

const char *unit_shared_data(sky_call *call, const char *name)
{
    const char *path = sky_format(call, "%s/../shared/data/%s", SOURCE_DIR, name);
    if (access(path, R_OK) != 0) {
        printf("skipped: ../shared/data/%s is absent ... ", name);
        return NULL;
    }
    return path;
}

static void run_current_test(void)
{
    const unit_test *test = unit_tests;
    while (!sky_equal(test->name, CU_get_current_test()->pName)) {
        test++;
    }
    /* A fatal assertion jumps out of this function, and the test's memory is then left. */
    sky_call *call = call_begin();
    const char *temporary = sky_getenv("TMPDIR") != NULL ? sky_getenv("TMPDIR") : "/tmp";
    char *folder = sky_format(call, "%s/sky-launch-unit-XXXXXX", temporary);
    CU_ASSERT_FATAL(mkdtemp(folder) != NULL && chdir(folder) == 0);
    setenv("HOME", folder, true);

    test->run(call);

    CU_ASSERT(chdir("/") == 0);
    ASSERT_SUCCESS(call, sky_remove_tree(call, folder));
    sky_scratch_end(&call);
}

int main(int count, char **arguments)
{
    (void)count;
    unsetenv("SKY_LAUNCH_STATE_DIR");
    unsetenv("SKY_LAUNCH_CATALOG");
    unsetenv("XDG_STATE_HOME");
    unsetenv("XDG_CACHE_HOME");
    if (CU_initialize_registry() != CUE_SUCCESS) {
        return EXIT_FAILURE;
    }
    CU_pSuite suite = CU_add_suite(basename(arguments[0]), NULL, NULL);
    for (const unit_test *test = unit_tests; test->name != NULL; test++) {
        CU_add_test(suite, test->name, run_current_test);
    }
    CU_basic_set_mode(CU_BRM_VERBOSE);
    CU_basic_run_tests();
    bool passed = CU_get_number_of_tests_run() > 0 && CU_get_number_of_failures() == 0;
    CU_cleanup_registry();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
