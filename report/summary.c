// Writes the same facts twice: first as lines of text, and then as JSON.
#include "report/summary.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/text_stream.h"
#include "profile/amounts.h"
#include "profile/waits.h"
#include "report/escape.h"
#include "report/narrowing.h"
#include "report/runtime_advice.h"
#include "report/seconds.h"
#include "report/total_summary.h"
#include "report/wait_summary.h"
#include "report/why_empty.h"

typedef ARRAY(struct tally) tally_list;

static int largest_first(const void *left, const void *right, void *profile)
{
    const struct tally *a = left, *b = right;
    return COMPARE(b->count, a->count) ?: profile_compare_strings(profile, a->reason, b->reason);
}

static tally_list sorted_tallies(const struct profile *profile, const struct profile_event *event,
                                 enum tally_kind kind)
{
    tally_list tallies = {0};
    array_each (tally, &event->tallies[kind])
        array_push(&tallies, *tally);
    if (tallies.count)
        qsort_r(tallies.items, tallies.count, sizeof(struct tally), largest_first, (void *)profile);
    return tallies;
}

// Prints a text such as "1994 filtered (idle 1980, target 14)".
static void print_tallies(const struct profile *profile, const struct profile_event *event,
                          enum tally_kind kind, const char *word, FILE *out)
{
    SCOPED_ARRAY tally_list tallies = sorted_tallies(profile, event, kind);
    fprintf(out, "%" PRIu64 " %s", profile_tally_total(event, kind), word);
    array_each (tally, &tallies) {
        fputs(tally == tallies.items ? " (" : ", ", out);
        put_printable(profile_string(profile, tally->reason), out);
        fprintf(out, " %" PRIu64, tally->count);
    }
    fputs(tallies.count ? ")" : "", out);
}

static void print_tally_line(const struct profile *profile, const struct profile_event *event,
                             enum tally_kind kind, const char *words, FILE *out)
{
    if (!event->tallies[kind].count)
        return;
    fputs("# ", out);
    print_tallies(profile, event, kind, words, out);
    putc('\n', out);
}

// Rounded down, so that 100% means all.
static double strict_percent(uint64_t part, uint64_t whole)
{
    return part >= whole ? 100 : fmin(floor(percent(part, whole) * 100 + 1e-6) / 100, 99.99);
}

static int decimals(uint64_t ns)
{
    return in_seconds(ns) < 0.1 ? 3 : 1;
}

static const char *level_words(uint32_t levels)
{
    static const char *const words[] = {NULL, "user", "kernel", "user+kernel"};
    return words[levels & (LEVEL_USER | LEVEL_KERNEL)];
}

static bool counts_amounts(const struct profile *profile, const struct profile_event *event)
{
    return profile_counts_amounts(profile, (size_t)(event - profile->events.items));
}

static void print_settings(const struct profile *profile, const struct profile_event *event, FILE *out)
{
    fputs("# ", out);
    put_printable(profile_string(profile, event->name), out);
    const char *unit = profile_string(profile, event->unit);
    if (*unit && strcmp(unit, "count") != 0 && counts_amounts(profile, event)) {
        fputs(" in ", out);
        put_printable(unit, out);
    }
    if (event->frequency)
        fprintf(out, " at %" PRIu64 " Hz", event->frequency);
    else if (event->period)
        fprintf(out, " at period %" PRIu64, event->period);
    if (level_words(event->levels))
        fprintf(out, ", %s", level_words(event->levels));
    if (profile->duration_ns)
        fprintf(out, ", %.*f s", decimals(profile->duration_ns), in_seconds(profile->duration_ns));
    if (profile->target)
        fputs(": ", out);
    put_printable(profile_string(profile, profile->target), out);
    putc('\n', out);
}

static uint64_t complete_stacks(const struct profile *profile, const struct profile_event *event)
{
    return profile_complete_stacks(profile, (size_t)(event - profile->events.items));
}

static bool knows_completeness(const struct profile *profile)
{
    return profile->has_stacks && !profile->foreign;
}

static double percent_of_time_complete(const struct profile *profile, size_t event)
{
    uint64_t ns = 0;
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        ns += profile_sample(profile, id)->truncated ? 0 : profile_values(profile, id)[event].weight;
    return strict_percent(ns, profile_total(profile, event).weight);
}

static void print_completeness(const struct profile *profile, const struct profile_event *event, FILE *out)
{
    size_t index = (size_t)(event - profile->events.items);
    if (profile_event_has_waits(profile, index) && profile_total(profile, index).weight)
        fprintf(out, "# %.2f%% of stacks are complete, by time", percent_of_time_complete(profile, index));
    else
        fprintf(out, "# %.2f%% of stacks are complete",
                strict_percent(complete_stacks(profile, event), event->counted));
    if (event->tallies[TALLY_TRUNCATED].count) {
        fputs("; ", out);
        print_tallies(profile, event, TALLY_TRUNCATED, "truncated", out);
    }
    putc('\n', out);
}

static void print_accounting(const struct profile *profile, const struct profile_event *event, FILE *out)
{
    fprintf(out, "# %" PRIu64 " seen = %" PRIu64 " counted + ", event->seen, event->counted);
    print_tallies(profile, event, TALLY_FILTERED, "filtered", out);
    fputs(" + ", out);
    print_tallies(profile, event, TALLY_LOST, "lost", out);
    putc('\n', out);
    print_tally_line(profile, event, TALLY_MISSED, "more missed by the kernel", out);
    if (event->absent_ns)
        fprintf(out, "# windows of %.*f s were recorded without this event\n", decimals(event->absent_ns),
                in_seconds(event->absent_ns));
    if (event->running_ns < event->enabled_ns)
        fprintf(out, "# ran %.2f%% of the time, as counters were short; weights are scaled up for that\n",
                strict_percent(event->running_ns, event->enabled_ns));
    if (knows_completeness(profile) && event->counted)
        print_completeness(profile, event, out);
    print_tally_line(profile, event, TALLY_UNREAD, "counted with script frames unread", out);
    print_tally_line(profile, event, TALLY_NULL, "null, as a field could not be read", out);
    bool has_both = profile->hist && profile->hist != event->summed;
    print_tally_line(profile, event, TALLY_UNSUMMED,
                     !event->summed ? "counted but left out of the distribution"
                     : has_both     ? "counted but left out of the sum or the distribution"
                                    : "counted but left out of the sum",
                     out);
}

static void print_sum(const struct profile *profile, size_t event, FILE *out)
{
    struct count_unit unit = profile_count_unit(profile, event);
    struct value total = profile_total(profile, event);
    fprintf(out, "# sum of %s: %s; shares are of this sum\n", unit.summed, sum_text(total, &unit).digits);
}

// Prints a line such as "# left out 7 damaged windows of 420.0 s: NAME, NAME, NAME, NAME, NAME and 2 more".
static void print_left_out(const struct left_out_windows *windows, enum left_out_reason reason, FILE *out)
{
    fprintf(out, "# left out %" PRIu64 " %s window%s of %.*f s", windows->count, left_out_reason_name(reason),
            windows->count == 1 ? "" : "s", decimals(windows->duration_ns), in_seconds(windows->duration_ns));
    size_t named = left_out_name_count(windows);
    for (size_t i = 0; i < named; i++) {
        fputs(i ? ", " : ": ", out);
        put_printable(windows->names[i], out);
    }
    if (named && windows->count > named)
        fprintf(out, " and %" PRIu64 " more", windows->count - named);
    putc('\n', out);
}

void summary_print(const struct profile *profile, FILE *out)
{
    array_each (event, &profile->events) {
        print_settings(profile, event, out);
        print_accounting(profile, event, out);
        size_t index = (size_t)(event - profile->events.items);
        if (profile_event_has_waits(profile, index))
            wait_summary_print(profile, index, out);
        else if (!event->summed)
            total_summary_print(profile, index, out);
        if (event->summed)
            print_sum(profile, index, out);
    }
    for (enum left_out_reason reason = 0; reason < LEFT_OUT_REASONS; reason++)
        if (profile->left_out.by_reason[reason].count)
            print_left_out(&profile->left_out.by_reason[reason], reason, out);
    if (!profile_sample_count(profile) && why_empty(profile))
        fprintf(out, "# no samples: %s\n", why_empty(profile));
    const char *advice = runtime_advice(profile);
    if (advice)
        fprintf(out, "# %s\n", advice);
}

char *summary_text(const struct profile *profile)
{
    struct text_stream stream;
    summary_print(profile, text_stream_open(&stream));
    return text_stream_close(&stream);
}

void summary_print_view(const struct profile *profile, const struct view *view, FILE *out)
{
    summary_print(profile, out);
    SCOPED_MEMORY char *narrowing = narrowing_text(view);
    if (narrowing)
        fprintf(out, "# %s\n", narrowing);
}

char *summary_origin(const struct profile *profile)
{
    char date[64] = "";
    struct tm start;
    if (profile->start_ns && gmtime_r(&(time_t){(time_t)(profile->start_ns / NS_PER_SECOND)}, &start))
        strftime(date, sizeof date, "%F %T UTC", &start);
    SCOPED_MEMORY char *host = text_printable(profile_string(profile, profile->host));
    return *host || *date ? format_string("%s%s%s", host, *host && *date ? ", " : "", date) : NULL;
}

static json_t *tallies_json(const struct profile *profile, const struct profile_event *event,
                            enum tally_kind kind)
{
    SCOPED_ARRAY tally_list tallies = sorted_tallies(profile, event, kind);
    json_t *object = json_object();
    array_each (tally, &tallies) {
        json_auto_t *reason = json_text(profile_string(profile, tally->reason));
        json_object_set_new(object, json_string_value(reason), json_integer((json_int_t)tally->count));
    }
    return object;
}

static void set_nonzero(json_t *object, const char *name, uint64_t number)
{
    if (number)
        json_object_set_new(object, name, json_integer((json_int_t)number));
}

static void set_nonempty(json_t *object, const char *name, const char *text)
{
    if (text && *text)
        json_object_set_new(object, name, json_text(text));
}

static json_t *event_json(const struct profile *profile, const struct profile_event *event)
{
    json_t *object = json_pack("{so sI sI so so so}", "name", json_text(profile_string(profile, event->name)),
                               "seen", (json_int_t)event->seen, "counted", (json_int_t)event->counted,
                               "filtered", tallies_json(profile, event, TALLY_FILTERED), "lost",
                               tallies_json(profile, event, TALLY_LOST), "missed",
                               tallies_json(profile, event, TALLY_MISSED));
    if (knows_completeness(profile)) {
        json_object_set_new(object, "complete", json_integer((json_int_t)complete_stacks(profile, event)));
        json_object_set_new(object, "truncated", tallies_json(profile, event, TALLY_TRUNCATED));
    }
    if (event->tallies[TALLY_UNREAD].count)
        json_object_set_new(object, "unread", tallies_json(profile, event, TALLY_UNREAD));
    if (profile->fields.count || profile->hist || event->summed || event->tallies[TALLY_NULL].count)
        json_object_set_new(object, "null", tallies_json(profile, event, TALLY_NULL));
    if (event->summed || profile_tally_total(event, TALLY_UNSUMMED))
        json_object_set_new(object, "unsummed", tallies_json(profile, event, TALLY_UNSUMMED));
    set_nonempty(object, "sum", profile_string(profile, event->summed));
    set_nonempty(object, "unit", profile_string(profile, event->unit));
    if (counts_amounts(profile, event))
        json_object_set_new(object, "amounts", json_true());
    size_t index = (size_t)(event - profile->events.items);
    if (profile_event_has_waits(profile, index) || event->summed)
        json_object_set_new(object, "weight", json_integer((json_int_t)profile_total(profile, index).weight));
    set_nonzero(object, "frequency", event->frequency);
    set_nonzero(object, "period", event->period);
    set_nonzero(object, "absent_ns", event->absent_ns);
    set_nonempty(object, "levels", level_words(event->levels));
    if (event->running_ns < event->enabled_ns)
        json_object_set_new(object, "running",
                            json_real(strict_percent(event->running_ns, event->enabled_ns)));
    return object;
}

json_t *summary_json(const struct profile *profile)
{
    json_t *summary = json_pack("{si}", "version", 1), *events = json_array();
    set_nonempty(summary, "target", profile_string(profile, profile->target));
    set_nonempty(summary, "host", profile_string(profile, profile->host));
    if (profile->duration_ns)
        json_object_set_new(summary, "duration", json_real(in_seconds(profile->duration_ns)));
    array_each (event, &profile->events)
        json_array_append_new(events, event_json(profile, event));
    json_object_set_new(summary, "events", events);
    set_nonempty(summary, "hist", profile_string(profile, profile->hist));
    left_out_set_member(&profile->left_out, summary);
    if (!profile_sample_count(profile))
        set_nonempty(summary, "empty", why_empty(profile));
    set_nonempty(summary, "advice", runtime_advice(profile));
    return summary;
}
