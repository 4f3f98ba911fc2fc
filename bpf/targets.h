// Keeps the set of target processes and threads true as tasks are born and exec.
#pragma once

#include "bpf/task.h"

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} targets SEC(".maps");

static __always_inline __u64 *target_word(__u32 id)
{
    __u32 index = id / IDS_PER_WORD;
    return bpf_map_lookup_elem(&targets, &index);
}

static __always_inline __u64 target_marks(__u32 id)
{
    __u64 *word = target_word(id);
    return word ? *word >> target_shift(id) & (TARGET_PROCESS | TARGET_THREAD) : 0;
}

static __always_inline void set_target_marks(__u32 id, __u64 marks)
{
    __u64 *word = target_word(id);
    __u64 changed = target_marks(id) ^ marks;
    if (word && changed)
        __sync_fetch_and_xor(word, changed << target_shift(id));
}

static __always_inline bool is_target(struct task_struct *task)
{
    if (!filter.has_processes && !filter.has_threads)
        return !filter.excludes_self || (__u32)task->tgid != own_global_pid;
    return (filter.has_processes && target_marks(task->tgid) & TARGET_PROCESS) ||
           (filter.has_threads && target_marks(task->pid) & TARGET_THREAD);
}

// The process that ktally has forked. It may have other children, from before its own exec.
__u32 command_pid;

// This runs before the child does. Every new task gets its marks here, so a reused id keeps none.
SEC("?raw_tp/sched_process_fork")
int follow_fork(struct bpf_raw_tracepoint_args *context)
{
    struct task_struct *child = (void *)context->args[1];
    __u32 id = BPF_CORE_READ(child, pid);
    __u32 parent_pid = bpf_get_current_task_btf()->tgid;
    bool is_process = id == (__u32)BPF_CORE_READ(child, tgid);
    if (is_process && parent_pid == own_global_pid)
        command_pid = id;
    else if (id == command_pid)
        command_pid = 0;
    bool inherits = filter.follows_children && is_process;
    set_target_marks(id, inherits ? target_marks(parent_pid) & TARGET_PROCESS : 0);
    return 0;
}

SEC("?raw_tp/sched_process_exec")
int follow_exec(struct bpf_raw_tracepoint_args *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    // A thread that execs takes over its leader's id.
    __u64 marks =
        (target_marks(task->tgid) & TARGET_PROCESS) | (target_marks(context->args[1]) & TARGET_THREAD);
    if (filter.has_command && (__u32)task->tgid == command_pid)
        marks |= TARGET_PROCESS;
    set_target_marks(task->tgid, marks);
    return 0;
}

SEC("?iter/task")
int list_tasks(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task)
        return 0;
    struct task_ids ids = {task_tid(task), task_pid(task), task->pid};
    bpf_seq_write(context->meta->seq, &ids, sizeof ids);
    return 0;
}
