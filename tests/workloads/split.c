// split [MILLISECONDS]: spends 60%, 30% and 10% of that much CPU time in three functions.
#include "tests/workloads/workload.h"

static DISTINCT void heavy(uint64_t ns)
{
    spin_ns(ns * 6 / 10);
}

static DISTINCT void medium(uint64_t ns)
{
    spin_ns(ns * 3 / 10);
}

static DISTINCT void light(uint64_t ns)
{
    spin_ns(ns / 10);
}

int main(int argc, char **argv)
{
    uint64_t ns = number_argument(argc, argv, 1, 1000) * NS_PER_MS;
    heavy(ns);
    medium(ns);
    light(ns);
    return 0;
}
