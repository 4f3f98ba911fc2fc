// Prints the counts of `ktally stat` as a table for people, with rates and ratios beside the totals.
#include <inttypes.h>
#include <sys/param.h>

#include "base/text.h"
#include "report/escape.h"
#include "report/seconds.h"
#include "report/stat/rows.h"
#include "report/stat/stat.h"

enum {
    COUNT_WIDTH = 15,
    SPREAD_WIDTH = sizeof "+- 100.00%" - 1,
    SYSCALL_WIDTH = 22,
    COMM_WIDTH = 15
};

static int column_width(const struct stat_event *event)
{
    return MAX(COUNT_WIDTH, (int)strlen(event->name));
}

static void print_count(const struct stat_event *event, struct stat_value value, int width, FILE *out)
{
    if (!stat_value_is_known(value))
        fprintf(out, " %*s", width, "not counted");
    else if (event->is_clock)
        fprintf(out, " %*.3f ms", width - (int)strlen(" ms"), (double)stat_value_scaled(value) / NS_PER_MS);
    else
        fprintf(out, " %*" PRIu64, width, stat_value_scaled(value));
}

static void print_spread(double spread, FILE *out)
{
    fprintf(out, " +- %6.2f%%", spread);
}

static void print_heading(const struct stat_view *view, const struct stat_counts *counts, FILE *out)
{
    bool only_user = true, only_kernel = true;
    array_each (event, &counts->events) {
        only_user &= event->only_user;
        only_kernel &= event->only_kernel;
    }
    fprintf(out, "# %s", only_user ? "user" : only_kernel ? "kernel" : "user+kernel");
    if (view->leaves_idle_out)
        fputs(", idle left out", out);
    if (stat_has_spreads(counts))
        fprintf(out, ", mean of %" PRIu64 " runs, %.6f s +- %.2f%%", counts->runs,
                in_seconds(counts->duration_ns), counts->duration_spread);
    else if (!view->has_intervals)
        fprintf(out, ", %.3f s", in_seconds(counts->duration_ns));
    fputs(": ", out);
    put_printable(view->target, out);
    putc('\n', out);
}

// Returns 0 if there is no such event.
static double total_named(const struct stat_counts *counts, const char *name)
{
    for (size_t event = 0; event < counts->events.count; event++)
        if (strcmp(counts->events.items[event].name, name) == 0)
            return (double)stat_value_scaled(stat_counts_total(counts, event));
    return 0;
}

static void print_rate(const struct stat_counts *counts, const struct stat_event *event, double count,
                       FILE *out)
{
    static const struct {
        const char *event, *base, *words;
        double factor;
    } ratios[] = {
        {"instructions", "cycles", "per cycle", 1},
        {"branch-misses", "branches", "% of branches", 100},
        {"cache-misses", "cache-references", "% of cache-references", 100},
    };
    for (size_t i = 0; i < COUNT_OF(ratios); i++) {
        double base = strcmp(event->name, ratios[i].event) == 0 ? total_named(counts, ratios[i].base) : 0;
        if (base) {
            fprintf(out, " %14.2f %s", ratios[i].factor * count / base, ratios[i].words);
            return;
        }
    }
    if (event->is_clock)
        fprintf(out, " %14.2f CPUs", count / (double)counts->duration_ns);
    else
        fprintf(out, " %14.1f /s", count / in_seconds(counts->duration_ns));
}

static void print_totals(const struct stat_view *view, const struct stat_counts *counts, FILE *out)
{
    int name_width = 0;
    array_each (event, &counts->events)
        name_width = MAX(name_width, (int)strlen(event->name));
    array_each (event, &counts->events) {
        struct stat_value total = stat_counts_total(counts, (size_t)(event - counts->events.items));
        SCOPED_MEMORY char *name = text_printable(event->name);
        print_count(event, total, COUNT_WIDTH, out);
        fprintf(out, " %-*s", name_width, name);
        if (stat_has_spreads(counts))
            print_spread(counts->total_spreads.items[event - counts->events.items], out);
        if (stat_value_is_known(total))
            print_rate(counts, event, (double)stat_value_scaled(total), out);
        if (total.running_ns < total.enabled_ns)
            fprintf(out, " (ran %.2f%% of the time)", stat_running_percent(total));
        putc('\n', out);
    }
    if (!interner_count(&counts->groups) && counts->are_of_calls)
        fputs("# no system call or probe passed the filters\n", out);
    else if (!interner_count(&counts->groups))
        fprintf(out, "# no task that passes the filters ran%s\n",
                view->leaves_idle_out ? "; --idle counts the idle loop" : "");
}

static void print_keys(const struct stat_counts *counts, const char *cpu, const struct stat_line *line,
                       FILE *out)
{
    if (stat_has_key(counts, KEY_CPU))
        fprintf(out, " %4s", cpu);
    if (stat_has_key(counts, KEY_SYSCALL))
        fprintf(out, " %-*s",
                stat_has_key(counts, KEY_COMM) || stat_has_key(counts, KEY_CGROUP) ? SYSCALL_WIDTH : 0,
                line->syscall);
    if (stat_has_key(counts, KEY_COMM)) {
        SCOPED_MEMORY char *printable = text_printable(line->comm);
        fprintf(out, " %-*s", stat_has_key(counts, KEY_CGROUP) ? COMM_WIDTH : 0, printable);
    }
    if (stat_has_key(counts, KEY_CGROUP)) {
        putc(' ', out);
        put_printable(line->cgroup, out);
    }
    putc('\n', out);
}

static void print_titles(const struct stat_view *view, const struct stat_counts *counts, FILE *out)
{
    fputs(view->has_intervals ? "#     time" : "#", out);
    array_each (event, &counts->events) {
        SCOPED_MEMORY char *name = text_printable(event->name);
        fprintf(out, " %*s", column_width(event), name);
        if (stat_has_spreads(counts))
            fprintf(out, " %*s", SPREAD_WIDTH, "spread");
    }
    print_keys(counts, "cpu", &STAT_TITLES, out);
}

static void print_line(const struct stat_view *view, const struct stat_counts *counts,
                       const struct stat_line *line, FILE *out)
{
    if (view->has_intervals)
        fprintf(out, "%10.3f", in_seconds(counts->elapsed_ns));
    else
        putc(' ', out);
    for (size_t i = 0; i < counts->events.count; i++) {
        print_count(&counts->events.items[i], line->values[i], column_width(&counts->events.items[i]), out);
        if (stat_has_spreads(counts) && line->spreads)
            print_spread(line->spreads[i], out);
    }
    SCOPED_MEMORY char *cpu = format_string("%" PRIu32, line->cpu);
    print_keys(counts, cpu, line, out);
}

static void print_scaling(const struct stat_counts *counts, FILE *out)
{
    for (size_t event = 0; event < counts->events.count; event++) {
        struct stat_value total = stat_counts_total(counts, event);
        if (total.running_ns >= total.enabled_ns)
            continue;
        SCOPED_MEMORY char *name = text_printable(counts->events.items[event].name);
        fprintf(out, "# %s ran %.2f%% of the time, and is scaled up\n", name, stat_running_percent(total));
    }
}

// An interval in which nothing ran still gets its line.
static void print_lines(const struct stat_view *view, const struct stat_counts *counts, FILE *out)
{
    SCOPED_ARRAY stat_line_list lines = stat_lines(counts);
    SCOPED_MEMORY struct stat_value *zeros = allocate(counts->events.count, sizeof *zeros);
    if (!view->has_printed)
        print_titles(view, counts, out);
    array_each (line, &lines)
        print_line(view, counts, line, out);
    if (!lines.count && !counts->keys)
        print_line(view, counts, &(struct stat_line){.values = zeros}, out);
}

void stat_print_table(const struct stat_view *view, const struct stat_counts *counts, FILE *out)
{
    if (!view->has_printed)
        print_heading(view, counts, out);
    if (counts->keys || view->has_intervals)
        print_lines(view, counts, out);
    if (view->has_intervals) {
        print_scaling(counts, out);
        return;
    }
    if (counts->keys)
        fputs("# total\n", out);
    print_totals(view, counts, out);
}
