// Prints the counts of `ktally stat` with the fields, units and metrics of `perf stat -x`. The order is the
// one that perf prints: its manual puts the spread two fields later.
#include <inttypes.h>

#include "base/text.h"
#include "report/seconds.h"
#include "report/stat/rows.h"
#include "report/stat/stat.h"

// Readers of this format split at every separator and know no quotes. So a separator in a name is escaped,
// and so is what a spreadsheet would take for a quote or a formula.
static void put_name(const char *name, const char *separator, FILE *out)
{
    SCOPED_MEMORY char *printable = text_printable(name);
    for (const char *next = printable; *next; next++) {
        if (strncmp(next, separator, strlen(separator)) == 0 || *next == '"' ||
            (next == printable && strchr("=+-@", *next)))
            fprintf(out, "\\x%02x", (unsigned char)*next);
        else
            putc(*next, out);
    }
    fputs(separator, out);
}

// Compares without modifiers, such as ":u".
static bool is_named(const struct stat_event *event, const char *name)
{
    return strcspn(event->name, ":") == strlen(name) && strncmp(event->name, name, strlen(name)) == 0;
}

// Returns the row's count of the named event at the levels of `beside`, or 0.
static uint64_t count_named(const struct stat_counts *counts, const struct stat_line *line, const char *name,
                            const struct stat_event *beside)
{
    array_each (event, &counts->events)
        if (is_named(event, name) && event->only_user == beside->only_user &&
            event->only_kernel == beside->only_kernel)
            return stat_value_scaled(line->values[event - counts->events.items]);
    return 0;
}

// Returns 0 if no clock was counted.
static uint64_t cpu_time_ns(const struct stat_counts *counts, const struct stat_line *line)
{
    array_each (event, &counts->events)
        if (event->is_clock)
            return stat_value_scaled(line->values[event - counts->events.items]);
    return 0;
}

struct metric {
    double value;
    int decimals;
    const char *unit; // NULL if there is no metric
};

static struct metric rate_metric(double per_second)
{
    static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    size_t unit = 0;
    for (; per_second > 1000 && unit + 1 < COUNT_OF(units); unit++)
        per_second /= 1000;
    return (struct metric){per_second, 3, units[unit]};
}

static struct metric metric_of(const struct stat_counts *counts, const struct stat_line *line, size_t index)
{
    static const struct {
        const char *event, *base;
        struct metric factor;
    } ratios[] = {
        {"instructions", "cycles", {1, 2, "insn per cycle"}},
        {"branch-misses", "branches", {100, 2, "of all branches"}},
        {"cache-misses", "cache-references", {100, 3, "of all cache refs"}},
    };
    const struct stat_event *event = &counts->events.items[index];
    double count = (double)stat_value_scaled(line->values[index]), cpu_ns = (double)cpu_time_ns(counts, line);
    if (event->is_clock)
        return (struct metric){count / (double)counts->duration_ns, 3, "CPUs utilized"};
    for (size_t i = 0; i < COUNT_OF(ratios); i++) {
        uint64_t base =
            is_named(event, ratios[i].event) ? count_named(counts, line, ratios[i].base, event) : 0;
        struct metric metric = ratios[i].factor;
        if (base)
            return (struct metric){metric.value * count / (double)base, metric.decimals, metric.unit};
    }
    if (!cpu_ns)
        return (struct metric){0};
    return is_named(event, "cycles") ? (struct metric){count / cpu_ns, 3, "GHz"}
                                     : rate_metric(count / cpu_ns * NS_PER_SECOND);
}

static void put_leading_keys(const struct stat_view *view, const struct stat_counts *counts,
                             const struct stat_line *line, FILE *out)
{
    if (view->has_intervals)
        fprintf(out, "%16.9f%s", in_seconds(counts->elapsed_ns), view->separator);
    if (stat_has_key(counts, KEY_CPU))
        fprintf(out, "CPU%" PRIu32 "%s", line->cpu, view->separator);
    if (stat_has_key(counts, KEY_SYSCALL))
        put_name(line->syscall, view->separator, out);
    if (stat_has_key(counts, KEY_COMM))
        put_name(line->comm, view->separator, out);
}

static void put_record(const struct stat_view *view, const struct stat_counts *counts,
                       const struct stat_line *line, size_t index, FILE *out)
{
    const char *separator = view->separator;
    const struct stat_event *event = &counts->events.items[index];
    struct stat_value value = line->values[index];
    put_leading_keys(view, counts, line, out);
    if (!stat_value_is_known(value))
        fputs("<not counted>", out);
    else if (event->is_clock)
        fprintf(out, "%.2f", (double)stat_value_scaled(value) / NS_PER_MS);
    else
        fprintf(out, "%" PRIu64, stat_value_scaled(value));
    fprintf(out, "%s%s%s", separator, event->is_clock ? "msec" : "", separator);
    SCOPED_MEMORY char *typed =
        event->alias ? format_string("%s%s", event->alias, strchrnul(event->name, ':')) : NULL;
    put_name(typed ?: event->name, separator, out);
    if (stat_has_key(counts, KEY_CGROUP))
        put_name(line->cgroup, separator, out);
    if (stat_has_spreads(counts))
        fprintf(out, "%.2f%%%s", line->spreads ? line->spreads[index] : 0, separator);
    uint64_t running_ns = value.enabled_ns ? value.running_ns : cpu_time_ns(counts, line) ?: counts->duration_ns;
    fprintf(out, "%" PRIu64 "%s%.2f%s", running_ns, separator, stat_running_percent(value), separator);
    struct metric metric = stat_value_is_known(value) ? metric_of(counts, line, index) : (struct metric){0};
    if (metric.unit)
        fprintf(out, "%.*f", metric.decimals, metric.value);
    fprintf(out, "%s%s\n", separator, metric.unit ?: "");
}

void stat_print_separated(const struct stat_view *view, const struct stat_counts *counts, FILE *out)
{
    SCOPED_ARRAY stat_line_list lines = stat_lines(counts);
    SCOPED_MEMORY struct stat_value *zeros = allocate(counts->events.count, sizeof *zeros);
    if (!lines.count && !counts->keys)
        array_push(&lines, (struct stat_line){.values = zeros});
    for (size_t event = 0; event < counts->events.count; event++)
        array_each (line, &lines)
            put_record(view, counts, line, event, out);
}
