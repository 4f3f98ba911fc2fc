// Lists the scenarios of the commands that measure. A site is failed in the first that reaches it. So call
// stacks, which have the most to lose, come first, and the scenarios that are slow to run come last.
#pragma once

#include "tests/faults/inject.h"

// clang-format off
#define SAMPLING_SCENARIOS(each)                                                                             \
    each(stacks) each(debug_files) each(flat) each(pieces) each(jit)                                         \
    each(sleeper) each(waits)                                                                                \
    each(stat) each(stat_repeats) each(usdt) each(fields) each(trace)                                        \
    each(top) each(agent) each(shipping)                                                                     \
    each(php) each(python) each(ruby) each(node) each(java)
// clang-format on

#define DECLARE_SCENARIO(name) extern const struct scenario name##_scenario;
SAMPLING_SCENARIOS(DECLARE_SCENARIO)
