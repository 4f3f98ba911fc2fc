// swarm processes|threads COUNT: runs that many tasks, eight at a time, for 1 ms of CPU time each.
// Prints the CPU seconds of the whole run.
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "tests/workloads/workload.h"

enum {
    AT_ONCE = 8
};

static DISTINCT void *brief_work(void *unused)
{
    spin_ms(1);
    return unused;
}

static void run_processes(void)
{
    for (int i = 0; i < AT_ONCE; i++) {
        pid_t child = fork();
        require(child >= 0, "fork");
        if (child == 0) {
            brief_work(NULL);
            _exit(EXIT_SUCCESS);
        }
    }
    while (wait(NULL) > 0)
        continue;
}

static void run_threads(void)
{
    pthread_t threads[AT_ONCE];
    for (int i = 0; i < AT_ONCE; i++)
        require(pthread_create(&threads[i], NULL, brief_work, NULL) == 0, "pthread_create");
    for (int i = 0; i < AT_ONCE; i++)
        pthread_join(threads[i], NULL);
}

static double cpu_seconds(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

int main(int argc, char **argv)
{
    require(argc == 3, "arguments");
    for (uint64_t started = 0; started < number_argument(argc, argv, 2, 0); started += AT_ONCE)
        (strcmp(argv[1], "threads") == 0 ? run_threads : run_processes)();
    fprintf(stderr, "%f\n", cpu_seconds(RUSAGE_SELF) + cpu_seconds(RUSAGE_CHILDREN));
    return 0;
}
