// The rows of `ktally stat`, in the form that all its formats share.
#pragma once

#include "base/clock.h"
#include "profile/stat_counts.h"

struct stat_line {
    uint32_t cpu;
    const char *syscall, *comm, *cgroup;
    const struct stat_value *values; // one for each event
    const double *spreads;           // likewise, or NULL unless the values are means
};

#define STAT_TITLES ((struct stat_line){.syscall = "syscall", .comm = "comm", .cgroup = "cgroup"})

typedef ARRAY(struct stat_line) stat_line_list;

// Lists the rows by CPU, and then with the first event's highest count first. They point into `counts`.
stat_line_list stat_lines(const struct stat_counts *counts);

// One run has no spread.
static inline bool stat_has_spreads(const struct stat_counts *counts)
{
    return counts->runs > 1;
}

// Returns the percentage of its time for which the event had a counter, rounded down so that 100 means all of
// it.
double stat_running_percent(struct stat_value value);

static inline bool stat_has_key(const struct stat_counts *counts, enum key key)
{
    return counts->keys & KEY_BIT(key);
}
