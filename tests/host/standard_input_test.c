// Tests what report and annotate read when no file is named: the default file, and never standard
// input.
#include "tests/support/process.h"
#include "tests/support/profiles.h"

static const char *profile_of(const char *function)
{
    struct profile *profile = test_profile("cpu-clock", true);
    add_samples(profile, text("main;%s", function), "comm=server", 5);
    return saved(profile);
}

// The script runs beside a default file. In it, $k is ktally and $1 is another profile.
static struct process *start_script(const char *script)
{
    const char *folder = temp_folder();
    run_ok("cp", profile_of("from_default"), text("%s/ktally.pb.gz", folder));
    return start("sh", "-c", text("k=$(realpath \"$0\") && cd \"$2\" && { %s; }", script), ktally_path(),
                 profile_of("from_input"), folder);
}

static const char *output_of(const char *script)
{
    struct process *process = expect_status(finish(start_script(script)), 0);
    assert_string_equal(process->err, "");
    return process->out;
}

DEFINE_TEST(without_the_default_file_the_dash_is_suggested)
{
    assert_refused(finish(start_script("rm ktally.pb.gz; \"$k\" report < \"$1\"")), 2,
                   "- for standard input");
    assert_contains(output_of("\"$k\" report - < \"$1\""), "from_input");
}

DEFINE_TEST(a_silent_pipe_is_not_waited_for)
{
    await_output(start_script("\"$k\" report"), "from_default");
    await_output(start_script("cat | \"$k\" report"), "from_default");
}

DEFINE_TEST(input_that_is_passed_over_is_mentioned_and_left_alone)
{
    struct process *process = finish(start_script(
        "mkfifo written; { echo 'main;other 5'; : > written; } | { : < written; \"$k\" report; cat; }"));
    assert_contains(expect_status(process, 0)->out, "from_default");
    assert_contains(process->out, "main;other 5");
    assert_contains(process->err, "give -");
}

DEFINE_TEST(a_named_file_comes_before_the_input)
{
    assert_contains(output_of("\"$k\" report ktally.pb.gz < \"$1\""), "from_default");
}

RUN_TESTS(TEST(without_the_default_file_the_dash_is_suggested), TEST(a_silent_pipe_is_not_waited_for),
          TEST(input_that_is_passed_over_is_mentioned_and_left_alone),
          TEST(a_named_file_comes_before_the_input))
