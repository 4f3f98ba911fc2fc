// Stacks of the whole system.
#include "tests/support/stacks.h"

// At the default rate, copying the stacks of ktally itself would swamp an emulated CPU.
DEFINE_TEST(programs_and_the_idle_loop_reach_their_roots)
{
    const struct stacks *stacks =
        record_stacks("-e", "cpu-clock", "-F", "97", "-a", "--idle", "--", "sh", "-c",
                      text("sleep 1; %s 400 sorting", stacks_fixture("shapes-dynamic")));
    assert_stacks(stacks, 20, ";leaf", FROM_MAIN ";sorting(" FRAME "){1,4};compare;work;leaf");
    assert_stacks(stacks, 1, "^swapper.*;do_idle", "^swapper[^;]*" THEN_KERNEL);
}

RUN_TESTS(TEST(programs_and_the_idle_loop_reach_their_roots))
