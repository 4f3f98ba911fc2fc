#include "agent/errand.h"

#include <pthread.h>

#include "base/clock.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // for all that follows
static LIST_HEAD(, errand) running;
static uint64_t ended_ns, last_answer_ns;

void errand_begin(struct errand *errand)
{
    pthread_getcpuclockid(pthread_self(), &errand->clock);
    errand->began_ns = clock_ns(errand->clock);
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&running, errand, link);
    pthread_mutex_unlock(&lock);
}

void errand_end(struct errand *errand)
{
    pthread_mutex_lock(&lock);
    LIST_REMOVE(errand, link);
    ended_ns += clock_ns(errand->clock) - errand->began_ns;
    pthread_mutex_unlock(&lock);
}

uint64_t process_ns_without_errands(void)
{
    pthread_mutex_lock(&lock);
    uint64_t errands_ns = ended_ns;
    for (const struct errand *errand = LIST_FIRST(&running); errand; errand = LIST_NEXT(errand, link))
        errands_ns += clock_ns(errand->clock) - errand->began_ns;
    // The clocks are not read at one instant, so their difference can step back.
    uint64_t process_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    if (process_ns > errands_ns + last_answer_ns)
        last_answer_ns = process_ns - errands_ns;
    uint64_t answer_ns = last_answer_ns;
    pthread_mutex_unlock(&lock);
    return answer_ns;
}
