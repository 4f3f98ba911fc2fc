// deep MS: spends its time at the end of a stack of 24 frames, 20 of them different functions here.
#include "tests/workloads/workload.h"

DISTINCT static void level_20(uint64_t ms)
{
    volatile char locals[160] = {0};
    spin_ms(ms + (uint64_t)locals[0]);
}

// The store after the call keeps it from becoming a jump.
#define LEVEL(number, next)                                                                                  \
    DISTINCT static void level_##number(uint64_t ms)                                                         \
    {                                                                                                        \
        volatile char locals[8 * (number)];                                                                  \
        level_##next(ms);                                                                                    \
        locals[0] = 0;                                                                                       \
        (void)locals;                                                                                        \
    }

LEVEL(19, 20)
LEVEL(18, 19)
LEVEL(17, 18)
LEVEL(16, 17)
LEVEL(15, 16)
LEVEL(14, 15)
LEVEL(13, 14)
LEVEL(12, 13)
LEVEL(11, 12)
LEVEL(10, 11)
LEVEL(9, 10)
LEVEL(8, 9)
LEVEL(7, 8)
LEVEL(6, 7)
LEVEL(5, 6)
LEVEL(4, 5)
LEVEL(3, 4)
LEVEL(2, 3)
LEVEL(1, 2)

int main(int argc, char **argv)
{
    level_1(number_argument(argc, argv, 1, 1000));
    return 0;
}
