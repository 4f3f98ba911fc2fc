// The steps are in a fixed table, since adding one must not need memory either.
#include "base/last_steps.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

#define LONGEST_HOLD_NS (10 * NS_PER_SECOND)

enum {
    MOST_STEPS = 8
};

static void (*_Atomic steps[MOST_STEPS])(void);
static pthread_mutex_t hold = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void last_steps_add(void (*step)(void))
{
    for (size_t i = 0; i < MOST_STEPS; i++) {
        void (*found)(void) = NULL;
        if (atomic_compare_exchange_strong(&steps[i], &found, step) || found == step)
            return;
    }
    abort();
}

bool last_steps_hold(void)
{
    return pthread_mutex_lock(&hold) == 0;
}

void last_steps_release(const bool *is_held)
{
    if (*is_held)
        pthread_mutex_unlock(&hold);
}

// The wait has a limit, since whoever holds the steps off may be waiting for a lock that this thread has.
void last_steps_take(void)
{
    static atomic_flag has_begun = ATOMIC_FLAG_INIT;
    struct timespec until = ns_timespec(clock_ns(CLOCK_MONOTONIC) + LONGEST_HOLD_NS);
    pthread_mutex_clocklock(&hold, CLOCK_MONOTONIC, &until);
    while (atomic_flag_test_and_set(&has_begun))
        pause();
    for (size_t i = MOST_STEPS; i-- > 0;)
        if (steps[i])
            steps[i]();
}
