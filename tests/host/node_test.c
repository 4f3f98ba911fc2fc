// Tests V8's frames against the scenes of tests/workloads/node, with $TESTED_NODE or else the usual Node.
#include <libgen.h>
#include <limits.h>
#include <math.h>

#include "tests/support/scripts.h"

#define SCENES_PATH "tests/workloads/node/scenes.js"
// With one thread, the process's CPU time is the script's, and code is compiled when a scene asks.
#define NODE tested_node(), "--allow-natives-syntax", "--expose-gc", "--single-threaded", "--no-sparkplug"
#define NODE_WITH_BASELINE NODE, "--sparkplug", "--baseline-batch-compilation-threshold=2000000000"
#define record_node(...) record_script("-e", "cpu-clock", "-F", "2999", __VA_ARGS__)

// Parts of patterns.
#define JS(name) ";" name " \\([^;]*\\)"
#define CALLS(name) NATIVE JS(name)
#define IN_SPIN JS("spin")

static const char *tested_node(void)
{
    return getenv("TESTED_NODE") ?: "node";
}

// This runs before the tests, and so does without their support.
static bool node_says(const char *condition)
{
    char command[PATH_MAX];
    snprintf(command, sizeof command, "%s -e 'process.exit(%s ? 0 : 1)'", tested_node(), condition);
    // NOLINTNEXTLINE(cert-env33-c): the command is the tester's own
    return system(command) == 0;
}

static bool is_readable(void)
{
    static int answer = -1;
    if (answer < 0)
        answer = getenv("TESTED_NODE") ||
                 node_says("process.arch == \"x64\" && /^v2[02456][.]/.test(process.version)");
    return answer;
}

static bool has_maglev(void)
{
    return is_readable() && node_says("process.config.variables.v8_enable_maglev");
}

static const char *marked_line(const char *mark)
{
    return text("*/scenes.js:%d", line_with(SCENES_PATH, mark));
}

static json_t *callers_of(const struct stacks *stacks, const char *function, const char *keys)
{
    return report_of(run_ktally("report", "--format", "json", "--frames", "source", "--callers", function,
                                "--by", keys, stacks->path));
}

static double percent_of_spinning(const struct stacks *stacks, const char *pattern)
{
    return 100 * (double)count_stacks(stacks, pattern) / (double)count_stacks(stacks, IN_SPIN);
}

DEFINE_TEST(a_known_split_is_within_three_points)
{
    const struct stacks *stacks =
        record_node("--", NODE, "--no-opt", "--no-maglev", SCENES_PATH, "split", "700");
    assert_stacks(stacks, 700, IN_SPIN, JS("<module>") CALLS("split") NATIVE ";[^;]+" CALLS("spin"));
    assert_between(percent_of_spinning(stacks, JS("split") CALLS("serve") CALLS("spin")), 57, 63);
    assert_between(percent_of_spinning(stacks, JS("split") CALLS("Shop") CALLS("spin")), 27, 33);
    assert_between(percent_of_spinning(stacks, JS("helpers\\.größe_名前") CALLS("spin")), 7, 13);
    json_t *rows =
        rows_where(stacks->report, "func", "spin", "module", "*/scenes.js", "language", "javascript");
    assert_int_equal(json_array_size(rows), 1);
}

DEFINE_TEST(initialisers_of_fields_are_not_named_as_constructors)
{
    const struct stacks *stacks =
        record_node("--", NODE, "--no-opt", "--no-maglev", SCENES_PATH, "fields", "50");
    assert_stacks(stacks, 50, JS("ofInstance") ".*" IN_SPIN,
                  JS("Till") CALLS("<instance_members_initializer>") CALLS("ofInstance"));
    assert_stacks(stacks, 50, JS("ofClass") ".*" IN_SPIN, JS("<static_initializer>") CALLS("ofClass"));
    assert_stacks(stacks, 50, JS("ofMethod") ".*" IN_SPIN, JS("method") CALLS("ofMethod"));
}

// Node copies its code there, unless it is a library or the kernel has no huge pages.
DEFINE_TEST(a_runtime_on_large_pages_has_its_frames)
{
    const struct stacks *stacks =
        record_node("--", NODE, "--use-largepages=silent", SCENES_PATH, "split", "400");
    assert_between(count_stacks(stacks, JS("split") ".*" IN_SPIN), 300, INFINITY);
}

DEFINE_TEST(a_callback_from_native_code_is_in_its_place)
{
    const struct stacks *stacks = record_node("--", NODE, SCENES_PATH, "callback", "300");
    assert_stacks(stacks, 200, IN_SPIN, JS("callback") ".*" JS("toJSON") CALLS("compare") CALLS("spin"));
    assert_stacks(
        stacks, 200, "^[^;]+;_start;.*" IN_SPIN,
        ";node::Start.*" JS("callback") ";.*::Execution::Call.*" JS("toJSON") ";[^; ]+" CALLS("compare"));
}

static const struct stacks *record_tier(const char *scene, const char *tier)
{
    return record_node("--", NODE_WITH_BASELINE, SCENES_PATH, scene, "400", tier);
}

// `compiled` is how many native frames the three functions have in generated code, which shows their tier.
static void check_calls(const char *tier, int compiled)
{
    const struct stacks *stacks = record_tier("calls", tier);
    assert_stacks(stacks, 200, JS("calls") CALLS("outer") ".*" IN_SPIN,
                  JS("calls") JS("outer") JS("middle") JS("inner") CALLS("spin"));
    json_t *report = callers_of(stacks, "inner", "line");
    assert_share(report, 70, 80, "line", marked_line("// the first call"));
    assert_share(report, 20, 30, "line", marked_line("// the second call"));
    assert_share(callers_of(stacks, "middle", "line"), 98, 100, "line", marked_line("// the outer call"));
    assert_share(callers_of(stacks, "spin", "line"), 98, 100, "line", marked_line("// the inner call"));

    const char *path = temp_path("native.pb.gz");
    run_ok(ktally_path(), "report", "--frames", "native", "-o", path, stacks->path);
    const struct stacks *native = read_stacks(path);
    // A truncated stack has no outer native frames to count.
    uint64_t spinning = count_stacks(stacks, IN_SPIN) - count_stacks(stacks, TRUNCATED ".*" IN_SPIN);
    assert_between(spinning, 200, INFINITY);
    // The frames around them are not [jit], but in Debian's stripped library they may be [libnode.so].
    if (compiled)
        assert_between(count_stacks(native, text("([^]]|[^t]\\])(;\\[jit\\]){%d};([^[]|\\[[^j])", compiled)),
                       0.8 * spinning, INFINITY);
    assert_between(count_stacks(native, text("(;\\[jit\\]){%d}", compiled + 1)), 0, 0.5 * spinning);
}

DEFINE_TEST(interpreted_calls_have_their_lines)
{
    check_calls("interpreted", 0);
}

DEFINE_TEST(baseline_calls_have_their_lines)
{
    check_calls("baseline", 3);
}

DEFINE_TEST(calls_that_maglev_inlines_have_their_lines)
{
    check_calls("maglev", 1);
}

DEFINE_TEST(calls_that_turbofan_inlines_have_their_lines)
{
    check_calls("turbofan", 1);
}

// Nearly all of its time is in one line, so a sample may have that line or none.
static void check_leaf(const struct stacks *stacks, const char *name)
{
    json_t *report = report_of(
        run_ktally("report", "--format", "json", "--frames", "source", "--by", "func,line", stacks->path));
    uint64_t all = count_where(report, "func", name),
             unknown = count_where(report, "func", name, "line", "null");
    assert_in_report(report, all, 200, INFINITY);
    assert_in_report(report, unknown, 0, 0.5 * (double)all);
    assert_count(report, 0.95 * (double)(all - unknown), all, "func", name, "line",
                 marked_line("// the stirring"));
}

DEFINE_TEST(an_interrupted_function_has_its_line)
{
    check_leaf(
        record_node("--", NODE, "--no-opt", "--no-maglev", SCENES_PATH, "leaves", "300", "interpreted"),
        "stir");
    check_leaf(record_node("--", NODE_WITH_BASELINE, "--no-opt", "--no-maglev", SCENES_PATH, "leaves", "300",
                           "baseline"),
               "stir");
}

DEFINE_TEST(an_interrupted_inlined_function_is_approximate)
{
    const struct stacks *stacks = record_tier("leaves", "turbofan");
    assert_stacks(stacks, 200, ";stir \\[", JS("leaves") CALLS("mix") JS("stir \\[approximate\\]"));
    check_leaf(stacks, "stir [approximate]");
}

DEFINE_TEST(a_loop_that_is_compiled_while_it_runs_has_its_lines)
{
    const struct stacks *stacks = record_node("--", NODE, "--no-maglev", SCENES_PATH, "loop", "400");
    assert_between(count_stacks(stacks, JS("loop") JS("mix \\[approximate\\]")), 200, INFINITY);
    assert_share(callers_of(stacks, "mix [approximate]", "line"), 98, 100, "line",
                 marked_line("// the call in the loop"));
}

// The thread's name tells which function is running, and so at which line. Returns how many were met.
static size_t check_made_functions(const struct stacks *stacks)
{
    count_named_like_thread(stacks, ";made_", ";%s (");
    count_named_like_thread(stacks, "(made_", "(%s.js)");
    assert_between(count_stacks(stacks, ";made_.*" IN_SPIN), 0.95 * (double)count_stacks(stacks, IN_SPIN),
                   INFINITY);
    assert_nearly_all_read(stacks, "javascript");

    json_t *rows = rows_where(callers_of(stacks, "underMade", "comm,line"), "line", "made_*"), *row;
    size_t index;
    json_array_foreach(rows, index, row)
    {
        long number = strtol(row_text(row, "comm") + strlen("made_"), NULL, 10);
        assert_string_equal(row_text(row, "line"), text("made_%ld.js:%ld", number, 1 + number % 50));
    }
    return json_array_size(rows);
}

DEFINE_TEST(functions_that_are_made_moved_and_dropped_keep_their_own_names)
{
    const struct stacks *stacks = record_node(
        "--by", "comm", "--", NODE_WITH_BASELINE, "--no-compilation-cache", "--compact-on-every-full-gc",
        "--no-turbo-inlining", "--no-maglev", SCENES_PATH, "churn", "2000");
    assert_between(check_made_functions(stacks), 1000, 2000);
    assert_between(count_stacks(stacks, ";made_.*::MarkCompactCollector::"), 10, INFINITY);
}

DEFINE_TEST(workers_that_follow_one_another_keep_their_own_names)
{
    const struct stacks *stacks =
        record_node("--by", "comm", "--", NODE, "--random-seed=1", SCENES_PATH, "workers", "10");
    assert_between(check_made_functions(stacks), 5, 10);
}

DEFINE_TEST(a_function_far_into_a_large_script_has_its_line)
{
    json_t *report = callers_of(record_tier("large", "baseline"), "spin", "func,line");
    uint64_t found = count_where(report, "func", "far", "line", "/a/long/folder/and_a_large.js:100003");
    assert_in_report(report, found, 200, INFINITY);
    assert_count(report, found, found, "line", "*large.js*");
    assert_count(report, 0, 50, "func", "far", "line", "null");
}

DEFINE_TEST(a_deep_recursion_keeps_its_innermost_frames)
{
    const struct stacks *stacks = record_node("--", NODE, SCENES_PATH, "descend", "900");
    assert_stacks(stacks, 100, IN_SPIN, TRUNCATED "(" JS("descend") "){50}");
}

DEFINE_TEST(a_module_is_named_by_its_path_and_can_be_annotated)
{
    const char *path = temp_path("a module.mjs");
    const char *source = "const busy = async (end) => {\n"
                         "    await null;\n"
                         "    while (process.cpuUsage().user < end) /[{]/.test('a'.repeat(5000));\n"
                         "};\n"
                         "for await (const unused of process.stdin);\n"
                         "await busy(process.cpuUsage().user + 300000);\n";
    write_file(path, source, strlen(source));
    const struct stacks *stacks = record_node("--", NODE, "--no-opt", "--no-maglev", path);
    assert_in_report(stacks->report,
                     json_array_size(rows_where(stacks->report, "func", "busy", "module", path)), 1, 1);
    const char *listing =
        run_ok(ktally_path(), "annotate", "--symfs", dirname(text("%s", path)), stacks->path, "busy")->out;
    assert_contains(listing, "while (process.cpuUsage()");
    assert_contains(listing, "};");
    assert_lacks(listing, "await busy");
}

DEFINE_TEST(a_process_that_sleeps_throughout_has_its_frames)
{
    struct process *node = start(NODE, SCENES_PATH, "doze");
    await_output(node, "ready\n");
    AWAIT(strstr(read_file(text("/proc/%d/wchan", node->pid), NULL), "futex"));
    for (const char *const *event = ARGS("off-cpu", "wall-clock"); *event; event++) {
        const struct stacks *stacks = record_stacks("-e", *event, "-p", text("%d", node->pid), "-d", "100ms");
        assert_stacks(stacks, 1, JS("doze"), ";node::Start.*" JS("<module>") CALLS("doze") ";.*AtomicsWait");
        json_t *report = report_of(
            run_ktally("report", "--format", "json", "--frames", "source", "--by", "line", stacks->path));
        assert_count(report, 1, INFINITY, "line", marked_line("// the sleep"));
    }
}

static void check_refusal(const char *program, const char *reason)
{
    struct process *ktally =
        run_ktally("-g", "-e", "cpu-clock", "--format", "folded", "--", workload(program));
    assert_contains(expect_status(ktally, 0)->err, reason);
    assert_contains(ktally->err, ", so its stacks have only native frames");
    assert_contains(ktally->out, ";main;");
}

DEFINE_TEST(an_unknown_version_has_native_frames_and_a_reason)
{
    check_refusal("node/unknown/node", "is Node with V8 11.99, so");
}

DEFINE_TEST(pointer_compression_has_native_frames_and_a_reason)
{
    check_refusal("node/compressed/node",
                  runs_on_x86() ? "and pointer compression" : "for another architecture");
}

#define NODE_TEST(name) TEST_IF(is_readable(), name)

RUN_TESTS(NODE_TEST(a_known_split_is_within_three_points),
          NODE_TEST(initialisers_of_fields_are_not_named_as_constructors),
          NODE_TEST(a_runtime_on_large_pages_has_its_frames),
          NODE_TEST(a_callback_from_native_code_is_in_its_place),
          NODE_TEST(interpreted_calls_have_their_lines), NODE_TEST(baseline_calls_have_their_lines),
          TEST_IF(has_maglev(), calls_that_maglev_inlines_have_their_lines),
          NODE_TEST(calls_that_turbofan_inlines_have_their_lines),
          NODE_TEST(an_interrupted_function_has_its_line),
          NODE_TEST(an_interrupted_inlined_function_is_approximate),
          NODE_TEST(a_loop_that_is_compiled_while_it_runs_has_its_lines),
          NODE_TEST(functions_that_are_made_moved_and_dropped_keep_their_own_names),
          NODE_TEST(workers_that_follow_one_another_keep_their_own_names),
          NODE_TEST(a_function_far_into_a_large_script_has_its_line),
          NODE_TEST(a_deep_recursion_keeps_its_innermost_frames),
          NODE_TEST(a_module_is_named_by_its_path_and_can_be_annotated),
          NODE_TEST(a_process_that_sleeps_throughout_has_its_frames),
          TEST(an_unknown_version_has_native_frames_and_a_reason),
          TEST(pointer_compression_has_native_frames_and_a_reason))
