// Puts two profiles on one footing before they are compared. Weights already allow for the rate of sampling,
// so only the number of runs or the duration is left to divide by.
#include "report/diff/basis.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "profile/probe_fields.h"

const char *basis_name(enum basis basis)
{
    return basis == BASIS_TOTALS ? "totals" : basis == BASIS_RATES ? "rates" : "shares";
}

static const char *side_name(enum side side)
{
    return side == SIDE_OLD ? "old" : "new";
}

static bool weighs_time(const struct profile *joint, enum side side)
{
    const struct profile_event *event = &joint->events.items[side];
    return strcmp(profile_string(joint, event->unit), "nanoseconds") == 0 ||
           profile_field_is_time(joint, event->summed);
}

// What a side's weights count: "nanoseconds", "bytes", "page-faults", "args.count".
static const char *weight_name(const struct profile *joint, enum side side)
{
    const struct profile_event *event = &joint->events.items[side];
    const char *unit = profile_string(joint, event->unit);
    return *unit && strcmp(unit, "count") != 0 ? unit : profile_string(joint, event->name);
}

static uint64_t recorded_ns(const struct profile *joint, const struct profile *const sides[2], enum side side)
{
    return sides[side]->duration_ns - MIN(joint->events.items[side].absent_ns, sides[side]->duration_ns);
}

// The range of n values from a normal distribution is about the root of n times their standard deviation, for
// n up to 16, and grows little after that.
static double spread_of_runs(struct run_range range, uint64_t runs)
{
    if (runs < 2 || !range.most)
        return 0;
    double middle = ((double)range.least + (double)range.most) / 2;
    double deviation = (double)(range.most - range.least) / sqrt((double)MIN(runs, 16));
    return deviation / sqrt((double)runs) / middle;
}

static void scale_to_one_run(struct scaling *scaling, const struct profile *const sides[2])
{
    for (enum side side = 0; side < 2; side++) {
        uint64_t runs = MAX(sides[side]->runs.count, 1);
        scaling->sides[side].factor = 1 / (double)runs;
        scaling->sides[side].spread = spread_of_runs(scaling->joint->events.items[side].run_range, runs);
    }
    // A single run is taken to vary as those of the other side do.
    for (enum side side = 0; side < 2; side++)
        if (sides[side]->runs.count < 2)
            scaling->sides[side].spread =
                scaling->sides[!side].spread * sqrt((double)sides[!side]->runs.count);
}

static void scale_to_one_second(struct scaling *scaling, const struct profile *const sides[2])
{
    for (enum side side = 0; side < 2; side++)
        scaling->sides[side].factor = NS_PER_SECOND / (double)recorded_ns(scaling->joint, sides, side);
}

// A sample that a report's filter removed is as likely to have been lost as one that it kept. Those of idle
// CPUs and other targets are dropped before they can be lost, but the kernel misses them like any other.
static double unseen_share(const struct profile *joint, const struct profile_event *event)
{
    double lost = (double)profile_tally_total(event, TALLY_LOST), wanted = (double)event->seen - lost;
    array_each (tally, &event->tallies[TALLY_FILTERED]) {
        const char *reason = profile_string(joint, tally->reason);
        wanted -= strcmp(reason, "idle") == 0 || strcmp(reason, "target") == 0 ? (double)tally->count : 0;
    }
    return wanted > 0 ? lost / wanted + (double)profile_tally_total(event, TALLY_MISSED) / (double)event->seen
                      : 0;
}

static bool weighs_cpu_time(const struct profile *joint)
{
    const struct profile_event *event = &joint->events.items[SIDE_NEW];
    const char *name = profile_string(joint, event->name);
    return !event->summed &&
           (strcmp(name, "cpu-clock") == 0 || strcmp(name, "task-clock") == 0 || strcmp(name, "cpu") == 0);
}

// The larger total is shown with at least four digits.
static void choose_unit(struct scaling *scaling)
{
    const struct profile *joint = scaling->joint;
    bool is_time = weighs_time(joint, SIDE_NEW), is_rate = scaling->basis == BASIS_RATES;
    SCOPED_MEMORY char *name = text_printable(is_time ? "s" : weight_name(joint, SIDE_NEW));
    if (is_rate && is_time && weighs_cpu_time(joint))
        snprintf(scaling->unit, sizeof scaling->unit, "CPUs");
    else
        snprintf(scaling->unit, sizeof scaling->unit, "%s%s",
                 *name && strlen(name) + strlen("/s") < sizeof scaling->unit ? name : "units",
                 is_rate ? "/s" : "");
    scaling->unit_size = is_time ? NS_PER_SECOND : 1;
    struct amount_change total = amount_change_of(scaling, scaling->whole);
    bool is_whole = !is_time && scaling->sides[SIDE_OLD].factor == 1 && scaling->sides[SIDE_NEW].factor == 1;
    scaling->decimals = is_time ? 3 : 0;
    double digits = fmax(total.old, total.new) / scaling->unit_size * (is_time ? 1000 : 1);
    for (; !is_whole && digits < (is_time ? 100 : 1000) && scaling->decimals < 9; scaling->decimals++)
        digits *= 10;
}

struct scaling scaling_of_shares(const struct profile *joint)
{
    struct scaling scaling = {
        .joint = joint, .basis = BASIS_SHARES, .unit = "%", .unit_size = 1, .decimals = 2};
    for (size_t event = 0; event < joint->events.count; event++)
        scaling.whole[event] = profile_total(joint, event);
    for (enum side side = 0; side < 2; side++)
        scaling.sides[side].factor = 100 / (double)scaling.whole[side].weight;
    return scaling;
}

static char *explain_totals(const struct profile *const sides[2], enum basis asked)
{
    struct runs old = sides[SIDE_OLD]->runs, new = sides[SIDE_NEW]->runs;
    SCOPED_MEMORY char *what =
        old.count > 1 || new.count > 1
            ? format_string("totals of one run, the mean of %" PRIu64 " old and of %" PRIu64 " new",
                            MAX(old.count, 1), MAX(new.count, 1))
            : copy_string("totals");
    const char *why = "both commands ran to their end";
    if (asked == BASIS_TOTALS)
        why = "--totals asks";
    else if (!old.count || !new.count)
        why = "a profile does not say how long it took; they must cover equal work, sampled alike";
    else if (old.is_assumed || new.is_assumed)
        why = "both are of commands; an older file is taken for one whole run (see --rates)";
    return format_string("comparing %s, as %s", what, why);
}

static char *explain_rates(const struct profile *const sides[2], enum basis asked)
{
    bool old_ended = sides[SIDE_OLD]->runs.count, new_ended = sides[SIDE_NEW]->runs.count;
    if (asked == BASIS_RATES)
        return copy_string("comparing rates per second, as --rates asks");
    return format_string("comparing rates per second, as %s known to be of a command run to its end",
                         old_ended   ? "the new profile is not"
                         : new_ended ? "the old profile is not"
                                     : "neither profile is");
}

bool choose_scaling(const struct profile *joint, const struct profile *const sides[2], enum basis asked,
                    struct scaling *scaling, char **reason)
{
    *scaling = scaling_of_shares(joint);
    if (strcasecmp(weight_name(joint, SIDE_OLD), weight_name(joint, SIDE_NEW)) != 0) {
        SCOPED_MEMORY char *why = format_string("the old profile counts %s and the new one %s",
                                                weight_name(joint, SIDE_OLD), weight_name(joint, SIDE_NEW));
        SCOPED_MEMORY char *printable = text_printable(why);
        *reason = format_string("comparing shares, as %s", printable);
        return asked == BASIS_BEST ||
               fail_usage("--%s: %s; compare two profiles of one kind", basis_name(asked), why);
    }
    bool has_durations = true;
    for (enum side side = 0; side < 2; side++) {
        has_durations &= recorded_ns(joint, sides, side) > 0;
        if (!has_durations && asked == BASIS_RATES)
            return fail_usage(
                "--rates: the %s profile does not say how long it took; use --totals or --shares",
                side_name(side));
    }
    bool are_runs = sides[SIDE_OLD]->runs.count && sides[SIDE_NEW]->runs.count;
    scaling->basis = asked != BASIS_BEST ? asked : are_runs || !has_durations ? BASIS_TOTALS : BASIS_RATES;
    (scaling->basis == BASIS_TOTALS ? scale_to_one_run : scale_to_one_second)(scaling, sides);
    *reason = (scaling->basis == BASIS_TOTALS ? explain_totals : explain_rates)(sides, asked);
    for (enum side side = 0; side < 2; side++)
        scaling->sides[side].unseen = unseen_share(joint, &joint->events.items[side]);
    choose_unit(scaling);
    return true;
}
