// calls MS: spends MS calling into libc through the PLT, and MS in the vDSO.
#include "tests/workloads/workload.h"

int main(int argc, char **argv)
{
    uint64_t ns = number_argument(argc, argv, 1, 100) * NS_PER_MS;
    uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ns;
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
        for (int round = 0; round < 100000; round++)
            require(labs(round) >= 0, "labs");
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end + ns)
        for (int round = 0; round < 10000; round++)
            clock_ns(CLOCK_MONOTONIC_COARSE);
    return 0;
}
