// Tests report, merge and diff on an agent's folder.
#include <sys/stat.h>

#include "base/clock.h"
#include "tests/support/agent.h"
#include "tests/support/clickhouse.h"

// Makes twenty windows of a minute, up to now. Each has 1000 samples in a function named for its age.
static const char *twenty_minutes(void)
{
    const char *folder = temp_folder();
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    for (unsigned age = 1; age <= 20; age++) {
        struct profile *window = test_profile("cpu-clock", true);
        add_samples(window, text("main;age%u", age), "comm=server", 1000);
        char name[WINDOW_NAME_SIZE];
        window_name(name, now_ns - NS_PER_SECOND * 60 * age, 60 * NS_PER_SECOND);
        check(rename(saved(window), text("%s/%s", folder, name)) == 0);
    }
    return folder;
}

DEFINE_TEST(report_sums_the_range_and_opens_no_other_window)
{
    const char *folder = twenty_minutes();
    assert_int_equal(event_number(folder_report(folder, "--by", "func"), "counted"), 20000);
    write_text(text("%s/ktally-20200101T000000.000Z-1ms.pb.gz", folder), "");
    json_t *report = folder_report(folder, "--by", "func", "--since", "10m", "--until", "5m");
    assert_int_equal(event_number(report, "counted"), 5000);
    assert_count(report, 1000, 1000, "func", "age6");
    assert_count(report, 1000, 1000, "func", "age10");
    const char *sum = temp_path("sum.pb.gz");
    run_ok(ktally_path(), "merge", "-o", sum, folder, twenty_minutes(), "--since", "2m");
    assert_int_equal(event_number(folder_report(sum, "--by", "func"), "counted"), 4000);
    assert_null(json_object_get(report, "left_out"));
}

static void assert_compares(struct process *diff, const char *old, const char *new)
{
    json_t *comparison = parse_json(expect_status(diff, 0)->out);
    assert_int_equal(json_array_size(json_object_get(comparison, "rows")), 2);
    check(json_number_value(json_object_get(json_array_get(rows_where(comparison, "func", old), 0), "old")) ==
          100);
    check(json_number_value(json_object_get(json_array_get(rows_where(comparison, "func", new), 0), "new")) ==
          100);
}

DEFINE_TEST(diff_says_that_it_is_the_old_range_that_has_no_window)
{
    assert_refused(run_ktally("diff", twenty_minutes(), "--since", "30m"), 1,
                   "the old range, which ends at --since", "20 windows");
}

DEFINE_TEST(diff_compares_two_ranges)
{
    const char *folder = twenty_minutes(), *file = temp_path("old.pb.gz");
#define DIFF(...) run_ktally("diff", "--format", "json", __VA_ARGS__)
    assert_compares(DIFF(folder, "--since", "1m"), "age2", "age1");
    assert_compares(DIFF(folder, "--since", "5m", "--until", "4m"), "age6", "age5");
    assert_compares(DIFF(folder, "--since", "1m", "--old-until", "10m"), "age11", "age1");
    assert_compares(DIFF(folder, folder, "--since", "1m", "--old-since", "20m", "--old-until", "19m"),
                    "age20", "age1");
    run_ok(ktally_path(), "merge", "-o", file, folder, "--until", "19m");
    assert_compares(DIFF(file, folder, "--since", "1m"), "age20", "age1");
    assert_compares(DIFF(folder, file, "--since", "1m"), "age1", "age20");
}

DEFINE_TEST(a_range_that_finds_nothing_says_what_there_is)
{
    const char *folder = twenty_minutes();
    assert_refused(run_ktally("report", folder, "--until", "1h"), 1, "20 windows, from 2");
    assert_refused(run_ktally("report", temp_folder()), 1, "no window");
    assert_refused(run_ktally("report", folder, "--since", "5m", "--until", "10m"), 2, "earlier time first");
    assert_refused(run_ktally("report", saved(test_profile("cpu-clock", true)), "--since", "5m"), 2,
                   "is a file");
    assert_refused(run_ktally("diff", folder), 2, "--since");
}

static struct profile *window_of(const char *events, const char *function)
{
    struct profile *window = test_profile(events, true);
    add_samples(window, text("main;%s", function), "comm=server", 100);
    return window;
}

static const char *add_plain_window(const char *folder, uint64_t seconds_ago)
{
    return add_window(folder, window_of("cpu-clock", "work"), "web1", seconds_ago);
}

static void assert_left_out(const json_t *report, const char *reason, json_int_t count, const char *first)
{
    json_int_t windows, duration_ns;
    const char *name;
    check(json_unpack((json_t *)report, "{s{s{sI sI s[s]}}}", "left_out", reason, "windows", &windows,
                      "duration_ns", &duration_ns, "names", &name) == 0);
    assert_int_equal(windows, count);
    assert_int_equal(duration_ns, count * 10 * NS_PER_SECOND);
    assert_string_equal(name, basename(first));
}

DEFINE_TEST(windows_that_cannot_be_used_are_named_and_the_rest_are_summed)
{
    const char *folder = temp_folder(), *sum = temp_path("sum.pb.gz");
    const char *whole = add_plain_window(folder, 90), *empty = add_plain_window(folder, 80),
               *theirs = add_plain_window(folder, 70), *link = add_plain_window(folder, 60);
    check(truncate(empty, 0) == 0 && chown(theirs, 54321, 54321) == 0);
    check(unlink(link) == 0 && symlink(whole, link) == 0);
    const off_t cuts[] = {1, 2, 10, 100};
    for (size_t i = 0; i < COUNT_OF(cuts); i++)
        check(truncate(add_plain_window(folder, 50 - i), cuts[i]) == 0);
    write_text(add_plain_window(folder, 40), "main;folded 5\n");
    add_plain_window(folder, 20);

    struct process *table = run_ok(ktally_path(), "report", folder);
    assert_contains(table->out, text("# left out 6 damaged windows of 60.0 s: %s, ", basename(empty)));
    assert_contains(table->out, " and 1 more\n");
    assert_contains(table->out, text("# left out 2 untrusted windows of 20.0 s: %s, %s\n", basename(theirs),
                                     basename(link)));
    assert_contains(table->err, "it is empty");
    assert_contains(table->err, "chown");
    run_ok(ktally_path(), "merge", "-o", sum, folder);
    for (const char *const *input = ARGS(folder, sum); *input; input++) {
        json_t *report = folder_report(*input, "--by", "func", "--comm", "server");
        assert_int_equal(event_number(report, "counted"), 200);
        assert_left_out(report, "damaged", 6, empty);
        assert_left_out(report, "untrusted", 2, theirs);
        assert_contains(run_ok(ktally_path(), "report", *input, "--format", "html")->out,
                        "<b>8</b>windows left out");
    }
    assert_left_out(folder_report(sum, folder), "damaged", 12, empty);
    json_t *comparison = parse_json(expect_status(DIFF(folder, "--since", "58s"), 0)->out);
    assert_left_out(json_object_get(comparison, "old"), "damaged", 1, empty);

    struct process *nothing = run_ktally("report", folder, "--since", "80s", "--until", "60s");
    assert_contains(expect_status(nothing, 1)->err,
                    text("can be used: cannot read the window '%s'", basename(empty)));
}

DEFINE_TEST(a_window_that_its_reader_may_not_open_is_named)
{
    const char *folder = temp_folder(), *program = text("%s/ktally", folder),
               *closed = add_plain_window(folder, 90);
    copy_program(ktally_path(), program);
    check(chmod(folder, 0755) == 0 && chmod(closed, 0600) == 0 &&
          chmod(add_plain_window(folder, 80), 0644) == 0);
    struct process *reader =
        start_args(ARGS(program, "report", folder, "--format", "json"), become_user, &(uid_t){54321});
    json_t *report = report_of(reader);
    assert_int_equal(event_number(report, "counted"), 100);
    assert_left_out(report, "unreadable", 1, closed);
    assert_contains(reader->err, "sudo");
}

DEFINE_TEST(events_may_change_at_a_restart)
{
    const char *folder = temp_folder(), *sum = temp_path("sum.pb.gz");
    const char *first = add_window(folder, window_of("cpu-clock", "before"), "web1", 100);
    add_window(folder, window_of("cpu-clock", "before"), "web1", 90);
    struct profile *both = window_of("page-faults cpu-clock", "faulting");
    add_value(both, "main;after", "comm=server", 1, (struct value){.count = 7, .weight = 7000});
    add_window(folder, both, "web1", 30);
    add_window(folder, window_of("page-faults", "faulting"), "web1", 20);
    run_ok(ktally_path(), "merge", "-o", sum, folder);
    for (const char *const *input = ARGS(folder, sum); *input; input++) {
        json_t *report = folder_report(*input, "--by", "func");
        assert_int_equal(event_number_at(report, 0, "counted"), 207);
        assert_int_equal(event_number_at(report, 0, "absent_ns"), 10 * NS_PER_SECOND);
        assert_int_equal(event_number_at(report, 1, "counted"), 200);
        assert_int_equal(event_number_at(report, 1, "absent_ns"), 20 * NS_PER_SECOND);
        assert_count(folder_report(*input, "--by", "func", "-e", "page-faults"), 200, 200, "func",
                     "faulting");
    }
    assert_contains(run_ok(ktally_path(), "report", folder)->out,
                    "# windows of 20.0 s were recorded without this event");
    assert_int_equal(event_number(folder_report(first, sum, folder), "counted"), 514);
    struct process *diff = DIFF(folder, "--since", "1m");
    assert_contains(expect_status(diff, 0)->err, "the comparison is of cpu-clock");
    assert_int_equal(json_array_size(rows_where(parse_json(diff->out), "func", "after")), 1);
}

DEFINE_TEST(since_ends_at_now)
{
    const char *folder = temp_folder();
    add_plain_window(folder, 60);
    add_window(folder, window_of("cpu-clock", "future"), "web1", (uint64_t)-19 * 86400);
    struct process *recent =
        run_ktally("report", folder, "--since", "10m", "--by", "func", "--format", "json");
    assert_count(report_of(recent), 0, 0, "func", "future");
    assert_contains(recent->err, "1 window is dated in the future");
    assert_count(folder_report(folder, "--by", "func"), 100, 100, "func", "future");
    assert_count(folder_report(folder, "--by", "func", "--since", "10m", "--until", "2200-01-01"), 100, 100,
                 "func", "future");
    assert_refused(run_ktally("report", folder, "--since", "2200-01-01"), 2, "to now is empty");
}

RUN_TESTS(TEST(windows_that_cannot_be_used_are_named_and_the_rest_are_summed),
          TEST(a_window_that_its_reader_may_not_open_is_named), TEST(events_may_change_at_a_restart),
          TEST(since_ends_at_now), TEST(report_sums_the_range_and_opens_no_other_window),
          TEST(diff_says_that_it_is_the_old_range_that_has_no_window), TEST(diff_compares_two_ranges),
          TEST(a_range_that_finds_nothing_says_what_there_is))
