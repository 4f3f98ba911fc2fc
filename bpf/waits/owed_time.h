// Counts the CPU time that a thread owes (see maps/waits.h) when no sample comes to pay it. That happens to a
// thread that makes equal, short sleeps: the clock's interrupt ends each one that is within its timer slack,
// so the thread always runs just after a sample. Nothing tells where it ran, so the row has no code.
#pragma once

#include "bpf/waits/wait_row.h"

// Samples know the code, so they get the first chance to pay. A thread that goes on may owe this much, which
// keeps the time near its own slice.
enum {
    MOST_OWED_PERIODS = 32
};

// Adds what the thread has run within the run, since it got the CPU or was last sampled.
static __always_inline void add_turn(struct wait *wait, __u64 now_ns)
{
    __u64 from_ns = at_least(wait->running_since_ns, wait_control.from_ns),
          until_ns = at_most(now_ns, wait_control.until_ns);
    if (from_ns < until_ns)
        __sync_fetch_and_add(&wait->unsampled_cpu_ns, (__s64)(until_ns - from_ns));
}

// Returns 0 if the thread owes less than so many periods.
static __always_inline __u64 owed_ns(struct task_struct *task, const struct wait *wait, __u64 now_ns,
                                     __u64 periods)
{
    __u64 period_ns = wait_control.period_ns;
    __s64 owed = wait->unsampled_cpu_ns - allowed_cpu_error(task, period_ns, now_ns);
    return owed >= (__s64)(periods * period_ns) && is_on_wanted_cpu(task) ? (__u64)owed : 0;
}

static __noinline __u64 write_owed_row(struct lane *lane, struct task_struct *task)
{
    const __u8 no_level = 0xff;
    if (!write_values_and_keys(lane, &(struct sample){.task = task, .event = settings.waits.event}))
        return lane->no_source_reason;
    if (settings.layout.key_offsets[KEY_LEVEL])
        *(__u8 *)key_in_row(lane, KEY_LEVEL) = no_level;
    write_head(lane, settings.waits.event, settings.layout.first_frame_index,
               settings.collects.stacks ? TRUNCATED_UNSAMPLED : TRUNCATED_NOT);
    return DROP_NONE;
}

// The lane is claimed, and this releases it.
static __always_inline void pay(struct lane *lane, __u32 lane_index, struct task_struct *task,
                                const enum task_memory memory, struct wait *wait, __u64 now_ns, __u64 owed)
{
    __sync_fetch_and_add(&wait->unsampled_cpu_ns, -(__s64)owed);
    __u32 table_index = enter_lane(lane, lane_index, read_mode(lane));
    choose_task(lane, task, memory);
    __u64 reason = write_owed_row(lane, task);
    lane->shares[0] = (struct wait_share){
        STATE_RUNNING, (at_most(now_ns, wait_control.until_ns) - first_slice_ns) / settings.slice_ns, owed};
    write_share(lane, 0);
    commit_share(lane, table_index, reason);
    release_wait_lane(lane);
}

// The thread has passed the filters. If no lane is free, it goes on owing.
static __always_inline void pay_for_current(struct task_struct *task, struct wait *wait, __u64 now_ns,
                                            __u64 periods)
{
    __u64 owed = owed_ns(task, wait, now_ns, periods);
    __u32 lane_index;
    struct lane *lane = owed ? claim_lane(NO_EVENT, &lane_index) : NULL;
    if (lane)
        pay(lane, lane_index, task, MEMORY_OF_CURRENT, wait, now_ns, owed);
}
