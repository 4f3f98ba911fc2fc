// Makes and sorts the rows of `ktally stat`. Ties are broken by name, so that equal counts always print in
// the same order.
#include "report/stat/rows.h"

#include <math.h>

#include "profile/profile.h"

static int compare_lines(const void *left, const void *right)
{
    const struct stat_line *a = left, *b = right;
    return COMPARE(a->cpu, b->cpu)
               ?: COMPARE(stat_value_scaled(*b->values), stat_value_scaled(*a->values))
               ?: strcmp(a->syscall, b->syscall) ?: strcmp(a->comm, b->comm)
               ?: strcmp(a->cgroup, b->cgroup);
}

stat_line_list stat_lines(const struct stat_counts *counts)
{
    stat_line_list lines = {0};
    for (uint32_t id = 0; id < interner_count(&counts->groups); id++) {
        const struct stat_group *group = interner_bytes(&counts->groups, id);
        size_t first = id * counts->events.count;
        array_push(&lines,
                   (struct stat_line){group->cpu, stat_counts_text(counts, group->syscall),
                                      stat_counts_text(counts, group->comm),
                                      stat_counts_text(counts, group->cgroup), &counts->values.items[first],
                                      counts->runs ? &counts->spreads.items[first] : NULL});
    }
    if (lines.count)
        qsort(lines.items, lines.count, sizeof *lines.items, compare_lines);
    return lines;
}

double stat_running_percent(struct stat_value value)
{
    if (value.running_ns >= value.enabled_ns)
        return 100;
    return floor(10000 * (double)value.running_ns / (double)value.enabled_ns) / 100;
}
