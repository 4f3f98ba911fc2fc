// Prints the address of a call that is inlined twice over, then the line in each function, innermost first.
#include "tests/workloads/workload.h"

extern const char __executable_start[];

DISTINCT static void report(int inner, int middle, int outer)
{
    const char *call = (const char *)__builtin_return_address(0) - 1;
    printf("%td %d %d %d\n", call - __executable_start, inner, middle, outer);
}

INLINED void innermost(int middle, int outer)
{
    report(__LINE__, middle, outer);
}

INLINED void between(int outer)
{
    innermost(__LINE__, outer);
}

int main(void)
{
    between(__LINE__);
    return 0;
}
