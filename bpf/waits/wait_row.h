// Builds the row of a wait, and counts it once for each of the wait's parts and slices of time. The thread
// need not be the current one.
//
// As for other samples, a program calls these steps one after the other, so that their stacks do not add up.
#pragma once

#include "bpf/count/claim.h"
#include "bpf/row/build.h"
#include "bpf/stack/send_stack.h"
#include "bpf/waits/parking.h"

// Says whose sources and memory the lane is about to deal with.
static __noinline void choose_task(struct lane *lane, struct task_struct *task, enum task_memory memory)
{
    lane->memory = memory;
    lane->other_task = memory == MEMORY_OF_CURRENT ? 0 : (__u64)task;
    if (memory != MEMORY_OF_CURRENT)
        describe_task(lane, task);
}

// A wait belongs to the CPU on which the thread goes on, or until then to the one on which it last ran.
static __always_inline bool is_on_wanted_cpu(struct task_struct *task)
{
    const struct lane *lane = settings.waits.leaves_out_cpus ? array_item(&lanes, task_cpu(task)) : NULL;
    return !lane || !lane->is_left_out;
}

static __always_inline void release_wait_lane(struct lane *lane)
{
    lane->memory = MEMORY_OF_CURRENT;
    lane->other_task = 0;
    release_lane(lane);
}

static __always_inline struct unwinder *prepare_unwinder(struct lane *lane, __u32 lane_index)
{
    struct unwinder *unwinder = array_item(&unwinders, lane_index);
    if (!unwinder)
        return NULL;
    begin_frames(unwinder, settings.layout.first_frame_index);
    unwinder->first_user_word = unwinder->words;
    begin_unwinding(lane, unwinder, lane_index);
    user_reader_prepare(&unwinder->reader, &unwinder->rules);
    return unwinder;
}

static __always_inline bool has_user_frames(struct task_struct *task)
{
    return task->mm && has_user_mode(task);
}

static __noinline __u64 write_wait_keys(struct lane *lane, struct task_struct *task, const struct wait *wait)
{
    const struct registers *registers = (void *)bpf_task_pt_regs(task);
    struct sample sample = {
        .task = task,
        .ip = has_user_frames(task) ? BPF_PROBE_READ(registers, ip) : 0,
        .memory.address = settings.reads_sample_data ? read_awaited_futex(task) : 0,
        .event = settings.waits.event,
        .in_kernel = wait->state != STATE_RUNNABLE || read_system_call(task) || !has_user_frames(task),
    };
    // The thread passed when the wait began, but others may have moved or renamed it since.
    enum drop_reason reason = filter_other_task(task);
    if (reason == DROP_NONE)
        reason = filter_by_details(&sample, settings.events[sample.event % MAX_EVENTS].takes_user,
                                   settings.events[sample.event % MAX_EVENTS].takes_kernel);
    if (reason == DROP_NONE && !write_values_and_keys(lane, &sample))
        return lane->no_source_reason;
    return reason;
}

// A thread's leaf is where it entered the kernel, which says more than the scheduler's own address would.
static __noinline __u64 write_wait_leaf(struct draft *draft, struct task_struct *task)
{
    struct sample sample = {.task = task,
                            .ip = BPF_PROBE_READ((struct registers *)bpf_task_pt_regs(task), ip)};
    return write_leaf(draft, &sample) ? DROP_NONE : draft->lane->no_source_reason;
}

static __noinline __u64 write_wait_kernel_frames(struct draft *draft, __u32 lane_index,
                                                 struct task_struct *task)
{
    struct lane *lane = draft->lane;
    struct unwinder *unwinder = draft->unwinder = prepare_unwinder(lane, lane_index);
    if (!unwinder)
        return DROP_FILES;
    __u64 most_bytes = settings.kernel_frames * sizeof(__u64);
    long bytes = bpf_get_task_stack(task, lane->row.words + settings.layout.first_frame_index, most_bytes, 0);
    if (bytes <= 0 || bytes >= (long)most_bytes)
        unwinder->truncation = TRUNCATED_KERNEL;
    unwinder->words += bytes > 0 ? (__u64)bytes / sizeof(__u64) : 0;
    unwinder->first_user_word = unwinder->words;
    unwinder->has_user_frames = !unwinder->truncation && has_user_frames(task);
    return DROP_NONE;
}

// Asking the settings lets a run without stacks leave out all the code that walks them.
static __always_inline struct unwinder *unwinder_of(const struct draft *draft)
{
    return settings.collects.stacks ? draft->unwinder : NULL;
}

// Writes the keys, and the frames that need none of the thread's memory. Returns the reason if it is not
// counted. With stacks, draft->unwinder->has_user_frames then says whether those are to follow.
static __always_inline __u64 begin_wait_row(struct draft *draft, __u32 lane_index, struct task_struct *task,
                                            const struct wait *wait)
{
    draft->words = settings.layout.first_frame_index;
    __u64 reason = write_wait_keys(draft->lane, task, wait);
    if (reason == DROP_NONE && settings.collects.stacks)
        return write_wait_kernel_frames(draft, lane_index, task);
    return reason == DROP_NONE && settings.collects.code && has_user_frames(task)
               ? write_wait_leaf(draft, task)
               : reason;
}

enum {
    WISH_SLOTS = 256
};

__u64 wishes[WISH_SLOTS];

// Returns false if a stack that stopped at the same frame has been wished for on the same occasion.
static __always_inline bool is_new_wish(const struct unwinder *unwinder, enum copy_purpose purpose,
                                        __u64 occasion)
{
    __u64 wish = hash_word(hash_word(purpose, unwinder->frame), occasion);
    return __sync_lock_test_and_set(&wishes[wish % WISH_SLOTS], wish) != wish;
}

static __always_inline void add_share(struct lane *lane, enum thread_state state, __u64 slices, __u64 weight)
{
    __u64 index = lane->share_count;
    OPAQUE(index);
    if (!weight || index >= MOST_WAIT_SHARES)
        return;
    lane->shares[index] = (struct wait_share){state, slices, weight};
    lane->share_count++;
}

// Shares a part out among the slices of time that it spans: its first, its last, and all between. A short
// part that stands for a whole period is not divided.
__noinline int share_out_part(struct lane *lane, __u64 state, __u64 from_ns, __u64 until_ns, __u64 weight)
{
    if (!lane)
        return 0;
    __u64 size = settings.slice_ns, first = (from_ns - first_slice_ns) / size,
          last = (until_ns - first_slice_ns) / size;
    if (!settings.layout.key_offsets[KEY_TIME] || settings.streams || first == last ||
        weight != until_ns - from_ns) {
        add_share(lane, state, last, weight);
        return 0;
    }
    __u64 between = last - first - 1;
    add_share(lane, state, first, first_slice_ns + (first + 1) * size - from_ns);
    add_share(lane, state, (first + 1) | (between - 1) << SLICE_NUMBER_BITS, between * size);
    add_share(lane, state, last, until_ns - first_slice_ns - last * size);
    return 0;
}

static __always_inline void *key_in_row(struct lane *lane, enum key key)
{
    return (char *)lane->row.words + settings.layout.key_offsets[key];
}

// Makes the row that of one share.
__noinline int write_share(struct lane *lane, __u64 index)
{
    if (!lane || index >= MOST_WAIT_SHARES)
        return 0;
    lane->row.words[VALUE_WEIGHT] = lane->shares[index].weight;
    *(__u8 *)key_in_row(lane, KEY_STATE) = lane->shares[index].state;
    if (settings.layout.key_offsets[KEY_TIME])
        *(__u64 *)key_in_row(lane, KEY_TIME) = lane->shares[index].slices;
    return 0;
}

// `outcome` is as for count_outcome, and DROP_NONE if the row is still to be committed.
__noinline int commit_share(struct lane *lane, __u32 table_index, __u64 outcome)
{
    if (!lane)
        return 0;
    const __u64 event = settings.waits.event % MAX_EVENTS;
    struct event_counters *counters = lane_counters(lane, table_index % 2, event);
    counters->seen++;
    if (outcome == DROP_NONE)
        outcome = rows_are_long()
                      ? commit_row(lane, table_index, &lane->row, event, head_of(&lane->row)->words)
                      : commit_short_row(lane, table_index, &lane->row, event);
    count_outcome(counters, outcome, 1);
    return 0;
}

__noinline int share_out_wait(struct lane *lane, const struct wait *wait, const struct wait_parts *parts)
{
    if (!lane || !wait || !parts)
        return 0;
    if (settings.layout.key_offsets[KEY_WAKER] && wait->woken_ns - 1 < parts->until_ns &&
        wait->state != STATE_RUNNABLE)
        __builtin_memcpy(key_in_row(lane, KEY_WAKER), wait->waker, sizeof wait->waker);
    lane->share_count = 0;
    share_out_part(lane, wait->state, parts->from_ns, parts->woken_ns, parts->asleep);
    share_out_part(lane, STATE_RUNNABLE, parts->woken_ns, parts->until_ns, parts->runnable);
    return 0;
}

// Finishes the row and counts the wait. `reason` is from the building of the row.
static __always_inline void count_wait(const struct draft *draft, __u32 table_index, const struct wait *wait,
                                       const struct wait_parts *parts, __u64 reason)
{
    struct lane *lane = draft->lane;
    struct unwinder *unwinder = reason == DROP_NONE ? unwinder_of(draft) : NULL;
    write_head(lane, settings.waits.event, unwinder ? unwinder->words : draft->words,
               unwinder ? unwinder->truncation : TRUNCATED_NOT);
    share_out_wait(lane, wait, parts);
    bool has_copy = unwinder && lane->share_count && unwinder->truncation == TRUNCATED_NOT_READY &&
                    (lane->memory == MEMORY_OF_NONE ? take_parked_copy(unwinder, wait)
                                                    : ring_takes_copies() && make_copy(lane, unwinder));
    if (has_copy)
        head_of(&lane->row)->side = table_index % 2;
#pragma nounroll
    for (__u64 index = 0; index < MOST_WAIT_SHARES && index != lane->share_count; index++) {
        write_share(lane, index);
        commit_share(lane, table_index,
                     has_copy && send_copy(lane, unwinder, COPY_OF_SAMPLE) ? SENT_WITH_STACK : reason);
    }
}
