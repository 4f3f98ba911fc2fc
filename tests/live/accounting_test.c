// Tests the counts and the accounting against workloads whose true profile is known.
#include <signal.h>

#include "tests/support/elf_fixtures.h"
#include "tests/support/live.h"
#include "tests/workloads/instructions.h"

DEFINE_TEST(faults_are_counted_exactly_at_their_instruction)
{
    json_t *report = profile_act("touch 5000", COUNT_FAULTS);
    assert_touches(report, 5000);
    assert_touches(report, 5000, "offset", text("%d", TOUCH_OFFSET), "module", workload("act"));
    assert_int_equal(json_array_size(rows_where(report, "func", "touch")), 1);
    assert_int_equal(event_number(report, "lost"), 0);
}

// A guest would take minutes to print and parse every row.
DEFINE_TEST(a_burst_of_distinct_addresses_loses_nothing)
{
    enum {
        FAULTS = 200000,
        MOST_AT_START_UP = 500
    };
    json_t *report = profile_json(COUNT_FAULTS, "-n", in_guest() ? "1" : "0", "--", workload("scatter"));
    assert_in_report(report, event_number(report, "lost"), 0, 0);
    assert_in_report(report, event_number(report, "counted"), FAULTS, FAULTS + MOST_AT_START_UP);
    if (in_guest()) {
        const json_t *rows = json_object_get(json_object_get(report, "omitted"), "rows");
        assert_in_report(report, json_integer_value(rows), FAULTS, FAULTS + MOST_AT_START_UP);
    } else {
        assert_count(report, FAULTS, FAULTS, "func", "scatter");
        assert_int_equal(json_array_size(rows_where(report, "func", "scatter")), FAULTS);
    }
}

// Short slices make ever new rows, and a stopped ktally drains nothing, so the batches overflow the table.
static void assert_batches_are_spilled(const char *slice, const char *code_key, int ms, int samples_in_row)
{
    const int table_holds = (1 << 20) / 80;
    struct process *target = start(names_fixture("alpha"), text("%d", ms), "wait");
    await_output(target, "ready");
    struct process *ktally = start_sampling(
        "--format", "json", "-e", "cpu-clock", "-F", "10000", "--slice", slice, "--by",
        text("time,pid,tid,comm,uid,cpu,cgroup,%s", code_key), "-n", "1", "-p", text("%d", target->pid));
    check(kill(ktally->pid, SIGSTOP) == 0);
    expect_status(finish(target), 0);
    check(kill(ktally->pid, SIGCONT) == 0);
    json_t *report = report_of(finish(ktally));
    assert_in_report(report, event_number(report, "lost"), 0, 0);
    assert_in_report(report, event_number(report, "counted"), table_holds * samples_in_row, 12 * ms);
}

DEFINE_TEST(batched_rows_that_find_no_room_are_spilled)
{
    assert_batches_are_spilled("10us", "ip", 2500, 1);
}

DEFINE_TEST(a_spilled_row_brings_all_its_samples)
{
    assert_batches_are_spilled("200us", "module", 4000, 2);
}

DEFINE_TEST(a_longer_period_takes_every_nth_fault)
{
    json_t *report = profile_act("touch 20000", "-e", "page-faults", "-c", "10", "--format", "json");
    // Each CPU's count is shared with whatever else runs there.
    assert_count(report, 1960, 2040, "func", "touch");
    assert_int_equal(weight_where(report, "func", "touch"), 10 * count_where(report, "func", "touch"));
}

DEFINE_TEST(a_split_holds_beside_a_busy_process)
{
    start_args(act("spin 600000"), NULL, NULL);
    json_t *report = profile_json("-e", "cpu-clock", "--by", "func", "--", workload("split"), "1500");
    assert_share(report, 57, 63, "func", "heavy");
    assert_share(report, 27, 33, "func", "medium");
    assert_share(report, 7, 13, "func", "light");
    assert_count(report, 0, 0, "func", "spin");
    assert_int_equal(weight_where(report, "func", "heavy"),
                     1000000000 / 997 * count_where(report, "func", "heavy"));
    check(event_number(report, "filtered.target") > 0);
}

static void assert_swarm_is_sampled(const char *kind, const char *count)
{
    struct process *ktally = run_ktally("-e", "cpu-clock", "--format", "json", "--by", "comm", "--",
                                        workload("swarm"), kind, count);
    json_t *report = report_of(ktally);
    double predicted = strtod(ktally->err, NULL) * DEFAULT_HZ;
    check(predicted >= strtod(count, NULL) * 0.99);
    assert_count(report, predicted * 0.9, predicted * 1.15, "comm", "swarm");
    assert_int_equal(event_number(report, "lost"), 0);
}

DEFINE_TEST(brief_processes_get_their_samples)
{
    assert_swarm_is_sampled("processes", "2000");
}

DEFINE_TEST(brief_threads_get_their_samples)
{
    assert_swarm_is_sampled("threads", "200");
}

DEFINE_TEST(a_round_rate_does_not_lock_to_a_cycle)
{
    json_t *report =
        profile_json("-e", "cpu-clock", "-F", "1000", "--by", "func", "--", workload("lockstep"), "3000");
    double early = (double)count_where(report, "func", "early"),
           late = (double)count_where(report, "func", "late");
    assert_in_report(report, 100 * early / (early + late), 70, 80);
}

// At a fixed frequency the slow phase gets a sample for every few faults, and the fast one for every few
// hundred.
DEFINE_TEST(a_varying_period_weighs_the_samples)
{
    json_t *report = profile_act("trickle 2000 touch 100000", "-e", "page-faults", "-F", "1000", "--by",
                                 "func", "--format", "json");
    assert_in_report(report, weight_where(report, "func", "touch"), 80000, 120000);
    assert_count(report, 10, 50000, "func", "touch");
    assert_in_report(report, weight_where(report, "func", "trickle"), 0, 10000);
}

RUN_TESTS(TEST(faults_are_counted_exactly_at_their_instruction),
          TEST(a_burst_of_distinct_addresses_loses_nothing),
          TEST_IF(!in_guest(), batched_rows_that_find_no_room_are_spilled),
          TEST_IF(!in_guest(), a_spilled_row_brings_all_its_samples),
          TEST(a_longer_period_takes_every_nth_fault), TEST(a_split_holds_beside_a_busy_process),
          TEST(brief_processes_get_their_samples), TEST(brief_threads_get_their_samples),
          TEST(a_round_rate_does_not_lock_to_a_cycle), TEST(a_varying_period_weighs_the_samples))
