// Tests the options that are spelt as perf's, and that a command's output stays out of reports for programs.
#include <math.h>
#include <signal.h>

#include "tests/support/live.h"
#include "tests/support/stat.h"

#define WRITES "syscalls:sys_enter_write"
#define TALKER "sh", "-c", "echo said; echo warned >&2"

DEFINE_TEST(call_graph_takes_perfs_modes_or_none)
{
    const char *const *cases[] = {ARGS("--call-graph", "dwarf"), ARGS("--call-graph", "dwarf,16384", "--"),
                                  ARGS("--call-graph=fp"), ARGS("--call-graph"), ARGS("--call-graph", "--")};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const *ktally = join_args(ARGS(ktally_path(), "-e", "page-faults", "-c", "1"), cases[i]);
        assert_contains(
            expect_status(finish(start_args(join_args(ktally, ARGS("true")), NULL, NULL)), 0)->out,
            "of stacks are complete");
    }
    assert_refused(run_ktally("--call-graph", "lbr", "true"), 2, "branch records", "-g");
    assert_refused(run_ktally("--call-graph", "fp,32", "true"), 2, "depth");
    assert_refused(run_ktally("--call-graph", "dwarf,big", "true"), 2, "SIZE", "big");
    assert_refused(run_ktally("--call-graph", "graph,0.5", "true"), 2, "unknown mode");
    assert_refused(run_ktally("--call-graph", "--nonsense"), 2, "--nonsense");
}

// The command writes twice in its first run, four times in its second, and so on.
static const char *growing_script(void)
{
    const char *path = temp_path("runs");
    write_text(path, "");
    return text("echo >>%s; echo; n=0; while read -r _; do n=$((n+1)); done <%s; "
                "while [ $((n-=1)) -gt 0 ]; do echo; echo; done",
                path, path);
}

DEFINE_TEST(repeats_give_the_mean_and_its_standard_error)
{
    json_t *report = stat_json("-r", "3", "-e", WRITES, "--by", "comm", "--", "sh", "-c", growing_script());
    assert_int_equal(json_integer_value(json_object_get(report, "runs")), 3);
    assert_int_equal(stat_count(report, 0), 4);
    double spread =
        json_real_value(json_object_get(json_array_get(json_object_get(report, "events"), 0), "spread"));
    check(fabs(spread - 100 * 2 / sqrt(3) / 4) < 1e-6);
    const char *table = run_ok(ktally_path(), "stat", "-r3", "-e", WRITES, "sh", "-c", growing_script())->out;
    assert_contains(table, "mean of 3 runs");
    assert_contains(table, " 4 " WRITES " +-  28.87%");
    assert_contains(run_ok(ktally_path(), "stat", "-r3", "--by", "syscall", "--format", "csv", "sh", "-c",
                           growing_script())
                        ->out,
                    "\nwrite,raw_syscalls:sys_enter,4,count,100.00,28.87\n");
}

DEFINE_TEST(a_failed_run_is_not_hidden_by_a_later_one)
{
    const char *script = "[ -e \"$0\" ] || { : >\"$0\"; exit 3; }";
    struct process *ktally = run_ktally("stat", "-r", "2", "sh", "-c", script, temp_path("mark"));
    assert_contains(expect_status(ktally, 3)->err, "failed in 1 of 2 runs");
}

DEFINE_TEST(an_interrupted_run_is_left_out_of_the_mean)
{
    const char *script = "[ -e \"$0\" ] && { echo; echo; echo waiting; exec sleep 600; }; echo >\"$0\"";
    struct process *ktally = start(ktally_path(), "stat", "-r", "9", "--format", "json", "-e", WRITES, "sh",
                                   "-c", script, temp_path("mark"));
    await_output(ktally, "waiting");
    assert_contains(stop(ktally, SIGTERM)->err, "stopped after 1 of 9 runs");
    assert_int_equal(stat_count(parse_json(ktally->out), 0), 1);
}

// Returns the lines with every number as N. It drops the metrics' multiples, and the padding before a time,
// which only an older perf has.
static const char *shape_of(const char *program, const char *options)
{
    const char *script =
        "\"$0\" stat -x, -e task-clock,faults,cs $1 sh -c \"$2\" \"$3\" 2>\"$3\" >/dev/null && "
        "sed -E '4,$d; s/^ +//; s/[0-9]+/N/g; s,[KMG]/sec,/sec,' \"$3\"";
    // perf may print no interval for a command that ends within the first.
    const char *command = strstr(options, "-I") ? "until [ -s \"$0\" ]; do :; done" : "true";
    return run_ok("env", "LC_ALL=C", "sh", "-c", script, program, options, command, temp_path("fields"))->out;
}

DEFINE_TEST(separated_fields_are_those_of_perf)
{
    assert_contains(shape_of(ktally_path(), ""), "N.N,msec,task-clock,N,N.N,N.N,CPUs utilized\n");
    assert_string_equal(shape_of(ktally_path(), ""), shape_of("perf", ""));
    assert_string_equal(shape_of(ktally_path(), "-r 2"), shape_of("perf", "-r 2"));
    assert_string_equal(shape_of(ktally_path(), "-I 1s"), shape_of("perf", "-I 1000"));
}

DEFINE_TEST(a_name_cannot_add_a_field)
{
    const char *fields = run_ok(ktally_path(), "stat", "-x;", "--by", "comm", "-e", WRITES, workload("act"),
                                "name", "=a;b", "say", "x")
                             ->err;
    assert_contains(fields, "\\x3da\\x3bb;1;;" WRITES ";");
}

DEFINE_TEST(stat_refuses_what_has_no_meaning)
{
    assert_refused(run_ktally("stat", "-r", "0", "true"), 2, "-r");
    assert_refused(run_ktally("stat", "-r", "2", "-p", "1"), 2, "command");
    assert_refused(run_ktally("stat", "-r", "2", "-I", "1s", "true"), 2, "-I");
    assert_refused(run_ktally("stat", "-x,", "--format", "csv", "true"), 2, "--format");
    assert_refused(run_ktally("stat", "-x", "--", "true"), 2, "separator");
}

static struct process *run_talker(const char *const *options)
{
    return expect_status(
        finish(
            start_args(join_args(join_args(ARGS(ktally_path()), options), ARGS("--", TALKER)), NULL, NULL)),
        0);
}

DEFINE_TEST(a_report_for_programs_has_standard_output_to_itself)
{
    const char *const *cases[] = {
        ARGS("--format", "json"),          ARGS("--format", "csv", "-o", "/dev/stdout"),
        ARGS("--format", "folded"),        ARGS("record", "-o", "-"),
        ARGS("stat", "--format", "json"),  ARGS("stat", "-x,", "-o", "-"),
        ARGS("trace", "--format", "json"), ARGS("trace", "--format", "raw")};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct process *ktally = run_talker(cases[i]);
        check(!memmem(ktally->out, ktally->out_size, "said\n", strlen("said\n")));
        assert_contains(ktally->err, "said\nwarned\n");
    }
    for (const char *const *option = ARGS("--format=csv", "-x,"); *option; option++) {
        struct process *closed = run("sh", "-c", "\"$0\" stat $1 echo said 2>&-", ktally_path(), *option);
        assert_string_equal(expect_status(closed, 1)->out, "");
    }
}

DEFINE_TEST(otherwise_the_command_keeps_standard_output)
{
    const char *const *cases[] = {ARGS("--by", "comm"), ARGS("-o", temp_path("a.json")), ARGS("stat"),
                                  ARGS("stat", "-x,"), ARGS("trace")};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(run_talker(cases[i])->out, "said\n");
}

DEFINE_TEST(separated_fields_go_to_standard_error_as_perfs_do)
{
    struct process *ktally = run_talker(ARGS("stat", "-x,", "-e", WRITES));
    assert_string_equal(ktally->out, "said\n");
    assert_contains(ktally->err, "warned\n2,," WRITES ",");
}

DEFINE_TEST(the_idle_loop_is_named_only_where_it_is_sampled)
{
    assert_string_equal(json_string_value(json_object_get(stat_json("--idle", "true"), "target")), "true");
    assert_string_equal(json_string_value(json_object_get(stat_json("-a", "--idle", "-d", "10ms"), "target")),
                        "all CPUs");
    assert_string_equal(json_string_value(json_object_get(profile_json("--idle", "true"), "target")), "true");
}

RUN_TESTS(TEST(separated_fields_go_to_standard_error_as_perfs_do),
          TEST(the_idle_loop_is_named_only_where_it_is_sampled), TEST(call_graph_takes_perfs_modes_or_none),
          TEST(repeats_give_the_mean_and_its_standard_error), TEST(a_failed_run_is_not_hidden_by_a_later_one),
          TEST(an_interrupted_run_is_left_out_of_the_mean), TEST(separated_fields_are_those_of_perf),
          TEST(a_name_cannot_add_a_field), TEST(stat_refuses_what_has_no_meaning),
          TEST(a_report_for_programs_has_standard_output_to_itself),
          TEST(otherwise_the_command_keeps_standard_output))
