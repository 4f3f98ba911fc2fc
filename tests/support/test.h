// What every test program includes. Whatever the support library hands out (strings, runs, reports,
// folders, processes) belongs to the running test, and is released when it passes or fails.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/memory.h"

// Starts a test's definition.
#define DEFINE_TEST(name) static void name(void **state __attribute__((unused)))

// An entry of the list of tests. TEST_IF leaves out a test that has no meaning on this machine.
#define TEST(name) TEST_IF(true, name)
#define TEST_IF(applies, name)                                                                               \
    {                                                                                                        \
        (applies) ? #name : NULL, name, prepare_test, release_deferred, NULL                                 \
    }

// The program's main(). Its one optional argument is a pattern for test names, such as 'cgroup*'.
#define RUN_TESTS(...)                                                                                       \
    int main(int argc, char **argv)                                                                          \
    {                                                                                                        \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                                     \
        prepare_tests(argc, argv);                                                                           \
        return cmocka_run_group_tests_name(argv[0], tests, NULL, NULL) != 0;                                 \
    }

void prepare_tests(int argc, char **argv);
int prepare_test(void **state);
int release_deferred(void **state);

// Calls `release(object)` when the test ends, latest first. Returns `object`.
void *defer(void (*release)(void *), void *object);

// A formatted string.
char *text(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

_Noreturn void fail_test_at(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define fail_test(...) fail_test_at(__FILE__, __LINE__, __VA_ARGS__)

// Unlike cmocka's assertions, the static analyser knows that these do not return on failure.
#define check(condition) ((condition) ? (void)0 : fail_test("not true: %s", #condition))
#define assert_between(value, low, high) assert_between_at(__FILE__, __LINE__, #value, value, low, high)
#define assert_near(value, expected, margin)                                                                 \
    assert_between(value, (expected) - (margin), (expected) + (margin))
#define assert_contains(whole, part) assert_contains_at(__FILE__, __LINE__, whole, part, true)
#define assert_lacks(whole, part) assert_contains_at(__FILE__, __LINE__, whole, part, false)

void assert_between_at(const char *file, int line, const char *name, double value, double low, double high);
void assert_contains_at(const char *file, int line, const char *whole, const char *part, bool wanted);

// cmocka's fail() would hide the one in base/error.h. Use fail_test().
#undef fail
#undef fail_msg
