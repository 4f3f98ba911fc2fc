// retire MILLIONS: executes three quarters of that many instructions in most(), and the rest in rest().
#include "tests/workloads/workload.h"

INLINED void execute(uint64_t instructions)
{
    uint64_t rounds = instructions / 2;
#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(rounds) : : "cc");
#else
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
#endif
}

static DISTINCT void most(uint64_t total)
{
    execute(total / 4 * 3);
}

static DISTINCT void rest(uint64_t total)
{
    execute(total / 4);
}

int main(int argc, char **argv)
{
    uint64_t total = number_argument(argc, argv, 1, 400) * 1000000;
    most(total);
    rest(total);
    return 0;
}
