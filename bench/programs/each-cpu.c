// each-cpu COMMAND...: runs a copy of the command on every CPU, ahead of other work, so that nearly
// every sample on the machine is of it.
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "tests/workloads/workload.h"

int main(int argc, char **argv)
{
    cpu_set_t usable, one;
    require(argc > 1 && sched_getaffinity(0, sizeof usable, &usable) == 0, "usage: each-cpu COMMAND...");
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &usable) || fork() != 0)
            continue;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        require(sched_setaffinity(0, sizeof one, &one) == 0 && setpriority(PRIO_PROCESS, 0, -15) == 0 &&
                    execvp(argv[1], argv + 1) == 0,
                argv[1]);
    }
    int succeeded = 0;
    for (int status; wait(&status) > 0;)
        succeeded += status == 0;
    return succeeded != CPU_COUNT(&usable);
}
