// lockstep MILLISECONDS: for that much CPU time, spends the first three quarters of each millisecond of
// the clock in early(), and the last in late().
#include "tests/workloads/workload.h"

enum {
    ROUNDS_PER_READING = 500,
    CYCLES_PER_CHECK = 50
};

INLINED int is_early(void)
{
    spin_rounds(ROUNDS_PER_READING);
    return clock_ns(CLOCK_MONOTONIC) % NS_PER_MS < NS_PER_MS * 3 / 4;
}

static DISTINCT void early(void)
{
    while (is_early())
        continue;
}

static DISTINCT void late(void)
{
    while (!is_early())
        continue;
}

int main(int argc, char **argv)
{
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < number_argument(argc, argv, 1, 1000) * NS_PER_MS) {
        for (int cycle = 0; cycle < CYCLES_PER_CHECK; cycle++) {
            early();
            late();
        }
    }
    return 0;
}
