// brief COUNT: runs itself COUNT times, one after another, for a millisecond each.
#include <spawn.h>
#include <sys/wait.h>

#include "tests/workloads/workload.h"

DISTINCT static void inner(void)
{
    spin_ms(1);
}

DISTINCT static void outer(void)
{
    inner();
}

int main(int argc, char **argv)
{
    if (argc == 1)
        outer();
    for (uint64_t left = number_argument(argc, argv, 1, 0); left > 0; left--) {
        pid_t child;
        require(posix_spawn(&child, argv[0], NULL, NULL, (char *[]){argv[0], NULL}, environ) == 0, "spawn");
        waitpid(child, NULL, 0);
    }
    return 0;
}
