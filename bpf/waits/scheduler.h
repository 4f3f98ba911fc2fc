// The programs on the scheduler's tracepoints, which begin and end waits. Most waits cost only a reading of
// the clock in each of them.
#pragma once

#include "bpf/waits/owed_time.h"

// A frame is wished for again after a pass, or after this long.
enum {
    WISH_INTERVAL_BITS = 27
};

struct thread_info___arm64 {
    __u64 preempt_count;
} __attribute__((preserve_access_index));

static __always_inline bool has_died(__u32 state)
{
    const __u32 dead = 0x80;
    return state & dead;
}

// If a piece of a table is missing, a copy of the stack is parked too. That may not last long, so user space
// builds what the stack needs, and then has a pass park the whole stack.
static __always_inline void park_current(void *context, struct task_struct *task, struct wait *wait)
{
    __u32 lane_index;
    struct lane *lane = has_user_frames(task) ? claim_lane(NO_EVENT, &lane_index) : NULL;
    if (!lane)
        return;
    enter_lane(lane, lane_index, read_mode(lane));
    struct unwinder *unwinder = prepare_unwinder(lane, lane_index);
    if (unwinder && append_user_frames(context, HOOK_LEAVING, lane, unwinder)) {
        park_frames(lane, unwinder, task, wait, wait->serial);
        if (unwinder->truncation == TRUNCATED_NOT_READY && make_copy(lane, unwinder)) {
            park_copy(unwinder, wait);
            if (is_new_wish(unwinder, COPY_WISH_OF_SWITCH,
                            (wait->began_ns >> WISH_INTERVAL_BITS) + wait_control.round))
                send_copy(lane, unwinder, COPY_WISH_OF_SWITCH);
        }
    }
    release_lane(lane);
}

static __always_inline void leave_cpu(void *context, struct task_struct *task, enum thread_state state)
{
    enum drop_reason reason = filter_task(task);
    if (reason != DROP_NONE) {
        count_wait_drop(reason);
        return;
    }
    struct wait *wait = bpf_task_storage_get(&waits, task, NULL, 0) ?: make_wait(task);
    if (!wait) {
        count_wait_drop(DROP_NO_MEMORY);
        return;
    }
    __u64 now_ns = bpf_ktime_get_ns();
    if (settings.waits.counts_cpu_time && wait->running_since_ns && is_on_wanted_cpu(task)) {
        add_turn(wait, now_ns);
        pay_for_current(task, wait, now_ns, MOST_OWED_PERIODS);
    }
    wait->running_since_ns = 0;
    wait->has_run = true;
    begin_wait(wait, state, now_ns);
    if (waits_are_parked())
        park_current(context, task, wait);
}

// Returns whether any part of the wait is to be counted.
static __noinline bool weigh_ended_wait(struct task_struct *task, struct wait *wait)
{
    __u64 began_ns = __sync_lock_test_and_set(&wait->began_ns, 0), now_ns = bpf_ktime_get_ns();
    bool passes_filters = began_ns || filter_other_task(task) == DROP_NONE;
    // The thread is not known to have left the CPU. The kernels of some sandboxes keep that from BPF.
    if (wait->running_since_ns && !began_ns && passes_filters)
        count_wait_drop(DROP_UNANNOUNCED);
    wait->running_since_ns = passes_filters ? now_ns : 0;
    if (!began_ns || !is_on_wanted_cpu(task))
        return false;
    struct wait_parts *parts = &wait->ended;
    measure_wait(parts, wait, began_ns, now_ns);
    parts->asleep = weigh_part(wait, parts->asleep);
    parts->runnable = weigh_part(wait, parts->runnable);
    return parts->asleep | parts->runnable;
}

static __always_inline void end_wait(void *context, struct task_struct *task, const enum task_memory memory)
{
    struct wait *wait = find_wait(task);
    if (!wait || !weigh_ended_wait(task, wait))
        return;
    __u32 lane_index;
    struct draft draft = {.lane = claim_lane(settings.waits.event, &lane_index)};
    if (!draft.lane)
        return;
    __u32 table_index = enter_lane(draft.lane, lane_index, read_mode(draft.lane));
    choose_task(draft.lane, task, memory);
    __u64 reason = begin_wait_row(&draft, lane_index, task, wait);
    if (reason == DROP_NONE && unwinder_of(&draft) && draft.unwinder->has_user_frames) {
        if (memory == MEMORY_OF_NONE)
            append_parked_frames(draft.lane, draft.unwinder, task, wait);
        else if (!append_user_frames(context, HOOK_RESUMING, draft.lane, draft.unwinder))
            reason = draft.lane->no_source_reason;
    }
    count_wait(&draft, table_index, wait, &wait->ended, reason);
    release_wait_lane(draft.lane);
}

static __always_inline void switch_from(__u64 *arguments)
{
    struct task_struct *task = (void *)arguments[1];
    bool is_preempted = (__u8)arguments[0];
    if (task->pid && wait_control.is_tracking && (is_preempted || !has_died(arguments[3])))
        leave_cpu(arguments, task, is_preempted ? STATE_RUNNABLE : state_from_kernel(arguments[3]));
}

SEC("?tp_btf/sched_switch")
int begin_waits(__u64 *arguments)
{
    switch_from(arguments);
    return 0;
}

SEC("?tp_btf/sched_exit_tp")
int end_waits(__u64 *arguments)
{
    bool has_switched = (__u8)arguments[0];
    if (has_switched)
        end_wait(arguments, bpf_get_current_task_btf(), MEMORY_OF_CURRENT);
    return 0;
}

SEC("?tp_btf/sched_switch")
int end_waits_in_switch(__u64 *arguments)
{
    end_wait(arguments, (void *)arguments[2], MEMORY_OF_NONE);
    return 0;
}

// By its last switch, a thread may have lost the ids that its row needs.
SEC("?tp_btf/sched_process_exit")
int pay_at_exit(void *context __attribute__((unused)))
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct wait *wait = find_wait(task);
    if (wait && filter_task(task) == DROP_NONE)
        pay_for_current(task, wait, bpf_ktime_get_ns(), 1);
    return 0;
}

// Unlike sched_waking, this never comes before the thread has left the CPU.
SEC("?tp_btf/sched_wakeup")
int note_wakeup(const __u64 *arguments)
{
    struct wait *wait = find_wait((void *)arguments[0]);
    if (wait && wait->began_ns && !wait->woken_ns)
        wait->woken_ns = bpf_ktime_get_ns();
    return 0;
}

SEC("?tp_btf/sched_wakeup_new")
int note_birth(const __u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    struct wait *wait =
        wait_control.is_tracking && filter_other_task(task) == DROP_NONE ? make_wait(task) : NULL;
    if (wait)
        begin_wait(wait, STATE_RUNNABLE, bpf_ktime_get_ns());
    return 0;
}

// x86 keeps the count in a variable of each CPU, which BPF can name only with CONFIG_KALLSYMS_ALL. The CPU's
// run queue is such a variable too, and the task points to it.
static __always_inline bool is_in_interrupt(struct task_struct *current)
{
    __u32 count = 0;
    if (RUNS_ON_ARM64)
        count = BPF_CORE_READ((struct thread_info___arm64 *)current, preempt_count);
    else
        bpf_probe_read_kernel(&count, sizeof count,
                              (char *)BPF_CORE_READ(current, se.cfs_rq, rq) +
                                  settings.waits.preempt_count_distance);
    return count & settings.waits.interrupt_mask;
}

const volatile union {
    char text[COMM_WORDS * sizeof(__u64)];
    __u64 words[COMM_WORDS];
} interrupt_name = {"[interrupt]"}, empty_name = {"[unnamed]"};

// This runs in the waker, whereas sched_wakeup may run on the other CPU.
SEC("?tp_btf/sched_waking")
int note_waker(const __u64 *arguments)
{
    struct wait *wait = find_wait((void *)arguments[0]);
    if (!wait)
        return 0;
    struct task_struct *current = bpf_get_current_task_btf();
    bool is_interrupt = is_in_interrupt(current), has_name = task_comm_word(current, 0);
    for (int word = 0; word < COMM_WORDS; word++)
        wait->waker[word] = is_interrupt ? interrupt_name.words[word]
                            : has_name   ? task_comm_word(current, word)
                                         : empty_name.words[word];
    return 0;
}
