// Moves samples between slices of time. A sample's label `time` is the start of its slice.
#include "profile/timeline.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/error.h"
#include "profile/filter.h"
#include "profile/relabel.h"

#define MINUTE_NS (60 * NS_PER_SECOND)
#define HOUR_NS (60 * MINUTE_NS)
#define DAY_NS (24 * HOUR_NS)

uint64_t timeline_slice_at(struct timeline timeline, uint64_t time_ns)
{
    if (!timeline.slice_ns)
        return time_ns;
    if (time_ns >= timeline.origin_ns)
        return time_ns - (time_ns - timeline.origin_ns) % timeline.slice_ns;
    uint64_t into_ns = timeline.slice_ns - 1 - (timeline.origin_ns - time_ns - 1) % timeline.slice_ns;
    return time_ns - MIN(into_ns, time_ns);
}

uint64_t round_slice_above(uint64_t ns)
{
    static const uint64_t lengths[] = {
        100 * NS_PER_MS,    500 * NS_PER_MS,    NS_PER_SECOND, 5 * NS_PER_SECOND,
        10 * NS_PER_SECOND, 30 * NS_PER_SECOND, MINUTE_NS,     5 * MINUTE_NS,
        10 * MINUTE_NS,     30 * MINUTE_NS,     HOUR_NS,       3 * HOUR_NS,
        6 * HOUR_NS,        12 * HOUR_NS};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        if (lengths[i] > ns)
            return lengths[i];
    uint64_t days_ns = DAY_NS;
    while (days_ns <= ns && days_ns <= INT64_MAX / 2)
        days_ns *= 2;
    return days_ns;
}

uint64_t slice_for_span(uint64_t span_ns, uint64_t step_ns, unsigned most_slices)
{
    // A day of windows is a little longer than a day, by less than half a window.
    uint64_t shortest_ns = (span_ns - MIN(step_ns / 2, span_ns)) / most_slices;
    return shortest_ns < step_ns ? step_ns : roundup(round_slice_above(shortest_ns), step_ns ?: 1);
}

char *slice_describe(uint64_t slice_ns)
{
    static const struct {
        uint64_t ns;
        const char *name;
    } units[] = {{DAY_NS, "d"}, {HOUR_NS, "h"}, {MINUTE_NS, "m"}, {NS_PER_SECOND, "s"}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (slice_ns % units[i].ns == 0)
            return format_string("%" PRIu64 "%s", slice_ns / units[i].ns, units[i].name);
    return format_string("%.9gms", (double)slice_ns / NS_PER_MS);
}

bool slice_from_option(uint64_t asked_ns, uint64_t step_ns, uint64_t *slice_ns)
{
    SCOPED_MEMORY char *step = slice_describe(step_ns);
    if (asked_ns < step_ns)
        return fail_usage("--slice: times were recorded in steps of %s; give that or more", step);
    *slice_ns = (asked_ns + step_ns / 2) / step_ns * step_ns;
    SCOPED_MEMORY char *slice = slice_describe(*slice_ns);
    if (*slice_ns != asked_ns)
        warning("--slice: times were recorded in steps of %s, so a slice lasts %s", step, slice);
    return true;
}

static struct label time_label(const struct profile *profile, uint32_t labels)
{
    return key_label(profile, labels, (struct named_key){KEY_TIME, key_name(KEY_TIME)});
}

struct timeline profile_timeline(const struct profile *profile)
{
    if (!(profile->keys & KEY_BIT(KEY_TIME)) || !profile->slice_ns)
        return (struct timeline){0};
    uint64_t earliest_ns = UINT64_MAX;
    for (uint32_t set = 0; set < interner_count(&profile->label_sets); set++) {
        struct label label = time_label(profile, set);
        earliest_ns = label.name ? MIN(earliest_ns, label.number) : earliest_ns;
    }
    struct timeline timeline = {earliest_ns == UINT64_MAX ? profile->start_ns : earliest_ns,
                                profile->slice_ns};
    timeline.origin_ns = timeline_slice_at(timeline, MIN(profile->start_ns, earliest_ns));
    return timeline;
}

struct placing {
    struct timeline timeline;
    string_id name;
    uint64_t middle_ns;
};

static void place_in_slice(const struct profile *profile, label_list *labels, const void *context)
{
    const struct placing *placing = context;
    struct label *own = label_list_find(profile, labels, KEY_TIME);
    uint64_t middle_ns = own ? own->number + profile->slice_ns / 2 : placing->middle_ns;
    *(own ?: array_extend(labels, 1)) =
        (struct label){.name = placing->name, .number = timeline_slice_at(placing->timeline, middle_ns)};
}

void profile_put_on_timeline(struct profile *profile, struct timeline timeline, uint64_t middle_ns)
{
    struct placing placing = {timeline, profile_add_string(profile, key_name(KEY_TIME)), middle_ns};
    profile_relabel(profile, place_in_slice, &placing);
    profile->keys |= KEY_BIT(KEY_TIME);
    profile->slice_ns = timeline.slice_ns;
}

// The slices that have samples.
struct busy_slices {
    uint64_t count, count_in_range, last_ns;
};

static struct busy_slices find_busy_slices(const struct profile *profile, struct time_range range)
{
    struct busy_slices busy = {0};
    SCOPED(interner_free) struct interner met = {0};
    for (uint32_t set = 0; set < interner_count(&profile->label_sets); set++) {
        struct label label = time_label(profile, set);
        if (!label.name || interner_add(&met, &label.number, sizeof label.number) < busy.count)
            continue;
        busy.count++;
        busy.count_in_range += label.number >= range.since_ns && label.number < range.until_ns;
        busy.last_ns = MAX(busy.last_ns, label.number);
    }
    return busy;
}

// Widens or narrows a range to whole slices. It must lie within `whole`, whose end may cut a slice short.
static struct time_range whole_slices(struct timeline timeline, struct time_range range,
                                      struct time_range whole)
{
    uint64_t to_middle_ns = (timeline.slice_ns - 1) / 2;
    uint64_t first_ns = timeline_slice_at(timeline, range.since_ns);
    uint64_t end_ns = timeline_slice_at(timeline, range.until_ns - 1) + timeline.slice_ns;
    struct time_range nearest = {
        range.since_ns == whole.since_ns ? first_ns
                                         : timeline_slice_at(timeline, range.since_ns + to_middle_ns),
        range.until_ns == whole.until_ns ? end_ns
                                         : timeline_slice_at(timeline, range.until_ns + to_middle_ns)};
    return nearest.since_ns < nearest.until_ns ? nearest : (struct time_range){first_ns, end_ns};
}

static struct time_range overlap(struct time_range a, struct time_range b)
{
    return (struct time_range){MAX(a.since_ns, b.since_ns), MIN(a.until_ns, b.until_ns)};
}

static uint64_t part_of(uint64_t ns, uint64_t part, uint64_t whole)
{
    return part < whole ? (uint64_t)((double)ns * (double)part / (double)whole) : ns;
}

struct profile *profile_cut(const struct profile *profile, struct time_range range)
{
    struct time_range whole = {profile->start_ns, profile->start_ns + profile->duration_ns};
    uint64_t last_ns = find_busy_slices(profile, ALL_TIME).last_ns;
    // A sum does not say when each of its parts ran, so their time is taken to be spread as their samples
    // are.
    bool has_gaps = last_ns > whole.until_ns,
         is_one_stretch = !has_gaps && (!profile->host || profile_only_host(profile));
    if (has_gaps)
        whole.until_ns = last_ns + profile->slice_ns;
    range = overlap(range, whole);
    if (range.since_ns >= range.until_ns) {
        SCOPED_MEMORY char *from = time_describe(whole.since_ns);
        SCOPED_MEMORY char *to = time_describe(whole.until_ns);
        fail("it runs from %s to %s; choose a range within that, or count from its start, as in --since +2s",
             from, to);
        return NULL;
    }
    struct time_range slices = whole_slices(profile_timeline(profile), range, whole);
    SCOPED(filter_free) struct filter filter = {0};
    struct label_condition *condition = filter_condition(&filter, key_name(KEY_TIME));
    condition->from = slices.since_ns;
    // A sample that is taken as the run ends may fall in the slice after it.
    condition->below = slices.until_ns >= whole.until_ns ? UINT64_MAX : slices.until_ns;
    struct profile *cut = filter_apply(&filter, profile);
    if (!cut)
        return NULL;
    struct time_range covered = overlap(slices, whole);
    struct busy_slices busy = find_busy_slices(profile, slices);
    cut->start_ns = covered.since_ns;
    cut->duration_ns = is_one_stretch ? covered.until_ns - covered.since_ns
                                      : part_of(profile->duration_ns, busy.count_in_range, busy.count);
    array_each (event, &cut->events)
        event->absent_ns = part_of(event->absent_ns, cut->duration_ns, profile->duration_ns);
    cut->runs = (struct runs){0};
    return cut;
}
