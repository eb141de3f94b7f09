/* What every unit test program shares. A program defines `unit_tests`; unit.c has its main. */
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <sky/module.h>

#include <CUnit/CUnit.h>

typedef struct unit_test {
    const char *name;
    void (*run)(sky_call *call);
} unit_test;

/* Ends with an empty row. Each test gets a call of its own, and runs in an empty folder that is
 * also its HOME. */
extern const unit_test unit_tests[];

/* clang-format off */
#define UNIT_TEST(function) {#function, function}
/* clang-format on */

/* Like CUnit's own assertions, but a failure shows both values. */
#define ASSERT_TEXT(actual, expected) unit_compare(__FILE__, __LINE__, actual, expected, false)
#define ASSERT_CONTAINS(actual, part) unit_compare(__FILE__, __LINE__, actual, part, true)
#define ASSERT_STATUS(call, actual, expected)                                                      \
    unit_status(__FILE__, __LINE__, call, actual, expected)
#define ASSERT_SUCCESS(call, actual) ASSERT_STATUS(call, actual, SKY_SUCCESS)

bool unit_compare(const char *file, int line, const char *actual, const char *expected, bool part);
bool unit_status(const char *file, int line, sky_call *call, sky_status actual,
                 sky_status expected);

/* Writes a file in the test's folder and returns its absolute path. */
const char *unit_file(sky_call *call, const char *name, const char *content);

/* The path of `name` in the reference data beside the checkout, or NULL, after saying that the test
 * is skipped, where that is absent. */
const char *unit_shared_data(sky_call *call, const char *name);

#endif
