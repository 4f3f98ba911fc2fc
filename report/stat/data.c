// Prints the counts of `ktally stat` in the formats that programs read: JSON and CSV.
#include <inttypes.h>

#include "report/escape.h"
#include "report/seconds.h"
#include "report/stat/rows.h"
#include "report/stat/stat.h"

static const char *unit_of(const struct stat_event *event)
{
    return event->is_clock ? "nanoseconds" : "count";
}

static json_t *count_json(struct stat_value value)
{
    return stat_value_is_known(value) ? json_integer((json_int_t)stat_value_scaled(value)) : json_null();
}

static json_t *spread_json(const struct stat_counts *counts, double spread)
{
    return stat_has_spreads(counts) ? json_real(spread) : json_null();
}

static json_t *event_json(const struct stat_counts *counts, size_t index)
{
    const struct stat_event *event = &counts->events.items[index];
    struct stat_value total = stat_counts_total(counts, index);
    const char *levels = event->only_user ? "user" : event->only_kernel ? "kernel" : "user+kernel";
    json_t *object = json_pack("{so so ss ss}", "name", json_text(event->name), "count", count_json(total),
                               "unit", unit_of(event), "levels", levels);
    if (total.running_ns < total.enabled_ns)
        json_object_set_new(object, "running", json_real(stat_running_percent(total)));
    if (counts->runs)
        json_object_set_new(object, "spread", spread_json(counts, counts->total_spreads.items[index]));
    return object;
}

static json_t *line_json(const struct stat_counts *counts, const struct stat_line *line)
{
    json_t *values = json_array(), *object = json_pack("{so}", "counts", values);
    for (size_t event = 0; event < counts->events.count; event++)
        json_array_append_new(values, count_json(line->values[event]));
    if (line->spreads) {
        json_t *spreads = json_array();
        for (size_t event = 0; event < counts->events.count; event++)
            json_array_append_new(spreads, spread_json(counts, line->spreads[event]));
        json_object_set_new(object, "spreads", spreads);
    }
    if (stat_has_key(counts, KEY_CPU))
        json_object_set_new(object, "cpu", json_integer(line->cpu));
    if (stat_has_key(counts, KEY_SYSCALL))
        json_object_set_new(object, "syscall", json_text(line->syscall));
    if (stat_has_key(counts, KEY_COMM))
        json_object_set_new(object, "comm", json_text(line->comm));
    if (stat_has_key(counts, KEY_CGROUP))
        json_object_set_new(object, "cgroup", json_text(line->cgroup));
    return object;
}

void stat_print_json(const struct stat_view *view, const struct stat_counts *counts, FILE *out)
{
    json_t *events = json_array();
    for (size_t event = 0; event < counts->events.count; event++)
        json_array_append_new(events, event_json(counts, event));
    json_t *report = json_pack("{si so sf so}", "version", 1, "target", json_text(view->target), "duration",
                               in_seconds(counts->duration_ns), "events", events);
    if (view->has_intervals)
        json_object_set_new(report, "time", json_real(in_seconds(counts->elapsed_ns)));
    if (counts->runs) {
        json_object_set_new(report, "runs", json_integer((json_int_t)counts->runs));
        json_object_set_new(report, "duration_spread", spread_json(counts, counts->duration_spread));
    }
    if (counts->keys) {
        SCOPED_ARRAY stat_line_list lines = stat_lines(counts);
        json_t *rows = json_array();
        array_each (line, &lines)
            json_array_append_new(rows, line_json(counts, line));
        json_object_set_new(report, "rows", rows);
    }
    put_json(report, out);
    putc('\n', out);
}

static void put_cell(bool is_wanted, const char *text, FILE *out)
{
    if (!is_wanted)
        return;
    put_csv_field(text, out);
    putc(',', out);
}

static void put_keys(const struct stat_view *view, const struct stat_counts *counts, const char *time,
                     const char *cpu, const struct stat_line *line, FILE *out)
{
    put_cell(view->has_intervals, time, out);
    put_cell(stat_has_key(counts, KEY_CPU), cpu, out);
    put_cell(stat_has_key(counts, KEY_SYSCALL), line->syscall, out);
    put_cell(stat_has_key(counts, KEY_COMM), line->comm, out);
    put_cell(stat_has_key(counts, KEY_CGROUP), line->cgroup, out);
}

static void put_records(const struct stat_view *view, const struct stat_counts *counts,
                        const struct stat_line *line, FILE *out)
{
    SCOPED_MEMORY char *time = format_string("%.6f", in_seconds(counts->elapsed_ns));
    SCOPED_MEMORY char *cpu = format_string("%" PRIu32, line->cpu);
    for (size_t event = 0; event < counts->events.count; event++) {
        struct stat_value value = line->values ? line->values[event] : (struct stat_value){0};
        put_keys(view, counts, time, cpu, line, out);
        put_cell(true, counts->events.items[event].name, out);
        if (stat_value_is_known(value))
            fprintf(out, "%" PRIu64, stat_value_scaled(value));
        fprintf(out, ",%s,%.2f", unit_of(&counts->events.items[event]), stat_running_percent(value));
        if (stat_has_spreads(counts))
            fprintf(out, ",%.2f", line->spreads ? line->spreads[event] : 0);
        else if (counts->runs)
            putc(',', out);
        putc('\n', out);
    }
}

void stat_print_csv(const struct stat_view *view, const struct stat_counts *counts, FILE *out)
{
    if (!view->has_printed) {
        put_keys(view, counts, "time", "cpu", &STAT_TITLES, out);
        fprintf(out, "event,count,unit,running%s\n", counts->runs ? ",spread" : "");
    }
    SCOPED_ARRAY stat_line_list lines = stat_lines(counts);
    array_each (line, &lines)
        put_records(view, counts, line, out);
    if (!lines.count && !counts->keys)
        put_records(view, counts, &(struct stat_line){0}, out);
}
