// Turns a user address into a frame, while the mapping that explains it still exists.
#pragma once

#include "bpf/register_source.h"
#include "bpf/vma.h"

enum {
    MAPPING_GRANULE_BITS = 14
};

// Names the present state of the task's mappings, so that cached ones cannot go stale. A kernel
// without a change count gets a new name for every sample.
static __always_inline void enter_address_space(struct lane *lane, struct task_struct *task)
{
    struct mm_struct *mm = task->mm;
    lane->mm = (__u64)mm;
    __u32 changes;
    if (bpf_core_field_exists(((struct mm_struct___seqcount *)mm)->mm_lock_seq.sequence)) {
        changes = ((struct mm_struct___seqcount *)mm)->mm_lock_seq.sequence;
    } else if (bpf_core_field_exists(((struct mm_struct___counted *)mm)->mm_lock_seq)) {
        changes = ((struct mm_struct___counted *)mm)->mm_lock_seq;
    } else {
        lane->space++;
        return;
    }
    // An mm's address is reused, but not by one task between two execs.
    __u64 owner = hash_word(hash_word(task->start_time, 0), *(volatile __u64 *)&lane->mm);
    lane->space = hash_word(hash_word(owner, lane->epoch), task->self_exec_id << 32 | changes);
}

static __always_inline void identify_anonymous(struct vm_area_struct *vma, __u64 start,
                                               union source_identity *identity)
{
    // The kernel keeps the vDSO's address after something else has been mapped there.
    bool is_vdso = start == (__u64)BPF_CORE_READ(vma, vm_mm, context.vdso) && BPF_CORE_READ(vma, vm_ops) &&
                   !BPF_CORE_READ(vma, vm_file);
    if (is_vdso && start >> 32) {
        identity->kind = SOURCE_VDSO;
        return;
    }
    struct task_struct *task = bpf_get_current_task_btf();
    identity->kind = is_vdso ? SOURCE_VDSO32 : SOURCE_JIT;
    identity->process.global_pid = task->tgid;
    identity->process.started_ns = task->group_leader->start_time;
    identity->process.exec_count = task->self_exec_id;
}

enum lookup {
    LOOKUP_FOUND,
    LOOKUP_UNMAPPED,
    LOOKUP_NO_ROOM
};

// Puts the mapping that holds the address in lane->last_mapping.
__noinline int look_up_mapping(struct lane *lane, __u64 address)
{
    if (!lane)
        return LOOKUP_UNMAPPED;
    struct mm_struct *mm = (void *)lane->mm;
    struct vm_area_struct *vma = find_vma(lane, mm, address);
    if (!vma)
        return LOOKUP_UNMAPPED;
    __u64 start = BPF_CORE_READ(vma, vm_start), end = BPF_CORE_READ(vma, vm_end);
    if (address < start || address >= end || BPF_CORE_READ(vma, vm_mm) != mm)
        return LOOKUP_UNMAPPED;
    __u64 flags = BPF_CORE_READ(vma, vm_flags);
    if (!(flags & VM_EXEC)) {
        lane->last_mapping = (struct mapping){lane->space, start, end, 0};
        return LOOKUP_FOUND;
    }

    lane->identity = (union source_identity){0};
    __u64 position;
    struct file *file = BPF_CORE_READ(vma, vm_file);
    if (maps_program(file, flags)) {
        identify_file(file, &lane->identity);
        position = BPF_CORE_READ(vma, vm_pgoff) << settings.page_shift;
    } else {
        identify_anonymous(vma, start, &lane->identity);
        position = lane->identity.kind == SOURCE_JIT ? start : 0;
    }
    // A mapping that spans two regions has no one source.
    if ((position ^ (position + (end - start) - 1)) >> POSITION_BITS) {
        position += address - start;
        start = address;
        end = address + 1;
    }
    lane->identity.region = position >> POSITION_BITS;
    __u32 source = register_source(lane, (__u64)vma);
    if (!source)
        return LOOKUP_NO_ROOM;
    lane->last_mapping = (struct mapping){lane->space, start, end, frame_make(source, position)};
    return LOOKUP_FOUND;
}

static __always_inline bool mapping_holds(const struct mapping *mapping, __u64 space, __u64 address)
{
    return mapping->space == space && address >= mapping->start && address < mapping->end;
}

// As look_up_mapping, through the lane's caches.
static __always_inline enum lookup find_mapping(struct lane *lane, __u64 address)
{
    if (mapping_holds(&lane->last_mapping, lane->space, address))
        return LOOKUP_FOUND;
    struct mapping *cached =
        &lane->mappings[((address >> MAPPING_GRANULE_BITS) + lane->space) % MAPPING_CACHE_SLOTS];
    if (mapping_holds(cached, lane->space, address)) {
        lane->last_mapping = *cached;
        return LOOKUP_FOUND;
    }
    enum lookup result = look_up_mapping(lane, address);
    if (result == LOOKUP_FOUND)
        *cached = lane->last_mapping;
    return result;
}

// The frame for an address where the task was running, or 0 if there is no room for its source.
static __always_inline __u64 locate(struct lane *lane, __u64 address)
{
    enum lookup result = find_mapping(lane, address);
    // Another thread may have been changing the tree.
    if (result == LOOKUP_UNMAPPED)
        result = look_up_mapping(lane, address);
    if (result == LOOKUP_FOUND && lane->last_mapping.first_frame)
        return lane->last_mapping.first_frame + (address - lane->last_mapping.start);
    if (result == LOOKUP_NO_ROOM)
        return 0;
    lane->identity = (union source_identity){0};
    lane->identity.kind = SOURCE_UNMAPPED;
    lane->identity.region = address >> POSITION_BITS;
    __u32 source = register_source(lane, 0);
    return source ? frame_make(source, address) : 0;
}
