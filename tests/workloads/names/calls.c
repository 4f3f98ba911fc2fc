// calls N: takes N page faults in getppid's PLT stub, then spends N ms reading the clock in the vDSO.
#include <sys/mman.h>

#include "tests/workloads/workload.h"

// Linked far from the PLT, so that its own code stays mapped.
__attribute__((section(".far"))) DISTINCT static void fault_in_stub(uint64_t count, uintptr_t page_size)
{
    // In a program that is not position-independent, a library function's address is that of its stub.
    void *page = (void *)((uintptr_t)getppid & -page_size);
    while (count-- && madvise(page, page_size, MADV_DONTNEED) == 0)
        getppid();
}

int main(int argc, char **argv)
{
    uint64_t count = number_argument(argc, argv, 1, 100);
    fault_in_stub(count, (uintptr_t)getpagesize());
    uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + count * NS_PER_MS;
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
        for (int round = 0; round < 10000; round++)
            clock_ns(CLOCK_MONOTONIC_COARSE);
    return 0;
}
