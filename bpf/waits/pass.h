// The program of a pass, which visits each thread that is waiting without waking it. It counts the wait so
// far, and parks the thread's frames where that is done.
#pragma once

#include "bpf/waits/scheduler.h"

enum {
    NEXT_TASK = 0,
    SAME_TASK_AGAIN = 1, // The kernel gives the reader EAGAIN, and then runs the program on the same task.
    MOST_ATTEMPTS = 256, // An interpreter's list of frames may need one for each of them.
    VM_DEVICE = 0x4400   // VM_PFNMAP and VM_IO
};

struct rw_semaphore___counted {
    struct {
        __s64 counter;
    } count;
} __attribute__((preserve_access_index));

struct mm_struct___locked {
    struct rw_semaphore___counted mmap_lock;
} __attribute__((preserve_access_index));

struct {
    __u64 task, round, serial; // which tell one visit from the next
    __u32 attempts, has_wish;
    __u32 awaits_walker, has_called_walker, epoch; // for call_walker_of_pass, after which the attempt goes on
    __u64 began_ns, counted_to_ns;                 // what the visit does to the wait
    struct wait_parts parts;
} visit;

struct fetch {
    struct task_struct *task;
    struct lane *lane;
};

// A stack that cannot be trusted may lead anywhere, and reading a device's memory can have effects.
__noinline int is_plain_memory(struct lane *lane, __u64 mm, __u64 address)
{
    struct vm_area_struct *vma = lane ? find_vma(lane, (void *)mm, address) : NULL;
    return vma && address >= BPF_CORE_READ(vma, vm_start) && !(BPF_CORE_READ(vma, vm_flags) & VM_DEVICE);
}

static long fetch_page(__u32 index, struct fetch *fetch)
{
    struct task_struct *task = fetch->task;
    struct fetched_page *page = array_item(&fetched_pages, fetching.wanted[index % FETCHED_SLOTS]);
    __u64 mm = (__u64)BPF_CORE_READ(task, mm);
    if (!page || !is_plain_memory(fetch->lane, mm, page->address) ||
        bpf_copy_from_user_task(page->bytes, FETCHED_PAGE_BYTES, (void *)page->address, task, 0) != 0)
        return 0;
    page->size = FETCHED_PAGE_BYTES;
    __u64 next = page->address + FETCHED_PAGE_BYTES;
    if (page->wanted_size > FETCHED_PAGE_BYTES && is_plain_memory(fetch->lane, mm, next) &&
        bpf_copy_from_user_task(page->bytes + FETCHED_PAGE_BYTES, FETCHED_OVERLAP, (void *)next, task, 0) ==
            0)
        page->size += FETCHED_OVERLAP;
    return 0;
}

// Reading would wait for the lock, perhaps for as long as the very wait that is being looked into.
static __always_inline bool memory_is_locked(struct task_struct *task)
{
    const __s64 has_writer_or_waiters = 3;
    struct mm_struct___locked *mm = (void *)task->mm;
    return bpf_core_field_exists(mm->mmap_lock.count.counter) &&
           (BPF_CORE_READ(mm, mmap_lock.count.counter) & has_writer_or_waiters);
}

// The flag's size depends on the kernel.
static __always_inline bool is_on_cpu(struct task_struct *task)
{
    __u8 flag;
    bpf_core_read(&flag, sizeof flag, &task->on_cpu);
    return flag;
}

// Takes up a thread that was waiting before it was followed, from now on.
static __noinline void adopt(struct task_struct *task)
{
    struct wait *wait = find_wait(task);
    // Where waits end in the switch, a thread is not yet on the CPU while its wait is being counted.
    bool is_followed = wait && (wait->began_ns || is_on_cpu(task) || !task->__state);
    if (is_followed || filter_other_task(task) != DROP_NONE)
        return;
    wait = wait ?: make_wait(task);
    if (!wait)
        return;
    __u64 now_ns = bpf_ktime_get_ns();
    __u32 state = task->__state;
    wait->has_run = true;
    if (is_on_cpu(task))
        wait->running_since_ns = now_ns;
    else if (__sync_val_compare_and_swap(&wait->began_ns, 0, now_ns) == 0)
        begin_wait(wait, state_from_kernel(state), now_ns);
}

static __always_inline void begin_visit(struct task_struct *task, const struct wait *wait)
{
    if (visit.task == (__u64)task && visit.round == wait_control.round && visit.serial == wait->serial)
        return;
    visit.task = (__u64)task;
    visit.round = wait_control.round;
    visit.serial = wait->serial;
    visit.attempts = visit.has_wish = visit.awaits_walker = fetching.wanted_count = 0;
    fetching.visit++;
    if (settings.collects.stacks && has_user_frames(task))
        find_fetched(BPF_PROBE_READ((struct registers *)bpf_task_pt_regs(task), sp), 1);
}

// Returns whether there is anything to do for the thread, and if so fetches the pages that are wanted.
static __noinline bool prepare_attempt(struct lane *lane, struct task_struct *task, const struct wait *wait)
{
    __u64 began_ns = is_on_cpu(task) ? 0 : wait->began_ns;
    bool counts = at_least(began_ns, wait_control.from_ns) < wait_control.pass_until_ns;
    bool needs_parking = waits_are_parked() && wait->has_run && has_user_frames(task) &&
                         (!is_parked(wait) || wait->parked_truncation == TRUNCATED_NOT_READY);
    if (!began_ns || (!counts && !needs_parking))
        return false;
    begin_visit(task, wait);
    visit.began_ns = began_ns;
    visit.counted_to_ns = counts ? wait_control.pass_until_ns : began_ns;
    // The row so far holds the numbers of sources, which a new epoch may have withdrawn.
    if (visit.epoch != lane->mode / MODE_EPOCH)
        visit.awaits_walker = false;
    if (visit.awaits_walker && (!fetching.wanted_count || ++visit.attempts >= MOST_ATTEMPTS))
        return true;
    visit.awaits_walker = false;
    if (fetching.wanted_count && !memory_is_locked(task)) {
        bpf_loop(at_most(fetching.wanted_count, FETCHED_SLOTS), fetch_page, &(struct fetch){task, lane}, 0);
    } else if (fetching.wanted_count && !wait_control.is_last_round) {
        wait_control.threads_put_off++;
        return false;
    }
    fetching.wanted_count = 0;
    return true;
}

static __noinline int start_fetched_frames(struct lane *lane, struct unwinder *unwinder,
                                           struct task_struct *task)
{
    return start_user_frames_of(lane, unwinder, task);
}

// Takes the wait so far for the pass to count. If the thread has run meanwhile, this returns false: what was
// read is then worthless, and the wait has been counted anyway.
__noinline int take_over_wait(struct wait *wait)
{
    if (!wait)
        return false;
    measure_wait(&visit.parts, wait, visit.began_ns, visit.counted_to_ns);
    return wait->serial == visit.serial && __sync_val_compare_and_swap(&wait->began_ns, visit.began_ns,
                                                                       visit.counted_to_ns) == visit.began_ns;
}

// Walks the thread's stack in the pages that have been fetched. The lane is claimed.
static __always_inline int attempt(struct lane *lane, struct task_struct *task, struct wait *wait)
{
    __u32 table_index = enter_lane(lane, settings.waits.pass_lane, read_mode(lane));
    choose_task(lane, task, MEMORY_FETCHED);
    struct draft draft = {.lane = lane};
    __u64 reason = DROP_NONE;
    int start = visit.awaits_walker ? START_HAS_CALLERS : START_IS_ALL;
    if (visit.awaits_walker) {
        draft.unwinder = settings.collects.scripts ? array_item(&unwinders, settings.waits.pass_lane) : NULL;
    } else {
        reason = begin_wait_row(&draft, settings.waits.pass_lane, task, wait);
        if (reason == DROP_NONE && unwinder_of(&draft) && draft.unwinder->has_user_frames)
            start = start_fetched_frames(lane, draft.unwinder, task);
    }
    struct unwinder *unwinder = reason == DROP_NONE ? unwinder_of(&draft) : NULL;
    if (start == START_NO_ROOM)
        reason = lane->no_source_reason;
    visit.awaits_walker = unwinder && start == START_HAS_CALLERS && append_callers(lane, unwinder);
    visit.has_called_walker = false;
    visit.epoch = lane->epoch;
    if (visit.awaits_walker)
        return SAME_TASK_AGAIN;
    bool is_put_off = unwinder && unwinder->truncation == TRUNCATED_NOT_READY && !wait_control.is_last_round;
    if (is_put_off && !fetching.wanted_count && is_new_wish(unwinder, COPY_WISH_OF_PASS, wait_control.round))
        visit.has_wish = true;
    if (is_put_off && !fetching.wanted_count && visit.has_wish && make_copy(lane, unwinder))
        send_copy(lane, unwinder, COPY_WISH_OF_PASS);
    if (fetching.wanted_count && ++visit.attempts < MOST_ATTEMPTS)
        return SAME_TASK_AGAIN;
    wait_control.threads_put_off += is_put_off;
    if (is_put_off || !take_over_wait(wait))
        return NEXT_TASK;
    if (waits_are_parked() && unwinder && unwinder->has_user_frames && reason == DROP_NONE)
        park_frames(lane, unwinder, task, wait, visit.serial);
    else if (waits_are_parked() && wait->serial == visit.serial)
        wait->parked_serial = visit.serial - 1;
    if (is_on_wanted_cpu(task))
        count_wait(&draft, table_index, wait, &visit.parts, reason);
    return NEXT_TASK;
}

static __always_inline void pay_in_pass(struct lane *lane, struct task_struct *task, struct wait *wait)
{
    __u64 until_ns = settings.waits.counts_cpu_time ? wait_control.pass_until_ns : 0;
    __u64 owed = until_ns ? owed_ns(task, wait, until_ns, 1) : 0;
    if (owed && filter_other_task(task) == DROP_NONE && try_lane(lane))
        pay(lane, settings.waits.pass_lane, task, MEMORY_FETCHED, wait, until_ns, owed);
}

SEC("?iter.s/task")
int visit_waiting_thread(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct lane *lane = array_item(&lanes, settings.waits.pass_lane);
    if (!task || task->exit_state || !lane)
        return NEXT_TASK;
    adopt(task);
    struct wait *wait = find_wait(task);
    if (!wait)
        return NEXT_TASK;
    int next = NEXT_TASK;
    if (prepare_attempt(lane, task, wait)) {
        // Only this program uses the lane, and it does not sleep while it holds it.
        try_lane(lane);
        next = attempt(lane, task, wait);
        release_wait_lane(lane);
    }
    // Between attempts, the lane's row is in use.
    if (next == NEXT_TASK)
        pay_in_pass(lane, task, wait);
    return next;
}

// A program that may sleep can make no tail call. So user space runs this one between the readings.
SEC("?raw_tp")
int call_walker_of_pass(void *context)
{
    const struct unwinder *unwinder = array_item(&unwinders, settings.waits.pass_lane);
    if (unwinder && visit.awaits_walker && !visit.has_called_walker) {
        visit.has_called_walker = true;
        bpf_tail_call(context, &pass_walkers, unwinder->script.runtime.language);
    }
    return 0;
}
