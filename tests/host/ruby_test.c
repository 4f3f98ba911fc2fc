// Tests Ruby's frames against scripts whose true profile is known, with $TESTED_RUBY or else with Debian's
// Ruby.
#include <fcntl.h>
#include <math.h>

#include "symbols/runtimes/runtime_info.h"
#include "tests/support/scripts.h"

#define SCENES_PATH "tests/workloads/ruby/scenes.rb"
#define SCENE(name, number) SCENES_PATH, name, text("%d", number)
#define RUBY tested_ruby(), "--disable-gems"
// A faster rate would soon fill the ring of stacks that wait for their tables, if ktally stalled at the
// start.
#define record_ruby(...) record_script("-e", "cpu-clock", "-F", "997", "--", RUBY, __VA_ARGS__)

// Parts of patterns. Some of Ruby's own methods are in C in one version, and in Ruby in the next.
#define RB(name) ";" name " \\([^;]*scenes\\.rb\\)"
#define BLOCK_IN(name) ";block (\\(2 levels\\) )?in " name "(@[0-9]+)? \\([^;]*scenes\\.rb\\)"
#define BUILT_IN "(;[^; ]+( \\(<internal:[a-z_]+>\\))?)*"
#define IN_SPIN RB("Object#spin")
#define FROM_MAIN_OF_RUBY "^[^;]+;_start" NATIVE ";ruby_run_node" NATIVE RB("<main>")

static const char *tested_ruby(void)
{
    return getenv("TESTED_RUBY") ?: "/usr/bin/ruby";
}

static bool has_jit(const char *name)
{
    return strstr(getenv("TESTED_RUBY_JITS") ?: "yjit", name);
}

static double percent_of(const struct stacks *stacks, const char *part, const char *whole)
{
    return 100 * (double)count_stacks(stacks, part) / (double)count_stacks(stacks, whole);
}

static void assert_split(const struct stacks *stacks)
{
    assert_between(count_stacks(stacks, IN_SPIN), 1000, INFINITY);
    const char *caller = FROM_MAIN_OF_RUBY RB("Scenes\\.split") BUILT_IN BLOCK_IN("Scenes\\.split");
    assert_near(percent_of(stacks, RB("Town::Shop#serve") IN_SPIN, IN_SPIN), 60, 3);
    assert_near(percent_of(stacks, RB("Town::Shop\\.stock") IN_SPIN, IN_SPIN), 30, 3);
    assert_near(percent_of(stacks, RB("Town::Opening#größe_名前") IN_SPIN, IN_SPIN), 10, 3);
    assert_between(percent_of(stacks, text("%s" FRAME IN_SPIN, caller), IN_SPIN), 95, 100);
    assert_nearly_all_read(stacks, "ruby");
}

DEFINE_TEST(a_known_split_is_within_three_points)
{
    assert_split(record_ruby(SCENE("split", 2500)));
}

// Ruby 3.1 fills all the memory that it is given.
#define YJIT "--yjit", "--yjit-exec-mem-size=4"

// `stacks` are those of the scene "split".
static void assert_jit_is_crossed(const struct stacks *stacks)
{
    assert_split(stacks);
    json_t *native = report_of(
        run_ktally("report", "--format", "json", "--frames", "native", "--by", "module", stacks->path));
    assert_count(native, 500, INFINITY, "module", "[jit]");
    assert_between(percent_of(stacks, RB("Object#count") "$", IN_SPIN), 20, 100);
}

DEFINE_TEST(yjit_keeps_the_split_and_the_native_callers)
{
    if (!strstr(run_ok(tested_ruby(), YJIT, "-v")->out, "+YJIT"))
        skip(); // Debian 13 builds Ruby without it
    assert_jit_is_crossed(record_ruby(YJIT, SCENE("split", 2500)));
}

DEFINE_TEST(zjit_keeps_the_split_and_the_native_callers)
{
    assert_jit_is_crossed(record_ruby("--zjit", SCENE("split", 2500)));
}

// rb_ary_sort_bang is exported, so a stripped Ruby has its name too.
#define THROUGH_SORT                                                                                         \
    RB("Scenes\\.callback") NATIVE ";rb_ary_sort_bang" FRAME NATIVE BLOCK_IN("Scenes\\.callback")

DEFINE_TEST(a_callback_from_c_is_in_its_place)
{
    const struct stacks *stacks = record_ruby(SCENE("callback", 600));
    assert_between(count_stacks(stacks, IN_SPIN), 300, INFINITY);
    assert_between(percent_of(stacks, FROM_MAIN_OF_RUBY THROUGH_SORT IN_SPIN, IN_SPIN), 95, 100);
}

// A block's frame is pushed before its loop is called, and popped before that returns.
static void assert_brief_blocks_are_placed(const struct stacks *stacks, double least_percent)
{
    const char *block = ";block in Scenes\\.scan ", *any = ";rb_yield[^ ]*( [^ ]+ [^ ]+ [^ ]+)?$";
    assert_between(count_stacks(stacks, block), 50, INFINITY);
    assert_between(
        percent_of(stacks, RB("Scenes\\.scan") NATIVE ";rb_yield" NATIVE BLOCK_IN("Scenes\\.scan"), block),
        least_percent, 100);
    assert_between(percent_of(stacks, text(RB("Scenes\\.scan") FRAME NATIVE "%s", any), any), least_percent,
                   100);
}

DEFINE_TEST(loops_that_begin_and_end_all_the_time_keep_their_frames)
{
    const struct stacks *stacks = record_ruby(SCENE("scan", 1200));
    assert_brief_blocks_are_placed(stacks, 95);
    assert_nearly_all_read(stacks, "ruby");
}

DEFINE_TEST(brief_loops_keep_their_frames_in_a_stack_that_is_too_deep)
{
    const struct stacks *stacks = record_ruby(SCENE("deep_scan", 1200));
    assert_stacks(stacks, 400, RB("Scenes\\.scan"), TRUNCATED);
    assert_brief_blocks_are_placed(stacks, 95);
}

static const char *line_of(const char *mark)
{
    return text("*/scenes.rb:%d", line_with(SCENES_PATH, mark));
}

DEFINE_TEST(each_line_has_its_time)
{
    const char *path = record_ruby(SCENE("lines", 2500))->path;
    json_t *report = report_of(run_ktally("report", "--format", "json", "--frames", "source", "--callers",
                                          "Object#spin", "--by", "line", path));
    assert_share(report, 72, 78, "line", line_of("# the first line"));
    assert_share(report, 22, 28, "line", line_of("# the second line"));
    const char *listing = run_ok(ktally_path(), "annotate", "--symfs", "/", path, "Object#count")->out;
    assert_contains(listing, "number += 1 while");
    assert_lacks(listing, "def spin");
}

DEFINE_TEST(a_long_method_has_the_right_lines)
{
    const char *path =
        record_script("-e", "cpu-clock", "--by", "comm", "--", RUBY, SCENE("long_method", 200))->path;
    json_t *report = report_of(run_ktally("report", "--format", "json", "--frames", "source", "--callers",
                                          "Object#spin", "--by", "comm,line", path));
    json_t *rows = rows_where(report, "line", "*long.rb:*");
    assert_in_report(report, json_array_size(rows), 100, 200);
    for (size_t index = 0; index < json_array_size(rows); index++) {
        const json_t *row = json_array_get(rows, index);
        assert_string_equal(basename(row_text(row, "line")), text("long.rb:%s", row_text(row, "comm")));
    }
}

static void assert_made_methods_are_named(const char *scene, int count)
{
    const struct stacks *stacks =
        record_script("-e", "cpu-clock", "-F", "2999", "--by", "comm", "--", RUBY, SCENE(scene, count));
    uint64_t named = count_named_like_thread(stacks, ";Cmade_", ";C%s#");
    assert_int_equal(count_named_like_thread(stacks, "#made_", "#%s ("), named);
    assert_between(count_named_like_thread(stacks, "(made_", "(%s.rb)"), named, INFINITY);
    assert_between(named, count / 2.0, INFINITY);
    assert_between(named, 0.95 * (double)count_stacks(stacks, IN_SPIN), INFINITY);
}

DEFINE_TEST(methods_that_are_made_dropped_and_moved_keep_their_own_names)
{
    assert_made_methods_are_named("churn", 2000);
}

DEFINE_TEST(each_eval_in_one_method_has_its_own_file)
{
    const struct stacks *stacks =
        record_script("-e", "cpu-clock", "-F", "2999", "--by", "comm", "--", RUBY, SCENE("evals", 400));
    assert_between(count_named_like_thread(stacks, "(made_", "(%s.rb)"), 200, INFINITY);
}

DEFINE_TEST(forked_workers_keep_their_own_names)
{
    assert_made_methods_are_named("forks", 600);
}

// While it compacts, Ruby makes some pages unreadable.
DEFINE_TEST(the_collector_is_under_its_caller_or_is_counted)
{
    const struct stacks *stacks = record_ruby(SCENE("collect", 2000));
    const char *marking = ";ruby_run_node;.*;(gc_|rb_gc_|rb_objspace_)", *unknown = ";\\[ruby\\]";
    assert_between(count_stacks(stacks, marking), 5, INFINITY);
    uint64_t astray = count_stacks(stacks, marking) -
                      count_stacks(stacks, RB("Scenes\\.collect") ".*;(gc_|rb_gc_|rb_objspace_)");
    json_t *unread = json_object_get(json_array_get(json_object_get(stacks->report, "events"), 0), "unread");
    uint64_t counted = unread ? event_number(stacks->report, "unread") : 0;
    assert_between(count_stacks(stacks, unknown), 0, counted);
    assert_between(astray, 0, counted + 0.05 * (double)count_stacks(stacks, marking));
    assert_between(count_stacks(stacks, RB("Scenes\\.collect")), 400, INFINITY);
}

DEFINE_TEST(each_thread_has_its_own_frames_even_without_the_lock)
{
    const struct stacks *stacks = record_ruby(SCENE("threads", 700));
    const char *reading = RB("Scenes\\.read_zeros") ".*;vfs_read_",
               *thread = "^[^;]+" NATIVE BLOCK_IN("Scenes\\.threads");
    assert_between(count_stacks(stacks, text("%s%s", thread, reading)), 200, INFINITY);
    assert_between(count_stacks(stacks, text("%s" RB("Town::Shop\\.stock") IN_SPIN, thread)), 200, INFINITY);
    assert_int_equal(count_stacks(stacks, RB("<main>") ".*(" IN_SPIN "|read_zeros)"), 0);
    assert_int_equal(count_stacks(stacks, IN_SPIN ".*;vfs_read_"), 0);
}

DEFINE_TEST(each_fiber_has_its_own_frames)
{
    const struct stacks *stacks = record_ruby(SCENE("fibers", 1200));
    assert_stacks(stacks, 200, IN_SPIN, BLOCK_IN("Scenes\\.fibers") RB("Town::Shop#serve") IN_SPIN);
    assert_int_equal(count_stacks(stacks, ";ruby_run_node;.*;block \\(2 levels\\) in Scenes\\.fibers"), 0);
    assert_complete(stacks, 95);
    assert_nearly_all_read(stacks, "ruby");
}

DEFINE_TEST(a_deep_recursion_keeps_its_innermost_frames)
{
    assert_stacks(record_ruby(SCENE("descend", 5000)), 100, IN_SPIN,
                  TRUNCATED "(" RB("Scenes\\.descend") "){50}");
}

DEFINE_TEST(threads_that_sleep_throughout_have_their_frames)
{
    const int count = 20;
    struct process *ruby = start(RUBY, SCENE("sleepers", count));
    await_output(ruby, "ready\n");
    const struct stacks *stacks = record_stacks("-e", "off-cpu", "-p", text("%d", ruby->pid), "-d", "100ms");
    json_t *report = report_of(
        run_ktally("report", "--format", "json", "--frames", "source", "--by", "tid,func", stacks->path));
    assert_int_equal(json_array_size(rows_where(report, "func", "Scenes.doze")), count);
    assert_int_equal(json_array_size(rows_where(report, "func", "Scenes.sleepers")), 1);
}

static const char *ruby_library(void)
{
    return run_ok(RUBY, "-e", "print File.read('/proc/self/maps')[%r{/\\S*/libruby\\S*}]")->out;
}

DEFINE_TEST(only_a_ruby_for_x86_is_walked)
{
    SCOPED_FD int fd = open(ruby_library(), O_RDONLY | O_CLOEXEC);
    SCOPED_ELF_FILE struct elf_file *file = elf_file_open(fd, "libruby.so");
    check(file);
    SCOPED_MEMORY struct runtime_info *own = runtime_info_of(file);
    assert_int_equal(own != NULL, runs_on_x86());
    file->header.e_machine = EM_AARCH64;
    check(!runtime_info_of(file));
}

DEFINE_TEST(an_unknown_version_has_native_frames_and_a_reason)
{
    const char *version = run_ok(RUBY, "-e", "print RUBY_VERSION")->out;
    size_t size;
    char *bytes = read_file(ruby_library(), &size);
    for (char *found; (found = memmem(bytes, size, version, strlen(version) + 1));)
        *found = '9';
    const char *copy = temp_path("libruby.so");
    write_file(copy, bytes, size);
    struct process *ktally = run_ktally("-g", "-e", "cpu-clock", "--format", "folded", "--", "env",
                                        text("LD_PRELOAD=%s", copy), RUBY, SCENE("split", 300));
    assert_contains(expect_status(ktally, 0)->err,
                    text("is Ruby 9%s, so its stacks have only native frames", version + 1));
    assert_contains(ktally->out, ";ruby_run_node;");
    assert_lacks(ktally->out, "scenes.rb");
}

#define ON_X86(name) TEST_IF(runs_on_x86(), name)

RUN_TESTS(ON_X86(a_known_split_is_within_three_points),
          TEST_IF(runs_on_x86() && has_jit("yjit"), yjit_keeps_the_split_and_the_native_callers),
          TEST_IF(runs_on_x86() && has_jit("zjit"), zjit_keeps_the_split_and_the_native_callers),
          ON_X86(a_callback_from_c_is_in_its_place),
          ON_X86(loops_that_begin_and_end_all_the_time_keep_their_frames),
          ON_X86(brief_loops_keep_their_frames_in_a_stack_that_is_too_deep), ON_X86(each_line_has_its_time),
          ON_X86(a_long_method_has_the_right_lines),
          ON_X86(methods_that_are_made_dropped_and_moved_keep_their_own_names),
          ON_X86(each_eval_in_one_method_has_its_own_file), ON_X86(forked_workers_keep_their_own_names),
          ON_X86(the_collector_is_under_its_caller_or_is_counted),
          ON_X86(each_thread_has_its_own_frames_even_without_the_lock), ON_X86(each_fiber_has_its_own_frames),
          ON_X86(a_deep_recursion_keeps_its_innermost_frames),
          ON_X86(threads_that_sleep_throughout_have_their_frames), TEST(only_a_ruby_for_x86_is_walked),
          ON_X86(an_unknown_version_has_native_frames_and_a_reason))
