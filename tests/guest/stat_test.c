// These need a machine on which nothing else runs.
#include <signal.h>

#include "tests/support/live.h"
#include "tests/support/stat.h"

#define COUNTED workload("counted")

static bool has_pmu(void)
{
    return strcmp(guest_name(), "arm64") == 0;
}

DEFINE_TEST(one_busy_cpu_counts_once_and_with_idle_every_cpu_does)
{
    int cpu = usable_cpu(0);
    start_args(ARGS(COUNTED, "spin=600000"), pin_to_cpu, &cpu);
    json_t *report = stat_json("-a", "-e", "cpu-clock", "--by", "cpu", "-d", "2");
    double busy_ns = (double)count_where(report, "cpu", text("%d", cpu));
    assert_near(busy_ns / stat_duration_ns(report), 1, 0.05);
    // The others have ktally's work and their interrupts, which emulation makes slow.
    assert_between(stat_count(report, 0) - busy_ns, 0, 0.4 * stat_duration_ns(report));
    report = stat_json("-a", "--idle", "-e", "cpu-clock", "-d", "2");
    assert_near(stat_count(report, 0) / stat_duration_ns(report) / usable_cpu_count(), 1, 0.05);
}

// The emulated PMU counts a cycle each nanosecond, also in idle.
DEFINE_TEST(cycles_leave_the_idle_loop_out)
{
    const char *script = text("%s spin=200; sleep 1", COUNTED);
    json_t *report = stat_json("-a", "-e", "cycles", "--", "sh", "-c", script);
    assert_between(stat_count(report, 0), 200e6, 220e6);
    report = stat_json("-a", "--idle", "-e", "cycles", "--", "sh", "-c", script);
    assert_near(stat_count(report, 0) / stat_duration_ns(report) / usable_cpu_count(), 1, 0.02);
}

DEFINE_TEST(levels_split_the_instructions)
{
    json_t *report = stat_json("-e", "instructions,instructions:u,instructions:k", "--", COUNTED, "spin=100");
    assert_between(stat_count(report, 1), 95e6, 102e6);
    assert_between(stat_count(report, 2), 1e4, 5e6);
    assert_near((stat_count(report, 1) + stat_count(report, 2)) / stat_count(report, 0), 1, 0.01);
}

DEFINE_TEST(events_that_share_counters_are_scaled)
{
    const char *five = "instructions,instructions,instructions,instructions,instructions";
    json_t *report = stat_json("-e", five, "-e", five, "--", COUNTED, "spin=400"), *event;
    size_t index;
    json_array_foreach(json_object_get(report, "events"), index, event)
    {
        assert_between(json_number_value(json_object_get(event, "running")), 30, 90);
        assert_between(stat_count(report, index), 390e6, 415e6);
    }
}

DEFINE_TEST(interrupts_on_the_idle_task_are_not_idle)
{
    json_t *report = stat_json("-a", "-e", "cpu-clock", "--by", "comm", "--", COUNTED, "sleeps=200");
    assert_count(report, 1, 0.5 * stat_duration_ns(report), "comm", "swapper/*");
}

DEFINE_TEST(a_cpu_counts_again_after_it_was_offline)
{
    const char *online = "/sys/devices/system/cpu/cpu1/online";
    struct process *ktally = start_counting("-a", "--comm", "late", "-e", "page-faults", "-I", "100ms");
    change_setting(online, "0");
    write_text(online, "1");
    // The first interval may have begun earlier; the next finds the counters dead, and reopens them.
    size_t printed = strlen(await_output(ktally, "\n"));
    for (int intervals = 0; intervals < 3; intervals++) {
        AWAIT(strlen(await_output(ktally, "\n")) > printed);
        printed = strlen(await_output(ktally, "\n"));
    }
    finish(start_args(ARGS(COUNTED, "name=late", "faults=3000"), pin_to_cpu, &(int){1}));
    json_t *intervals = parse_json_lines(expect_status(stop(ktally, SIGINT), 0)->out), *interval;
    size_t index;
    double faults = 0;
    json_array_foreach(intervals, index, interval) faults += stat_count(interval, 0);
    assert_between(faults, 3000, 3020);
}

RUN_TESTS(TEST(one_busy_cpu_counts_once_and_with_idle_every_cpu_does),
          TEST_IF(has_pmu(), cycles_leave_the_idle_loop_out),
          TEST_IF(has_pmu(), levels_split_the_instructions),
          TEST_IF(has_pmu(), events_that_share_counters_are_scaled),
          TEST(interrupts_on_the_idle_task_are_not_idle),
          TEST_IF(usable_cpu_count() > 1, a_cpu_counts_again_after_it_was_offline))
