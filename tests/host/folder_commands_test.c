// report, merge and diff on an agent's folder.
#include "base/clock.h"
#include "tests/support/agent.h"
#include "tests/support/profiles.h"

// Twenty windows of a minute, up to now. Each has 1000 samples in a function named for its age.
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
    assert_refused(run_ktally("report", folder), 1, "ktally-20200101", "empty");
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

RUN_TESTS(TEST(report_sums_the_range_and_opens_no_other_window), TEST(diff_compares_two_ranges),
          TEST(a_range_that_finds_nothing_says_what_there_is))
