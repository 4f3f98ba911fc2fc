// Gives a sample the sole use of one of its CPU's lanes, and measures how long it keeps it.
#pragma once

#include "bpf/kernel/types.h"
#include "maps/definitions.h"

// The exchange orders setting `busy` before reading `mode`. User space sets `mode` and then reads `busy`, so
// once it has seen the lane free, no sample can still be writing to the old table.
static __always_inline bool try_lane(struct lane *lane)
{
    return __sync_lock_test_and_set(&lane->busy, 1) == 0;
}

// Reading the clock costs as much as a sample without a stack, so only some samples are timed. Their time is
// capped, because a virtual machine can be paused in the middle of one.
enum {
    TIMED_ONE_IN = 7,
    LONGEST_SAMPLE_NS = 1000000
};

// For a claim that is not for a sample.
#define NO_EVENT MAX_EVENTS

// Returns a lane and sets its index. If this sample has interrupted others that hold all of the CPU's lanes,
// it is counted as turned away and this returns NULL.
static __always_inline struct lane *claim_lane(__u64 event, __u32 *index)
{
    *index = bpf_get_smp_processor_id();
    struct lane *lane = array_item(&lanes, *index);
    for (__u32 tried = 1; lane && !try_lane(lane); tried++) {
        if (tried >= settings.lanes_per_cpu) {
            if (event < MAX_EVENTS && (lane->mode & MODE_RUNNING))
                __sync_fetch_and_add(&lane->turned_away[event], 1);
            return NULL;
        }
        *index += settings.cpu_limit;
        lane = array_item(&lanes, *index);
    }
    if (lane && settings.measures_cost && ++lane->samples_taken % TIMED_ONE_IN == 0)
        lane->began_ns = bpf_ktime_get_ns();
    return lane;
}

// User space may change it at any time, so a sample reads it once.
static __always_inline __u32 read_mode(const struct lane *lane)
{
    return *(const volatile __u32 *)&lane->mode;
}

// Call this with the mode of a lane that has just been claimed. Returns the index of the table to fill: twice
// the lane's, plus the side.
static __always_inline __u32 enter_lane(struct lane *lane, __u32 lane_index, __u32 mode)
{
    if (lane->epoch != mode / MODE_EPOCH) {
        lane->epoch = mode / MODE_EPOCH;
        lane->cgroup_source = 0;
    }
    return lane_index * 2 + (mode & MODE_TABLE);
}

static __always_inline void add_time_spent(struct lane *lane)
{
    __u64 spent_ns = bpf_ktime_get_ns() - lane->began_ns;
    lane->spent_ns += TIMED_ONE_IN * (spent_ns < LONGEST_SAMPLE_NS ? spent_ns : LONGEST_SAMPLE_NS);
    lane->began_ns = 0;
}

static __always_inline void release_lane(struct lane *lane)
{
    if (settings.measures_cost && lane->began_ns)
        add_time_spent(lane);
#if defined(KTALLY_ARCH_x86_64)
    asm volatile("" ::: "memory");
    *(volatile __u32 *)&lane->busy = 0;
#else
    __sync_lock_test_and_set(&lane->busy, 0);
#endif
}
