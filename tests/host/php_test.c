// Tests PHP's frames against scripts whose true profile is known, with $TESTED_PHP or else with Debian's PHP.
#include <math.h>
#include <signal.h>

#include "tests/support/scripts.h"

#define SCENES_PATH "tests/workloads/php/scenes.php"
#define SCENE(name, number) SCENES_PATH, name, text("%d", number)
#define SAMPLING "-e", "cpu-clock", "-F", "1999"
#define record_scene(name, number) record_script(SAMPLING, "--", tested_php(), "-n", SCENE(name, number))

// Parts of patterns.
#define PHP(name) ";(App\\\\)?" name " \\([^;]*\\)"
#define BUILT_IN(name) ";" name "(_\\[j\\])?"
#define IN_SPIN PHP("spin")
#define FROM_SCRIPT "^[^;]+;_start" NATIVE ";zend_execute" PHP("<main>")

static const char *tested_php(void)
{
    return getenv("TESTED_PHP") ?: "/usr/bin/php";
}

static long tested_minor(void)
{
    return strtol(run_ok(tested_php(), "-n", "-r", "echo PHP_MINOR_VERSION;")->out, NULL, 10);
}

// `jit` is a value of opcache.jit.
static const struct stacks *record_with_opcache(const char *jit, const char *scene, int number)
{
    const long first_with_it_built_in = 5;
    return record_script(
        SAMPLING, "--", tested_php(), "-n", "-d",
        tested_minor() < first_with_it_built_in ? "zend_extension=opcache" : "opcache.enable=1", "-d",
        "opcache.enable_cli=1", "-d", "opcache.file_update_protection=0", "-d", "opcache.jit_buffer_size=16M",
        "-d", text("opcache.jit=%s", jit), SCENE(scene, number));
}

static double percent_of(const struct stacks *stacks, const char *whole, const char *part)
{
    return 100 * (double)count_stacks(stacks, part) / (double)count_stacks(stacks, whole);
}

static void check_split(const struct stacks *stacks)
{
    assert_stacks(stacks, 300, IN_SPIN, PHP("<main>") PHP("split") ";[^;]+" IN_SPIN);
    assert_between(percent_of(stacks, IN_SPIN, PHP("Shop::serve") IN_SPIN), 57, 63);
    assert_between(percent_of(stacks, IN_SPIN, PHP("Shop::__construct") IN_SPIN), 27, 33);
    assert_between(percent_of(stacks, IN_SPIN, PHP("größe_名前") IN_SPIN), 7, 13);
    assert_between(percent_of(stacks, IN_SPIN, FROM_SCRIPT ".*" IN_SPIN), 95, 100);
}

DEFINE_TEST(a_known_split_is_within_three_points)
{
    const struct stacks *stacks = record_scene("split", 1000);
    check_split(stacks);
    json_t *rows =
        rows_where(stacks->report, "func", "App*spin", "module", "*/scenes.php", "language", "php");
    assert_int_equal(json_array_size(rows), 1);
}

DEFINE_TEST(the_split_holds_with_opcache)
{
    check_split(record_with_opcache("off", "split", 1000));
}

#define THROUGH_USORT                                                                                        \
    FROM_SCRIPT PHP("callback") BUILT_IN("usort") NATIVE ";zend_call_function" PHP("compare") IN_SPIN

DEFINE_TEST(a_callback_from_c_is_in_its_place)
{
    const struct stacks *stacks = record_scene("callback", 200);
    assert_stacks(stacks, 50, IN_SPIN, THROUGH_USORT);
    assert_int_equal(count_stacks(stacks, ";execute_ex;.*" IN_SPIN), 0);
}

DEFINE_TEST(a_callback_is_not_shown_before_its_loop_begins)
{
    const struct stacks *stacks = record_scene("brief_callbacks", 250);
    assert_stacks(stacks, 10, PHP("same"), BUILT_IN("array_filter") NATIVE ";zend_call_function" PHP("same"));
    assert_nearly_all_read(stacks, "php");
}

static void check_jit(const char *mode)
{
    const struct stacks *stacks = record_with_opcache(mode, "split", 1000);
    check_split(stacks);
    json_t *native = report_of(
        run_ktally("report", "--format", "json", "--frames", "native", "--by", "module", stacks->path));
    assert_count(native, 300, INFINITY, "module", "[jit]");
    stacks = record_with_opcache(mode, "callback", 500);
    assert_between(count_stacks(stacks, IN_SPIN), 100, INFINITY);
    assert_between(percent_of(stacks, IN_SPIN, THROUGH_USORT), 95, 100);
}

DEFINE_TEST(stacks_pass_through_the_code_of_the_tracing_jit)
{
    check_jit("tracing");
}

DEFINE_TEST(stacks_pass_through_the_code_of_the_function_jit)
{
    check_jit("function");
}

DEFINE_TEST(a_generator_is_under_those_that_delegate_to_it)
{
    assert_stacks(record_scene("generator", 200), 50, IN_SPIN,
                  FROM_SCRIPT PHP("generator") NATIVE ";zend_generator_resume" PHP("relay") PHP("pass_on")
                      PHP("produce") IN_SPIN);
}

DEFINE_TEST(a_fiber_has_a_stack_of_its_own)
{
    const struct stacks *stacks = record_scene("fibers", 200);
    assert_stacks(stacks, 50, PHP("in_fiber") IN_SPIN, "^[^;]+" NATIVE ";zend_call_function" PHP("in_fiber"));
    assert_stacks(stacks, 50, PHP("fibers") IN_SPIN, FROM_SCRIPT PHP("fibers"));
}

DEFINE_TEST(closures_and_anonymous_classes_have_readable_names)
{
    assert_stacks(record_scene("magic", 200), 50, IN_SPIN,
                  PHP("class@anonymous::visit") PHP("Shop::__call")
                      PHP("(Shop::\\{closure|\\{closure:App\\\\Shop::__call\\(\\):[0-9]+)\\}") IN_SPIN
                  "|" PHP("Shop::__construct"));
}

// PHP takes a function off its list before it destroys the function's variables.
DEFINE_TEST(a_destructor_that_an_exception_runs_is_in_its_place)
{
    assert_stacks(record_scene("rescue", 100), 30, IN_SPIN,
                  FROM_SCRIPT PHP("rescue") NATIVE ";zend_call_function" PHP("class@anonymous::__destruct")
                      PHP("<main>") IN_SPIN);
}

static const char *scene_line(const char *mark)
{
    return text("*/scenes.php:%d", line_with(SCENES_PATH, mark));
}

static json_t *lines_of(const struct stacks *stacks)
{
    return report_of(
        run_ktally("report", "--format", "json", "--frames", "source", "--by", "line", stacks->path));
}

// Returns the first line's share of the samples of both.
static double share_of_lines(json_t *report, const char *first, const char *second)
{
    double in_first = (double)count_where(report, "line", scene_line(first));
    return 100 * in_first / (in_first + (double)count_where(report, "line", scene_line(second)));
}

DEFINE_TEST(each_call_has_its_line)
{
    json_t *report = report_of(run_ktally("report", "--format", "json", "--frames", "source", "--callers",
                                          "App\\spin", "--by", "line", record_scene("callers", 1000)->path));
    assert_between(share_of_lines(report, "the first caller", "the second caller"), 72, 78);
}

// Equal turns need not take equal times, so the range is wide. The saved line would be that of the outer
// loop.
DEFINE_TEST(the_running_line_is_not_the_one_that_was_saved)
{
    json_t *report = lines_of(record_scene("lines", 300));
    assert_count(report, 200, INFINITY, "line", scene_line("the long loop"));
    assert_between(share_of_lines(report, "the long loop", "the short loop"), 60, 90);
}

DEFINE_TEST(the_running_line_is_found_under_functions_that_reuse_its_register)
{
    const struct stacks *stacks = record_scene("helpers", 200);
    uint64_t merging = count_stacks(stacks, PHP("helpers") ".*;zend_hash_merge");
    assert_between(merging, 50, INFINITY);
    assert_count(lines_of(stacks), 0.9 * (double)merging, INFINITY, "line", scene_line("the union"));
}

DEFINE_TEST(annotate_shows_a_functions_source)
{
    const char *shown =
        expect_status(run_ktally("annotate", record_scene("lines", 100)->path, "App\\lines"), 0)->out;
    assert_contains(shown, "function lines(int $milliseconds): void");
    assert_contains(shown, "the short loop");
    assert_lacks(shown, "function helpers");
}

// The thread's name tells which function or file is running. Returns how many samples are in those.
static uint64_t check_made_functions(const struct stacks *stacks)
{
    uint64_t named = 0;
    array_each (line, &stacks->lines) {
        const char *name = text("%.*s", (int)strcspn(line->frames, ";"), line->frames);
        const char *frames = line->frames + strlen(name);
        if (!strstr(frames, ";App\\spin"))
            continue;
        for (const char *made = frames; (made = strstr(made, "made_")); made++)
            if (strncmp(made, name, strlen(name)) != 0)
                fail_test("a sample has the wrong name: %s", line->frames);
        named += strstr(frames, "made_") ? line->count : 0;
    }
    assert_between(named, 0.95 * (double)count_stacks(stacks, IN_SPIN), INFINITY);
    return named;
}

DEFINE_TEST(functions_that_are_made_and_dropped_keep_their_own_names)
{
    const struct stacks *stacks =
        record_script("-e", "cpu-clock", "--by", "comm", "--", "env", text("SCENE_FOLDER=%s", temp_path("")),
                      tested_php(), "-n", SCENE("churn", 2000));
    assert_between(check_made_functions(stacks), 500, INFINITY);
}

DEFINE_TEST(each_request_has_its_own_functions)
{
    struct process *server = start(tested_php(), "-n", "-q", "-S", "127.0.0.1:0", SCENES_PATH);
    const char *address = strstr(await_output(server, ") started"), "127.0.0.1:");
    const char *path = temp_path("stacks.pb.gz");
    struct process *ktally = start_sampling("record", "-g", "-e", "cpu-clock", "--by", "comm", "-o", path,
                                            "-p", text("%d", server->pid));
    run_ok("curl", "--silent", "--noproxy", "*",
           text("http://%.*s/?[1-300]", (int)strcspn(address, ")"), address));
    expect_status(stop(ktally, SIGINT), 0);
    const struct stacks *stacks = read_stacks(path);
    assert_between(check_made_functions(stacks), 200, INFINITY);
    assert_complete(stacks, 95);
}

DEFINE_TEST(a_deep_recursion_keeps_its_innermost_frames)
{
    assert_stacks(record_scene("descend", 900), 30, IN_SPIN, TRUNCATED "(" PHP("descend") "){50,}" IN_SPIN);
}

DEFINE_TEST(a_process_that_sleeps_throughout_has_its_frames)
{
    struct process *php = start(tested_php(), "-n", SCENE("doze", 1000));
    await_output(php, "ready\n");
    AWAIT(strstr(read_file(text("/proc/%d/stat", php->pid), NULL), ") S "));
    const struct stacks *stacks = record_stacks("-e", "off-cpu", "-p", text("%d", php->pid), "-d", "100ms");
    assert_stacks(stacks, 1, ".", FROM_SCRIPT PHP("doze") BUILT_IN("sleep"));
}

// Runs a copy of PHP that claims another version, and returns what ktally says of it.
static const char *complaint_about(char minor)
{
    const char *copy = temp_path("php"), header[] = "X-Powered-By: PHP/8.";
    size_t size;
    char *bytes = read_file(tested_php(), &size), *found = memmem(bytes, size, header, strlen(header));
    check(found);
    found[strlen(header)] = minor;
    copy_program(tested_php(), copy);
    write_file(copy, bytes, size);
    struct process *ktally =
        run_ktally("-g", "-e", "cpu-clock", "--format", "folded", "--", copy, "-n", SCENE("split", 100));
    assert_contains(expect_status(ktally, 0)->out, ";execute_ex");
    assert_lacks(ktally->out, "scenes.php");
    return ktally->err;
}

DEFINE_TEST(an_unknown_version_has_native_frames_and_a_reason)
{
    assert_contains(complaint_about('9'), "is PHP 8.9, so its stacks have only native frames");
}

DEFINE_TEST(a_layout_that_does_not_fit_is_refused)
{
    assert_contains(complaint_about(tested_minor() == 4 ? '2' : '4'), "records are not those of its version");
}

#define ON_X86(name) TEST_IF(runs_on_x86(), name)
RUN_TESTS(ON_X86(a_known_split_is_within_three_points), ON_X86(the_split_holds_with_opcache),
          ON_X86(a_callback_from_c_is_in_its_place), ON_X86(a_callback_is_not_shown_before_its_loop_begins),
          ON_X86(stacks_pass_through_the_code_of_the_tracing_jit),
          ON_X86(stacks_pass_through_the_code_of_the_function_jit),
          ON_X86(a_generator_is_under_those_that_delegate_to_it),
          TEST_IF(runs_on_x86() && !strstr(tested_php(), "php-8.0"), a_fiber_has_a_stack_of_its_own),
          ON_X86(closures_and_anonymous_classes_have_readable_names),
          ON_X86(a_destructor_that_an_exception_runs_is_in_its_place), ON_X86(each_call_has_its_line),
          ON_X86(the_running_line_is_not_the_one_that_was_saved),
          ON_X86(the_running_line_is_found_under_functions_that_reuse_its_register),
          ON_X86(annotate_shows_a_functions_source),
          ON_X86(functions_that_are_made_and_dropped_keep_their_own_names),
          ON_X86(each_request_has_its_own_functions), ON_X86(a_deep_recursion_keeps_its_innermost_frames),
          ON_X86(a_process_that_sleeps_throughout_has_its_frames),
          TEST_IF(runs_on_x86() && !getenv("TESTED_PHP"), an_unknown_version_has_native_frames_and_a_reason),
          TEST_IF(runs_on_x86() && !getenv("TESTED_PHP"), a_layout_that_does_not_fit_is_refused))
