// Tests hardware events on the emulated PMU, which counts four cycles for each instruction.
#include "tests/support/live.h"

static double of_function(const json_t *report, const char *function, const char *member, size_t event)
{
    const json_t *row = json_array_get(rows_where(report, "func", function), 0);
    return json_number_value(json_array_get(json_object_get(row, member), event));
}

DEFINE_TEST(overflows_land_in_the_right_function)
{
    json_t *report = profile_json(
        "-e", "cycles:period=4M,instructions:u:period=10M,armv8_pmuv3/cpu_cycles,period=8M/,r11:period=16M",
        "--by", "func", "--", workload("retire"), "400");
    static const double periods[] = {1, 10, 2, 4};
    for (size_t event = 0; event < COUNT_OF(periods); event++) {
        assert_in_report(report, of_function(report, "most", "counts", event), 290 / periods[event],
                         310 / periods[event]);
        assert_in_report(report, of_function(report, "rest", "counts", event), 90 / periods[event],
                         110 / periods[event]);
    }
}

static json_t *copy_at_level(const char *option, const char *event)
{
    return profile_json(option, "-e", event, "-c", "4M", "--by", "level", "--", "sh", "-c",
                        text("%s 40; dd if=/dev/urandom of=/dev/null bs=1M count=4", workload("retire")));
}

DEFINE_TEST(privilege_levels_hold)
{
    const char *const ways[][3] = {{"-u", "cycles", "user"},
                                   {"-k", "cycles", "kernel"},
                                   {"-uk", "cycles:u", "user"},
                                   {"-uk", "cycles:k", "kernel"}};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        json_t *report = copy_at_level(ways[i][0], ways[i][1]);
        assert_share(report, 100, 100, "level", ways[i][2]);
        assert_count(report, 35, strcmp(ways[i][2], "user") == 0 ? 50 : 500, "level", ways[i][2]);
    }
}

// Eight events take turns on six counters.
DEFINE_TEST(multiplexing_is_reported_and_scaled)
{
    const char *events = "instructions:period=10M";
    for (int i = 1; i < 8; i++)
        events = text("%s,instructions:period=%d", events, 10000000 + i);
    json_t *report = profile_json("-e", events, "--by", "func", "--", workload("retire"), "1200");
    for (size_t event = 0; event < 8; event++) {
        const json_t *details = json_array_get(json_object_get(report, "events"), event);
        assert_in_report(report, json_number_value(json_object_get(details, "running")), 65, 85);
        assert_in_report(report, of_function(report, "most", "counts", event), 58, 77);
        assert_in_report(report, of_function(report, "most", "weights", event), 800e6, 1000e6);
    }
}

DEFINE_TEST(an_event_that_the_pmu_lacks_is_refused)
{
    assert_refused(run_ktally("-e", "LLC-prefetches", "--", "true"), 1, "LLC-prefetches", "ktally list");
    assert_lacks(run_ktally("list", "cache")->out, "LLC-prefetches");
    assert_contains(run_ktally("list", "cycles")->out, "armv8_pmuv3/cpu_cycles/");
    assert_refused(run_ktally("trace", "-e", "cycles", "--fields", "branches", "true"), 1,
                   "no branch records");
}

DEFINE_TEST(info_counts_the_counters)
{
    assert_contains(run_ktally("info")->out,
                    has_emulated_pmu() ? "6 can count instructions" : "hardware counters            none");
}

#define PMU_TEST(name) TEST_IF(has_emulated_pmu(), name)
RUN_TESTS(PMU_TEST(overflows_land_in_the_right_function), PMU_TEST(privilege_levels_hold),
          PMU_TEST(multiplexing_is_reported_and_scaled), PMU_TEST(an_event_that_the_pmu_lacks_is_refused),
          TEST(info_counts_the_counters))
