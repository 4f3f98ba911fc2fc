// Tests what report and annotate read when no file is named: a profile on standard input, or else the default
// file.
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

DEFINE_TEST(a_profile_in_any_format_is_read_from_a_pipe_or_a_file)
{
    // The writers go first, so that the test does not depend on how soon they start.
    static const char *const writers[] = {
        "cat \"$1\"", "gzip -d < \"$1\"", "echo 'main;from_input 5'",
        "echo 'server 12 [000] 1.000000: 1000 cpu-clock: 401000 from_input+0x1 (/usr/bin/server)'"};
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        assert_contains(output_of(text("%s > input && \"$k\" report < input", writers[i])), "from_input");
        assert_contains(
            output_of(
                text("mkfifo written; { %s; : > written; } | { : < written; \"$k\" report; }", writers[i])),
            "from_input");
    }
}

DEFINE_TEST(a_slow_command_before_it_in_the_pipeline_is_waited_for)
{
    const char *script =
        "mkfifo begun; { : 3> begun; sleep 0.4; cat \"$1\"; } | { : < begun; exec \"$k\" report; }";
    assert_contains(output_of(script), "from_input");
}

DEFINE_TEST(a_silent_pipe_that_was_inherited_is_not_waited_for)
{
    await_output(start_script("\"$k\" report"), "from_default");
    await_output(start_script("cat | { \"$k\" report; cat; }"), "from_default");
    assert_contains(output_of(": | \"$k\" report"), "from_default");
}

DEFINE_TEST(what_is_meant_for_another_command_is_left_alone)
{
    static const char *const others[] = {"web 1\ndb 2\n", "cd /; exit 1\n", "true;false\n"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        const char *output = output_of(
            text("mkfifo written; { printf '%s'; : > written; } | { : < written; \"$k\" report; cat; }",
                 others[i]));
        assert_contains(output, "from_default");
        assert_contains(output, others[i]);
    }
}

DEFINE_TEST(a_named_file_comes_before_the_input)
{
    assert_contains(output_of("\"$k\" report ktally.pb.gz < \"$1\""), "from_default");
}

DEFINE_TEST(annotate_takes_its_one_word_for_a_function_of_the_input)
{
    assert_refused(finish(start_script("rm ktally.pb.gz; \"$k\" annotate from_inpt < \"$1\"")), 2,
                   "from_input");
}

DEFINE_TEST(perfs_own_format_is_explained)
{
    assert_refused(finish(start_script("echo PERFILE2 > input; \"$k\" report < input")), 1, "perf script");
}

RUN_TESTS(TEST(a_profile_in_any_format_is_read_from_a_pipe_or_a_file),
          TEST(a_slow_command_before_it_in_the_pipeline_is_waited_for),
          TEST(a_silent_pipe_that_was_inherited_is_not_waited_for),
          TEST(what_is_meant_for_another_command_is_left_alone), TEST(a_named_file_comes_before_the_input),
          TEST(annotate_takes_its_one_word_for_a_function_of_the_input), TEST(perfs_own_format_is_explained))
