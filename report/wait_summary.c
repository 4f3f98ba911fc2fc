// Adds up an event's time by state and by thread.
#include "report/wait_summary.h"

#include <inttypes.h>

#include "profile/amounts.h"
#include "profile/idle_threads.h"
#include "profile/waits.h"
#include "report/total_summary.h"

static void print_states(const struct profile *profile, size_t event, const uint64_t *by_state,
                         uint64_t total, FILE *out)
{
    fprintf(out, "# %s s of thread time", seconds_text(total).digits);
    const char *separator = ": ";
    for (enum thread_state state = 0; state < THREAD_STATES && (profile->keys & KEY_BIT(KEY_STATE));
         state++) {
        if (!by_state[state])
            continue;
        fprintf(out, "%s%s %s", separator, seconds_text(by_state[state]).digits,
                key_choice(KEY_STATE, state));
        separator = ", ";
    }
    putc('\n', out);
    if (by_state[STATE_RUNNING] && (profile->keys & KEY_BIT(KEY_STATE)))
        print_cpu_time(profile, event, by_state[STATE_RUNNING], out);
}

// Once a filter has taken away a part of a thread's time, the rest cannot tell whether it was idle.
static bool has_whole_threads(const struct profile *profile, size_t event)
{
    static const char *const harmless[] = {"short", "idle", "target", "comm", "uid", "cgroup", "pid", "tid"};
    array_each (tally, &profile->events.items[event].tallies[TALLY_FILTERED]) {
        bool is_harmless = false;
        for (size_t i = 0; i < COUNT_OF(harmless); i++)
            is_harmless |= strcmp(profile_string(profile, tally->reason), harmless[i]) == 0;
        if (!is_harmless)
            return false;
    }
    return true;
}

static void print_idle_threads(const struct profile *profile, size_t event, FILE *out)
{
    SCOPED_IDLE_THREADS struct idle_threads idle = idle_threads_of(profile, event);
    if (idle.count > 1 && idle.count < idle.all_count && idle.ns > idle.all_ns / 3)
        fprintf(out,
                "# %" PRIu32 " of %" PRIu32
                " threads were idle, for %s s; --active leaves them out, --by tid "
                "tells threads apart, and -t TID shows one\n",
                idle.count, idle.all_count, seconds_text(idle.ns).digits);
}

void wait_summary_print(const struct profile *profile, size_t event, FILE *out)
{
    uint64_t by_state[THREAD_STATES] = {0}, total = profile_total(profile, event).weight;
    if (!total)
        return;
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        by_state[sample_state(profile, profile_sample(profile, id))] +=
            profile_values(profile, id)[event].weight;
    print_states(profile, event, by_state, total, out);
    if (!has_whole_threads(profile, event))
        return;
    bool several_threads_slept = by_state[STATE_SLEEPING] / 2 > profile->duration_ns;
    if (profile->keys & KEY_BIT(KEY_TID))
        print_idle_threads(profile, event, out);
    else if (several_threads_slept && by_state[STATE_SLEEPING] > total / 10 * 9)
        fputs("# most of it is sleep, perhaps of idle threads; --state running,runnable,blocked leaves sleep "
              "out\n",
              out);
}
