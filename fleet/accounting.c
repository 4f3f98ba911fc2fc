// Reads the selected windows' accounting from the server. Each part is one query, and the totals are checked
// against each other at the end.
#include "fleet/accounting.h"

#include <inttypes.h>

#include "base/error.h"
#include "fleet/field_columns.h"
#include "profile/limits.h"
#include "profile/probe_fields.h"

enum {
    MOST_EVENTS = PROFILE_MOST_SAMPLE_TYPES / 3,
    MOST_REASONS = 256, // of one kind, as in a saved profile
};

// SQL for the value that all the windows have in common, or else `otherwise`.
#define COMMON(column, otherwise) "if(min(" column ") = max(" column "), min(" column "), " otherwise ")"
// SQL for a sum that stops at INT64_MAX. The server's integers wrap, so a floating-point sum detects the
// overflow.
#define CAPPED_SUM(column)                                                                                   \
    "if(sum(toFloat64(" column ")) > 9e18, toUInt64(9223372036854775807), sum(" column "))"

static uint64_t take_total(struct rows *rows)
{
    uint64_t total = take_u64(rows);
    return rows_expect(rows, total <= INT64_MAX) ? total : 0;
}

static void take_keys(struct rows *rows, struct profile *profile)
{
    for (size_t left = take_length(rows, PROFILE_MOST_LABELS); left; left--)
        add_stored_key(profile, take_string(rows));
}

static void keep_common_keys(struct rows *rows, struct profile *sum)
{
    SCOPED_PROFILE struct profile *other = profile_new();
    take_keys(rows, other);
    sum->keys &= other->keys;
    sum->hist = profile_shares_hist(sum, other) ? sum->hist : 0;
    size_t kept = 0;
    array_each (field, &sum->fields)
        if (profile_shares_field(sum, *field, other))
            sum->fields.items[kept++] = *field;
    sum->fields.count = kept;
}

static bool read_keys(const struct selection *selection, struct profile *sum)
{
    SCOPED_ROWS struct rows rows = {0};
    if (!selection_read(selection, &rows, "DISTINCT key_names", NULL, ""))
        return false;
    take_keys(&rows, sum);
    while (rows_remain(&rows))
        keep_common_keys(&rows, sum);
    if (!sum->slice_ns)
        sum->keys &= ~KEY_BIT(KEY_TIME);
    return rows_check(&rows);
}

static bool read_description(const struct selection *selection, struct profile *sum)
{
    SCOPED_ROWS struct rows rows = {0};
    // clang-format off
    if (!selection_read(selection, &rows,
                        "count(), uniqExact(host), " COMMON("host", "'" SEVERAL_HOSTS "'") ", "
                        COMMON("target", "'several targets'") ", " COMMON("architecture", "''") ", "
                        COMMON("slice_ns", "0") ", max(has_stacks), min(start_ns), " CAPPED_SUM("duration_ns"),
                        NULL, ""))
        return false;
    // clang-format on
    if (!rows_remain(&rows) || take_u64(&rows) != selection->count)
        return selection_changed();
    uint64_t hosts = take_u64(&rows);
    sum->host = profile_add_string(sum, take_string(&rows));
    SCOPED_MEMORY char *target = copy_string(take_string(&rows));
    SCOPED_MEMORY char *where =
        hosts == 1 ? copy_string(profile_string(sum, sum->host)) : format_string("%" PRIu64 " hosts", hosts);
    SCOPED_MEMORY char *described = format_string("%s%s%s", target, *target ? " on " : "", where);
    sum->target = profile_add_string(sum, described);
    sum->architecture = profile_add_string(sum, take_string(&rows));
    sum->slice_ns = take_total(&rows);
    sum->has_stacks = take_number(&rows, 1);
    sum->start_ns = take_total(&rows);
    sum->duration_ns = take_total(&rows);
    return rows_check(&rows);
}

static bool read_events(const struct selection *selection, struct profile *sum)
{
    SCOPED_ROWS struct rows rows = {0};
    // clang-format off
    if (!selection_read(selection, &rows,
                        "events.name, min(events.unit), " COMMON("events.frequency", "0") ", "
                        COMMON("events.period", "0") ", groupBitOr(events.levels), "
                        CAPPED_SUM("events.enabled_ns") ", " CAPPED_SUM("events.running_ns") ", "
                        CAPPED_SUM("duration_ns") ", sum(events.seen), sum(events.counted) AS total",
                        "events", "GROUP BY events.name ORDER BY total DESC, events.name"))
        return false;
    // clang-format on
    while (rows_remain(&rows)) {
        if (sum->events.count == MOST_EVENTS)
            return fail("those hosts sample more than %d events; choose fewer with --host", MOST_EVENTS);
        SCOPED_MEMORY char *name = copy_string(take_string(&rows));
        struct profile_event *event = add_stored_event(sum, name, take_string(&rows));
        event->frequency = take_total(&rows);
        event->period = take_total(&rows);
        event->levels = (uint32_t)take_number(&rows, 1);
        event->enabled_ns = take_total(&rows);
        event->running_ns = take_total(&rows);
        uint64_t present_ns = take_total(&rows);
        event->absent_ns = present_ns < sum->duration_ns ? sum->duration_ns - present_ns : 0;
        event->seen = take_total(&rows);
        event->counted = take_total(&rows);
    }
    return rows_check(&rows) && (sum->events.count || selection_changed());
}

size_t take_event(struct rows *rows, const struct profile *sum)
{
    const char *name = take_string(rows);
    for (size_t event = 0; event < sum->events.count; event++) {
        SCOPED_MEMORY char *stored = stored_event_name(sum, event);
        if (strcmp(stored, name) == 0)
            return event;
    }
    rows_expect(rows, false);
    return 0;
}

static bool read_tallies(const struct selection *selection, struct profile *sum)
{
    SCOPED_ROWS struct rows rows = {0};
    if (!selection_read(selection, &rows, "tallies.event, tallies.kind, sum(tallies.samples), tallies.reason",
                        "tallies", "GROUP BY tallies.event, tallies.kind, tallies.reason"))
        return false;
    while (rows_remain(&rows)) {
        size_t index = take_event(&rows, sum);
        const struct profile_event *event = &sum->events.items[index];
        uint64_t kind = take_number(&rows, 1), count = take_u64(&rows), total = count;
        if (rows_expect(&rows, kind < TALLY_KINDS && event->tallies[kind].count < MOST_REASONS &&
                                   add_within_limit(&total, profile_tally_total(event, kind))))
            profile_add_tally(sum, index, kind, take_string(&rows), count);
    }
    return rows_check(&rows);
}

static bool adds_up(const struct profile *sum)
{
    array_each (event, &sum->events)
        if (event->counted > event->seen ||
            event->seen - event->counted !=
                profile_tally_total(event, TALLY_FILTERED) + profile_tally_total(event, TALLY_LOST))
            return selection_changed();
    return true;
}

bool accounting_read(const struct selection *selection, struct profile *sum)
{
    return read_description(selection, sum) && read_keys(selection, sum) && read_events(selection, sum) &&
           read_tallies(selection, sum) && adds_up(sum);
}
