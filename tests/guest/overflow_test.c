// Sampling by the overflow interrupts of the emulated PMU, where a cycle is a nanosecond.
#include "tests/support/live.h"

#define EVERY_MILLION_CYCLES "-e", "cycles", "-c", "1M", "--format", "json", "--by", "level,func"

DEFINE_TEST(cycles_are_counted_in_their_functions)
{
    json_t *report = profile_json(EVERY_MILLION_CYCLES, "--", workload("split"), "500");
    assert_count(report, 294, 303, "func", "heavy");
    assert_count(report, 146, 153, "func", "medium");
    assert_count(report, 47, 53, "func", "light");
}

DEFINE_TEST(instructions_are_counted_in_their_function)
{
    json_t *report = profile_act("loop 200000000", "-e", "instructions", "-c", "10M", "--format", "json");
    assert_count(report, 39, 41, "func", "count_down");
}

DEFINE_TEST(levels_hold_for_cycles)
{
    json_t *user = profile_act("spin 100 copy 200", EVERY_MILLION_CYCLES, "-u");
    assert_share(user, 100, 100, "level", "user");
    assert_count(user, 94, 103, "func", "spin");

    json_t *kernel = profile_act("spin 100 copy 200", EVERY_MILLION_CYCLES, "-k");
    assert_share(kernel, 100, 100, "level", "kernel");
    assert_count(kernel, 190, 220, "module", "kernel");
}

RUN_TESTS(TEST_IF(has_emulated_pmu(), cycles_are_counted_in_their_functions),
          TEST_IF(has_emulated_pmu(), instructions_are_counted_in_their_function),
          TEST_IF(has_emulated_pmu(), levels_hold_for_cycles))
