// Events as counters: which can count what was asked, and how to open them.
#pragma once

#include "loader/plan/options.h"

#define STAT_HAS_NO_FIELDS                                                                                   \
    "stat reads no arguments, results or durations; leave out the word stat, as in ktally -e "               \
    "raw_syscalls:sys_enter --by syscall --where 'retval < 0'"

// Adds the default events if there are none, and refuses what only samples can tell.
bool stat_events_prepare(struct sampler_options *options);

uint32_t stat_event_levels(const struct event *event, const struct sampler_options *options);

static inline bool targets_have_filters(const struct target_options *targets)
{
    return targets->comms.count || targets->uids.count || targets->cgroups.count ||
           targets->where.program.count;
}

// Whether the sampler counts the events, instead of counters.
bool stat_needs_sampler(const struct sampler_options *options);

// Whether the keys or filters need to know more of a task than whether it is a target or the idle task.
bool stat_tells_tasks_apart(const struct sampler_options *options);

// Whether the event is context switches, which BPF counts by itself. The kernel's event costs more, and fires
// too late to be charged to the task that leaves.
bool stat_counts_switches(const struct event *event, uint32_t levels);

// Opens a counter that runs from now on for every task on the CPU, or returns -1.
int stat_event_open(const struct event *event, const struct event_encoding *encoding, uint32_t levels,
                    unsigned cpu);
