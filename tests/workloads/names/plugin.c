// A library whose entry point spends its time in the function NAME.
#include "tests/workloads/workload.h"

#ifndef NAME
#define NAME alpha
#endif

void run_plugin(uint64_t ms);

DISTINCT static void NAME(uint64_t ms)
{
    spin_ms(ms);
}

void run_plugin(uint64_t ms)
{
    NAME(ms);
}
