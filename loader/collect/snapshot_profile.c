// Completes a snapshot's profile: describes the run, has the frames named, and adds each summed row as a
// sample.
#include "loader/collect/snapshot_profile.h"

#include <sys/utsname.h>

#include "loader/collect/field_labels.h"
#include "loader/collect/jit_rows.h"
#include "loader/collect/naming.h"
#include "loader/collect/precise_leaf.h"
#include "loader/collect/snapshot_detail.h"
#include "loader/targets/watch.h"

static key_set recorded_keys(const struct plan *plan)
{
    key_set keys = plan->options->keys;
    if (plan->settings.collects.addresses)
        keys |= KEY_BIT(KEY_IP) | KEY_BIT(KEY_FUNC) | KEY_BIT(KEY_MODULE);
    if (plan->settings.collects.addresses && plan->options->with_lines)
        keys |= KEY_BIT(KEY_LINE);
    return keys;
}

static void describe_run(const struct snapshot *snapshot)
{
    const struct plan *plan = snapshot->plan;
    struct profile *profile = snapshot->profile;
    struct utsname system = {0};
    uname(&system);
    SCOPED_MEMORY char *target = targets_describe(&plan->options->targets);
    profile->target = profile_add_string(profile, target);
    profile->host = profile_add_string(profile, system.nodename);
    profile->architecture = profile_add_string(profile, system.machine);
    profile->keys = recorded_keys(plan) & ~snapshot->detail.dropped;
    profile->has_stacks = plan->settings.collects.stacks;
    profile->slice_ns = profile->keys & KEY_BIT(KEY_TIME) ? snapshot->detail.timeline.slice_ns : 0;
    for (unsigned event = 0; event < plan->event_count; event++) {
        const struct counter_totals *totals = &snapshot->totals[event];
        profile->events.items[event].enabled_ns = totals->enabled_ns;
        profile->events.items[event].running_ns = totals->running_ns;
        profile_add_tally(profile, event, TALLY_MISSED, "throttled", totals->throttled);
        profile_add_tally(profile, event, TALLY_MISSED, "skipped", totals->skipped);
        if (snapshot->sent[event] > snapshot->arrived[event])
            profile_add_tally(profile, event, TALLY_LOST, "undelivered",
                              snapshot->sent[event] - snapshot->arrived[event]);
    }
}

// If an event took turns on a counter, its weights are scaled up to make good the time that it waited.
static struct value scaled(struct value value, const struct counter_totals *totals)
{
    if (totals->running_ns && totals->running_ns < totals->enabled_ns)
        value.weight = (uint64_t)((unsigned __int128)value.weight * totals->enabled_ns / totals->running_ns);
    return value;
}

static void add_sample(const struct snapshot *snapshot, uint32_t id, const uint32_t *frame_locations,
                       const uint32_t *jit_locations)
{
    struct snapshot_key key;
    size_t depth = snapshot_read_key(snapshot, id, &key);
    uint32_t locations[MAX_FRAMES];
    enum truncation cut = TRUNCATED_NOT;
    for (size_t i = 0; i < depth; i++) {
        locations[i] = key.frames[i] & JIT_FRAME_MARK ? jit_locations[key.frames[i] & ~JIT_FRAME_MARK]
                                                      : frame_locations[key.frames[i]];
        if ((locations[i] & FOREIGN_LOCATION) && snapshot->profile->has_stacks) {
            depth = i + 1;
            cut = TRUNCATED_NO_RULE;
        }
        locations[i] &= ~FOREIGN_LOCATION;
    }
    struct precise_stack stack = precise_leaf_join(snapshot->profile, locations, depth);
    if (stack.has_returned)
        cut = TRUNCATED_RETURNED;
    if (snapshot->profile->hist)
        key.labels = field_labels_with_largest(snapshot->profile, key.labels, snapshot->largest.items[id]);
    struct sample sample = {profile_add_stack(snapshot->profile, stack.locations, stack.depth), key.labels,
                            key.truncated || cut};
    struct value *values = profile_add_sample(snapshot->profile, sample);
    size_t event_count = snapshot->plan->event_count;
    for (size_t event = 0; event < event_count; event++) {
        struct value value = snapshot->values.items[id * event_count + event];
        value_add(&values[event], scaled(value, &snapshot->totals[event]));
        if (cut && !key.truncated)
            profile_add_tally(snapshot->profile, event, TALLY_TRUNCATED, snapshot_truncation_name(cut),
                              value.count);
    }
}

struct profile *snapshot_into_profile(struct snapshot *snapshot)
{
    describe_run(snapshot);
    jit_rows_finish(snapshot);
    snapshot_apply_detail(snapshot);
    SCOPED_MEMORY uint32_t *frame_locations = name_frames(snapshot);
    SCOPED_MEMORY uint32_t *jit_locations = name_jit_frames(snapshot);
    jit_rows_end_naming(snapshot);
    for (uint32_t id = 0; id < interner_count(&snapshot->keys); id++)
        add_sample(snapshot, id, frame_locations, jit_locations);
    struct profile *profile = TAKE(snapshot->profile);
    snapshot_free(snapshot);
    return profile;
}
