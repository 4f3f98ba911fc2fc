// Fails each step of the commands that measure. A scenario leaves out the sites of those before it.
#include "tests/faults/scenarios/scenarios.h"

#define ADDRESS(name) &name##_scenario,
static const struct scenario *const in_order[] = {SAMPLING_SCENARIOS(ADDRESS)};

#define DEFINE(name)                                                                                         \
    DEFINE_TEST(name##_survives_each_fault)                                                                  \
    {                                                                                                        \
        fail_each_step(&name##_scenario, in_order);                                                          \
    }
SAMPLING_SCENARIOS(DEFINE)

#define LIST(name) TEST(name##_survives_each_fault),
RUN_TESTS(SAMPLING_SCENARIOS(LIST))
