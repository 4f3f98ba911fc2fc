// orphan MS: the main thread exits; then another says "ready", waits, and spends MS in survivor().
#include <pthread.h>

#include "tests/workloads/workload.h"

static pthread_t main_thread;
static uint64_t ms;

DISTINCT static void *survivor(void *unused)
{
    pthread_join(main_thread, NULL);
    await_go();
    spin_ms(ms);
    return unused;
}

int main(int argc, char **argv)
{
    ms = number_argument(argc, argv, 1, 100);
    main_thread = pthread_self();
    pthread_t thread;
    require(pthread_create(&thread, NULL, survivor, NULL) == 0, "pthread_create");
    pthread_exit(NULL);
}
