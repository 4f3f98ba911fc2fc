// Counts the calls that will never return as lost. The lanes count the calls that are open, so only those of
// functions need ever be listed.
#include "loader/collect/open_calls.h"

#include <bpf/bpf.h>
#include <signal.h>

#include "loader/kernel/skeleton.h"

static void give_up(struct open_calls *calls, struct snapshot *snapshot, unsigned event, const char *reason,
                    int64_t count)
{
    int64_t period = snapshot->plan->settings.events[event].probe_period ?: 1;
    int64_t before = calls->given_up[event];
    calls->given_up[event] += count;
    uint64_t samples = (uint64_t)(calls->given_up[event] / period - before / period);
    snapshot->profile->events.items[event].seen += samples;
    profile_add_tally(snapshot->profile, event, TALLY_LOST, reason, samples);
}

static int64_t still_open(const struct open_calls *calls, unsigned event)
{
    return drain_open_calls(calls->drain, event) - calls->given_up[event];
}

// A process outside ktally's PID namespace has the id 0, and is taken to live on.
static bool has_ended(pid_t pid)
{
    return pid && kill(pid, 0) != 0 && errno == ESRCH;
}

void open_calls_sweep(struct open_calls *calls, struct snapshot *snapshot)
{
    if (!calls->drain->settings->pairs_functions)
        return;
    int map = bpf_map__fd(calls->bpf->maps.function_calls);
    SCOPED_ARRAY ARRAY(struct call_key) ended = {0};
    // A listing starts afresh if its key is deleted under it, so it needs a limit.
    struct call_key key;
    size_t steps = 0;
    for (const struct call_key *previous = NULL;
         steps++ < (size_t)2 * MOST_OPEN_CALLS && bpf_map_get_next_key(map, previous, &key) == 0;
         previous = &key) {
        struct field_values call;
        if (bpf_map_lookup_elem(map, &key, &call) == 0 && has_ended((pid_t)call.pid))
            array_push(&ended, key);
    }
    array_each (found, &ended)
        if (bpf_map_delete_elem(map, found) == 0)
            give_up(calls, snapshot, found->event, "no return", 1);
}

void open_calls_give_up(struct open_calls *calls, struct snapshot *snapshot)
{
    for (unsigned event = 0; event < snapshot->plan->event_count; event++)
        give_up(calls, snapshot, event, "unfinished", still_open(calls, event));
}

bool open_calls_are_many(const struct open_calls *calls)
{
    int64_t count = 0;
    for (unsigned event = 0; calls->drain->settings->pairs_functions && event < MAX_EVENTS; event++)
        count += still_open(calls, event);
    return count > MOST_OPEN_CALLS / 2;
}
