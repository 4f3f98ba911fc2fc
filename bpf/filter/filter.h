// Decides whether a sample counts, and if not, gives the reason under which it is filtered. The tests are for
// idleness, the targets, --comm, --uid, --cgroup, the privilege level and --where.
#pragma once

#include "bpf/filter/targets.h"
#include "bpf/filter/where.h"
#include "bpf/kernel/sample.h"
#include "maps/lane.h"

struct {
    __uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
    __uint(max_entries, MAX_WHERE_CGROUPS + MAX_CGROUPS);
    __type(key, __u32);
    __type(value, __u32);
} cgroups SEC(".maps");

static __always_inline bool is_in_cgroup(__u32 index)
{
    return bpf_current_task_under_cgroup(&cgroups, index) == 1;
}

// The ids of the same cgroups. The helper above serves only for the current task.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE); // Only such an array starts on a cache line of its own.
    __uint(max_entries, MAX_WHERE_CGROUPS + MAX_CGROUPS);
    __type(key, __u32);
    __type(value, __u64);
} cgroup_ids SEC(".maps");

enum {
    DEEPEST_CGROUP = 64
};

__noinline int task_is_in_cgroup(__u64 task, __u32 index)
{
    const __u64 *id = bpf_map_lookup_elem(&cgroup_ids, &index);
    struct cgroup *cgroup = BPF_CORE_READ((struct task_struct *)task, cgroups, dfl_cgrp);
#pragma nounroll
    for (int level = 0; id && level < DEEPEST_CGROUP; level++) {
        if (BPF_CORE_READ(cgroup, kn, id) == *id)
            return true;
        struct cgroup_subsys_state *parent = BPF_CORE_READ(cgroup, self.parent);
        if (!parent)
            break;
        cgroup = CONTAINER_OF(parent, struct cgroup, self);
    }
    return false;
}

// The verifier lets a global function have a task only as a number.
static __noinline __u64 task_as_number(struct task_struct *task)
{
    __u64 number;
    bpf_probe_read_kernel(&number, sizeof number, &task);
    return number;
}

// A process's name also selects its threads, which often have names of their own.
static __always_inline bool is_called(struct task_struct *task, __u64 first_word, __u64 second_word)
{
    return task_is_named(task, first_word, second_word) ||
           task_is_named(task->group_leader, first_word, second_word);
}

static __always_inline bool passes_comm(struct task_struct *task)
{
    for (__u32 i = 0; i < filter.comm_count; i++)
        if (is_called(task, filter.comms[i][0], filter.comms[i][1]))
            return true;
    return !filter.comm_count;
}

static __always_inline bool passes_uid(struct task_struct *task)
{
    for (__u32 i = 0; i < filter.uid_count; i++)
        if (task_uid(task) == filter.uids[i])
            return true;
    return !filter.uid_count;
}

static __always_inline bool passes_cgroup(struct task_struct *task, const bool is_current)
{
    for (__u32 i = 0; i < filter.cgroup_count; i++)
        if (is_current ? is_in_cgroup(FIRST_FILTER_CGROUP + i)
                       : task_is_in_cgroup(task_as_number(task), FIRST_FILTER_CGROUP + i))
            return true;
    return !filter.cgroup_count;
}

// The tests for a task that is a target.
static __always_inline enum drop_reason filter_target(struct task_struct *task, const bool is_current)
{
    if (!passes_comm(task))
        return DROP_COMM;
    if (!passes_uid(task))
        return DROP_UID;
    return passes_cgroup(task, is_current) ? DROP_NONE : DROP_CGROUP;
}

// `task` must be the current one.
static __always_inline enum drop_reason filter_task(struct task_struct *task)
{
    return is_target(task) ? filter_target(task, true) : DROP_TARGET;
}

static __always_inline enum drop_reason filter_other_task(struct task_struct *task)
{
    return is_target(task) ? filter_target(task, false) : DROP_TARGET;
}

// Tells the task's own work from that of interrupts and softirqs, which borrow the current task but run on
// another stack. The preempt count would tell too, but x86 keeps it in a variable that BPF finds only with
// CONFIG_KALLSYMS_ALL.
static __always_inline bool is_on_task_stack(const struct sample *sample)
{
    __u64 bottom = (__u64)sample->task->stack;
    __u64 top = (__u64)bpf_task_pt_regs(sample->task);
    return sample->sp >= bottom && sample->sp <= top;
}

static __always_inline bool is_idle(const struct sample *sample)
{
    return sample->in_kernel && sample->task->pid == 0 && is_on_task_stack(sample);
}

static __always_inline bool runs_virtual_cpu(struct task_struct *task)
{
    return task->flags & PF_VCPU;
}

// Says whether the CPU was running a KVM guest. The registers cannot tell, because the guest exits before the
// interrupt is taken. The task's flag can, and the kernel's own accounting of guest time uses it too.
static __always_inline bool is_in_guest(const struct sample *sample)
{
    return sample->in_kernel && runs_virtual_cpu(sample->task) && is_on_task_stack(sample);
}

static __always_inline __u64 where_number(const struct sample *sample, enum where_field field)
{
    switch (field) {
    case WHERE_PID:
        return task_pid(sample->task);
    case WHERE_TID:
        return task_tid(sample->task);
    case WHERE_UID:
        return task_uid(sample->task);
    case WHERE_CPU:
        return task_cpu(sample->task);
    case WHERE_IP:
        return sample->ip;
    case WHERE_ADDR:
        return sample->memory.address;
    case WHERE_WEIGHT:
        return sample->memory.latency;
    case WHERE_KERNEL:
        return sample->in_kernel;
    case WHERE_SYSCALL:
        return sample_system_call(sample);
    default:
        return sample->fields ? sample->fields->numbers[(field - WHERE_FIRST_NUMBER) % MAX_FIELDS] : 0;
    }
}

static __always_inline const __u64 *where_string(const struct sample *sample, __u32 number)
{
    return sample->fields ? sample->fields->strings[number % MAX_STRINGS] : NULL;
}

static __always_inline bool where_is_named(const struct sample *sample, __u64 first_word, __u64 second_word)
{
    return task_is_named(sample->task, first_word, second_word);
}

static __always_inline bool where_is_in_cgroup(const struct sample *sample, __u32 index)
{
    return task_is_in_cgroup(task_as_number(sample->task), index);
}

// The tests that are left once the task has passed.
static __always_inline enum drop_reason filter_by_details(const struct sample *sample, bool takes_user,
                                                          bool takes_kernel)
{
    if ((!takes_kernel && sample->in_kernel) || (!takes_user && !sample->in_kernel))
        return DROP_LEVEL;
    return where_accepts(&filter.where, sample) ? DROP_NONE : DROP_WHERE;
}

// A target stays one, so remembering the last spares most samples a page of the map of targets.
static __always_inline bool is_known_target(struct task_struct *task, const struct known_target *known)
{
    return known->task == (__u64)task && known->started_ns == task->start_time &&
           known->exec_count == task->self_exec_id;
}

// In the midst of an exec a thread can pass for its leader, so only a sample in user mode is remembered. The
// idle task is therefore never known.
static __always_inline bool is_sample_of_target(const struct sample *sample, struct known_target *known)
{
    struct task_struct *task = sample->task;
    if (is_known_target(task, known))
        return true;
    if (!is_target(task))
        return false;
    if (!sample->in_kernel)
        *known = (struct known_target){(__u64)task, task->start_time, task->self_exec_id};
    return true;
}

// The tests that come before those.
static __always_inline enum drop_reason filter_by_task(const struct sample *sample,
                                                       struct known_target *known)
{
    if (!filter.keeps_idle && is_idle(sample))
        return DROP_IDLE;
    return is_sample_of_target(sample, known) ? filter_target(sample->task, true) : DROP_TARGET;
}
