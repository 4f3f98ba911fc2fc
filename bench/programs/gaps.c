// gaps: reads the clock over and over, and prints how many nanoseconds are taken from it between one sample
// at 997 Hz and the next. A step between two readings that is far longer than usual is time that was taken.
// The figure is the median of many periods, so it holds what comes with every sample, and no rare stall.
#include <sched.h>

#include "tests/workloads/workload.h"

enum {
    PERIOD_NS = NS_PER_SECOND / 997,
    PERIODS = 201,
    // A reading takes tens of nanoseconds, and an interrupt about a microsecond or more.
    SHORTEST_GAP_NS = 300
};

static int ascending(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static uint64_t taken_in_period(uint64_t *last_ns)
{
    uint64_t taken_ns = 0;
    for (uint64_t end_ns = *last_ns + PERIOD_NS; *last_ns < end_ns;) {
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (now_ns - *last_ns >= SHORTEST_GAP_NS)
            taken_ns += now_ns - *last_ns;
        *last_ns = now_ns;
    }
    return taken_ns;
}

int main(void)
{
    // At a real-time priority, no other process takes a turn on the CPU.
    require(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) == 0, "SCHED_FIFO");
    uint64_t taken_ns[PERIODS], last_ns = clock_ns(CLOCK_MONOTONIC);
    for (int period = 0; period < PERIODS; period++)
        taken_ns[period] = taken_in_period(&last_ns);
    qsort(taken_ns, PERIODS, sizeof *taken_ns, ascending);
    printf("taken_ns %llu\n", (unsigned long long)taken_ns[PERIODS / 2]);
    return 0;
}
