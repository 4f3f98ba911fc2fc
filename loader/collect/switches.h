// Tells the running BPF programs when, and on which CPUs, they are to count. It only writes to memory that
// they share. The triggers, which make the kernel run those programs, are enabled apart from this.
#pragma once

#include "loader/plan/plan.h"
#include "maps/drain.h"

struct sampler_bpf;

struct switches {
    const struct plan *plan;
    struct sampler_bpf *bpf;
    struct drain *drain;
};

// For a run that measures waits: from now on BPF notes when each begins, though none counts before the start.
void switches_follow_threads(const struct switches *switches);
// Call this when the plan's period for waits has changed.
void switches_set_wait_period(const struct switches *switches);

// The times are on the kernel's clock. The second function returns the time up to which waits count.
void switches_start(const struct switches *switches, uint64_t now_ns);
uint64_t switches_stop(const struct switches *switches);
