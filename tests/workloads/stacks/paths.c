// paths COUNT: takes one page fault at the end of each of COUNT call paths. Path N calls step0 to step3 as
// the base-4 digits of N say, lowest first. Before that it waits, faults once, and waits again.
#include <sys/mman.h>

#include "tests/workloads/workload.h"

enum {
    DIGITS = 8
};

static char *page;

DISTINCT static void fault(void)
{
    *(volatile char *)page = 1;
    madvise(page, 1, MADV_DONTNEED);
}

static void (*const steps[4])(uint64_t path, int digits);

#define STEP(name)                                                                                           \
    DISTINCT static void name(uint64_t path, int digits)                                                     \
    {                                                                                                        \
        if (digits > 1)                                                                                      \
            steps[path % 4](path / 4, digits - 1);                                                           \
        else                                                                                                 \
            fault();                                                                                         \
    }
STEP(step0)
STEP(step1)
STEP(step2)
STEP(step3)

static void (*const steps[4])(uint64_t path, int digits) = {step0, step1, step2, step3};

int main(int argc, char **argv)
{
    page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    await_go();
    fault();
    await_go();
    for (uint64_t path = 0, count = number_argument(argc, argv, 1, 50000); path < count; path++)
        steps[path % 4](path / 4, DIGITS);
    return 0;
}
