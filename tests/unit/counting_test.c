// Tests of how tests are counted: what TEST_IF prints, and the verdict that scripts/count-tests gives on it.
// This program runs itself again, with settings that leave out or skip its two examples.
#include "tests/support/process.h"
#include "tests/support/test.h"

DEFINE_TEST(example_with_a_condition)
{
    assert_null(getenv("LEAVE_OUT"));
}

DEFINE_TEST(example_that_may_skip)
{
    if (getenv("SKIP"))
        skip();
    assert_null(getenv("SKIP"));
}

// Returns a log in which the examples seem to be live tests, since only unit tests may skip in CI.
static const char *log_of_examples(const char *const *settings)
{
    const char *program = temp_path("live_test"), *log = temp_path("log");
    copy_program(build_path("tests/unit/counting_test"), program);
    const char *const *command = join_args(ARGS("env", "ONLY=example*"), settings);
    write_text(log,
               finish(start_args(join_args(command, ARGS("scripts/run-tests", program)), NULL, NULL))->out);
    return log;
}

static const char *count(const char *ci, const char *log, int status)
{
    return expect_status(run("env", ci, "scripts/count-tests", log), status)->out;
}

DEFINE_TEST(a_test_that_is_left_out_is_shown_and_does_not_fail_ci)
{
    const char *log = log_of_examples(ARGS("LEAVE_OUT=1"));
    const char *shown = "example_with_a_condition runs only if !getenv(\"LEAVE_OUT\")\n";
    assert_contains(read_file(log, NULL), text("[ LEFT OUT ] %s", shown));
    assert_contains(count("CI=true", log, 0), text("live_test: %s1 left out\n1 passed, 0 failed\n", shown));
}

DEFINE_TEST(only_a_chosen_test_whose_condition_is_false_is_left_out)
{
    assert_string_equal(count("CI=true", log_of_examples(ARGS(NULL)), 0), "2 passed, 0 failed\n");
    const char *log = log_of_examples(ARGS("LEAVE_OUT=1", "ONLY=example_that*"));
    assert_string_equal(count("CI=true", log, 0), "1 passed, 0 failed\n");
}

DEFINE_TEST(a_skipped_test_fails_only_in_ci)
{
    const char *log = log_of_examples(ARGS("SKIP=1"));
    assert_string_equal(count("CI=", log, 0), "1 passed, 0 failed, 1 skipped\n");
    assert_contains(count("CI=true", log, 1), "example_that_may_skip skipped in CI\n1 passed, 1 failed\n");
}

// Writes a test program that is a shell script. Its one test passes if the commands succeed.
static const char *script_program(const char *name, const char *commands)
{
    const char *path = temp_path(name);
    write_text(path, text("#!/bin/sh\necho '[ RUN      ] %s'\n"
                          "if %s; then echo '[       OK ] %s'; else echo '[  FAILED  ] %s'; fi\n",
                          name, commands, name, name));
    run_ok("chmod", "+x", path);
    return path;
}

DEFINE_TEST(a_failure_is_shown_with_the_start_and_end_of_its_message)
{
    const char *log = temp_path("log");
    write_text(log, run_ok("scripts/run-tests", script_program("chatty", "echo harmless"),
                           script_program("broken", "seq 1000 2000 && false"))
                        ->out);
    const char *said = count("CI=", log, 1);
    assert_contains(said, "/broken: broken\n    1000\n    1001\n");
    assert_contains(said, "    1999\n    2000\n1 passed, 1 failed\n");
    assert_lacks(said, "    1500\n");
    assert_lacks(said, "harmless");
}

// The reader and the writer of a pipe can end only if they run at the same time.
DEFINE_TEST(programs_run_side_by_side_and_a_lone_one_after_them)
{
    const char *pipe = temp_path("pipe"), *copy = temp_path("copy"), *log = temp_path("log");
    run_ok("mkfifo", pipe);
    const char *lone = script_program("lone", text("[ -s %s ]", copy));
    write_text(log, run_ok("env", "JOBS=2", text("ALONE=%s", lone), "scripts/run-tests", lone,
                           script_program("reader", text("cat %s >%s", pipe, copy)),
                           script_program("writer", text("echo word >%s", pipe)))
                        ->out);
    assert_string_equal(count("CI=true", log, 0), "3 passed, 0 failed\n");
}

RUN_TESTS(TEST_IF(!getenv("LEAVE_OUT"), example_with_a_condition), TEST(example_that_may_skip),
          TEST(a_test_that_is_left_out_is_shown_and_does_not_fail_ci),
          TEST(only_a_chosen_test_whose_condition_is_false_is_left_out),
          TEST(a_skipped_test_fails_only_in_ci),
          TEST(a_failure_is_shown_with_the_start_and_end_of_its_message),
          TEST(programs_run_side_by_side_and_a_lone_one_after_them))
