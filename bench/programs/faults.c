// faults COUNT PAGES [PER_SECOND]: faults in turn on so many pages, flat out or at an even rate.
#include <sys/mman.h>

#include "tests/workloads/workload.h"

enum {
    PAGES_PER_STEP = 100
};

int main(int argc, char **argv)
{
    uint64_t count = number_argument(argc, argv, 1, 100000), pages = number_argument(argc, argv, 2, 1000);
    uint64_t rate = number_argument(argc, argv, 3, 0), page_size = (uint64_t)getpagesize();
    require(pages && pages % PAGES_PER_STEP == 0, "PAGES must be whole hundreds");
    char *memory = mmap(NULL, pages * page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    madvise(memory, pages * page_size, MADV_NOHUGEPAGE);
    uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    // A read maps the zero page, which is the cheapest fault and takes no memory.
    for (uint64_t done = 0; done < count; done += PAGES_PER_STEP) {
        char *step = memory + done % pages * page_size;
        for (uint64_t page = 0; page < PAGES_PER_STEP; page++)
            (void)*(volatile char *)(step + page * page_size);
        madvise(step, PAGES_PER_STEP * page_size, MADV_DONTNEED);
        while (rate && clock_ns(CLOCK_MONOTONIC) - began_ns < done * NS_PER_SECOND / rate)
            continue;
    }
    return 0;
}
