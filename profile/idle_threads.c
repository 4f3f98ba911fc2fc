// Tells idle threads from working ones. A thread is idle if it slept nearly all the time, and in long
// stretches. One that wakes often is serving something, however little CPU time that takes.
#include "profile/idle_threads.h"

#include <sys/param.h>

#include "base/clock.h"
#include "profile/key_list.h"
#include "profile/waits.h"

#define SHORTEST_MEAN_SLEEP_NS (50 * NS_PER_MS)

// Shares of the time asleep. On a loaded machine even an idle thread queues for a CPU now and then.
static const double most_work = 0.01, most_queueing = 0.1;
// off-cpu does not see a thread run, so there its waits must also fill this much of the profile's duration.
static const double least_share_of_duration = 0.9;

struct thread {
    uint64_t ns, runnable_ns;
    struct value asleep;
};

static bool is_idle(const struct profile *profile, size_t event, const struct thread *thread)
{
    uint64_t asleep_ns = thread->asleep.weight, work_ns = thread->ns - thread->runnable_ns - asleep_ns;
    // Each slice of a long sleep is a sample.
    uint64_t shortest_ns = MIN(SHORTEST_MEAN_SLEEP_NS, profile->slice_ns / 2 ?: UINT64_MAX);
    return thread->asleep.count && asleep_ns / thread->asleep.count >= shortest_ns &&
           (double)work_ns <= most_work * (double)asleep_ns &&
           (double)thread->runnable_ns <= most_queueing * (double)asleep_ns &&
           (!profile_event_has_only_waits(profile, event) ||
            (double)thread->ns >= least_share_of_duration * (double)profile->duration_ns);
}

static uint32_t thread_number(struct interner *ids, const struct profile *profile,
                              const struct sample *sample)
{
    uint64_t id[] = {
        key_label(profile, sample->labels, (struct named_key){KEY_TID, key_name(KEY_TID)}).number,
        key_label(profile, sample->labels, (struct named_key){KEY_OTHER_LABEL, HOST_LABEL}).text};
    return interner_add(ids, id, sizeof id);
}

struct idle_threads idle_threads_of(const struct profile *profile, size_t event)
{
    uint32_t sample_count = profile_sample_count(profile);
    SCOPED(interner_free) struct interner ids = {0};
    SCOPED_MEMORY struct thread *threads = allocate(interner_count(&profile->label_sets), sizeof *threads);
    SCOPED_MEMORY uint32_t *numbers = allocate(sample_count, sizeof *numbers);
    for (uint32_t id = 0; id < sample_count; id++) {
        const struct sample *sample = profile_sample(profile, id);
        struct value value = profile_values(profile, id)[event];
        numbers[id] = thread_number(&ids, profile, sample);
        threads[numbers[id]].ns += value.weight;
        enum thread_state state = sample_state(profile, sample);
        threads[numbers[id]].runnable_ns += state == STATE_RUNNABLE ? value.weight : 0;
        if (state == STATE_SLEEPING)
            value_add(&threads[numbers[id]].asleep, value);
    }
    struct idle_threads idle = {.has_sample = allocate(sample_count, sizeof(bool)),
                                .all_count = interner_count(&ids)};
    for (const struct thread *thread = threads; thread < threads + idle.all_count; thread++) {
        idle.all_ns += thread->ns;
        if (is_idle(profile, event, thread)) {
            idle.count++;
            idle.ns += thread->ns;
        }
    }
    for (uint32_t id = 0; id < sample_count; id++)
        idle.has_sample[id] = is_idle(profile, event, &threads[numbers[id]]);
    return idle;
}

void idle_threads_free(struct idle_threads *idle)
{
    free(idle->has_sample);
}
