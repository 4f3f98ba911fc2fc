// Turns a user address into a frame: the number of a source, and a position in it. This is done while the
// sample is taken, because the mapping that explains the address may be gone soon after.
#pragma once

#include "bpf/code/mapping_cache.h"
#include "bpf/code/neighbours.h"
#include "bpf/code/register_source.h"
#include "bpf/kernel/sample.h"

static __always_inline void identify_anonymous(struct task_struct *task, struct vm_area_struct *vma,
                                               __u64 start, union source_identity *identity)
{
    // The kernel keeps the vDSO's address after something else has been mapped there.
    bool is_vdso = start == (__u64)BPF_CORE_READ(vma, vm_mm, context.vdso) && BPF_CORE_READ(vma, vm_ops) &&
                   !BPF_CORE_READ(vma, vm_file);
    if (is_vdso && start >> 32) {
        identity->kind = SOURCE_VDSO;
        return;
    }
    identity->kind = is_vdso ? SOURCE_VDSO32 : SOURCE_JIT;
    identity->origin = (BPF_CORE_READ(vma, vm_flags) & VM_MAYSHARE) != 0;
    identity->process.global_pid = BPF_CORE_READ(task, tgid);
    identity->process.started_ns = BPF_CORE_READ(task, group_leader, start_time);
    identity->process.exec_count = BPF_CORE_READ(task, self_exec_id);
}

enum lookup {
    LOOKUP_FOUND,
    LOOKUP_UNMAPPED,
    LOOKUP_NO_ROOM
};

// Ends a look-up that found copied code. A page that is absent gives no evidence, for or against.
static __always_inline int witness_copy(struct lane *lane, __u64 address)
{
    address &= ~(__u64)(WITNESSED_BYTES - 1);
    return !read_witnessed(lane, address) || send_witness(lane, address) ? LOOKUP_FOUND : LOOKUP_NO_ROOM;
}

// Notes that lane->last_mapping starts at this position of lane->identity. A source covers only as much as a
// frame's position can express, which is one region. Of a mapping that spans two regions, only this one
// address is cached.
__noinline int place_mapping(struct lane *lane, __u64 address, __u64 position)
{
    if (!lane)
        return 0;
    struct mapping *mapping = &lane->last_mapping;
    if ((position ^ (position + (mapping->end - mapping->start) - 1)) >> POSITION_BITS) {
        position += address - mapping->start;
        mapping->start = address;
        mapping->end = address + 1;
    }
    lane->identity.region = position >> POSITION_BITS;
    mapping->first_frame =
        frame_make(lane->identity.kind == SOURCE_JIT ? FRAME_GENERATED : FRAME_NATIVE, 0, position);
    return 0;
}

static __always_inline __u32 register_code(struct lane *lane, __u64 address, __u64 position, __u64 vma)
{
    place_mapping(lane, address, position);
    __u32 source = register_source(lane, vma);
    lane->last_mapping.first_frame |= frame_make(FRAME_NATIVE, source, 0);
    return source;
}

// The next three each register the source of lane->last_mapping, and return its number, or 0.

static __always_inline __u32 register_copy(struct lane *lane, __u64 address)
{
    note_copy_sighting(lane, address);
    lane->last_mapping.space ^= SPACE_OF_COPY;
    __u32 source =
        register_code(lane, address, COPY_ORIGIN_POSITION + lane->last_mapping.start - lane->origin_address,
                      lane->original_vma);
    struct source_table *table = settings.collects.scripts ? array_item(&sources, 0) : NULL;
    if (table && table->slots[source % SOURCE_SLOTS].runtime)
        lane->last_mapping.first_frame = frame_with_kind(lane->last_mapping.first_frame, FRAME_RUNTIME);
    return source;
}

// A file's slot remembers the page at which its code is plainly mapped, so its neighbours are read only once.
static __always_inline __u32 register_file(struct lane *lane, __u64 address, __u64 vma, struct inode *inode)
{
    const struct vm_area_struct *copy = (const void *)lane->vma;
    identify_file(inode, &lane->identity);
    __u32 source = register_code(lane, address, copy->vm_pgoff << settings.page_shift, vma);
    struct source_table *table = array_item(&sources, 0);
    if (!source || !table || lane->identity.region)
        return source;
    struct source_slot *slot = &table->slots[source % SOURCE_SLOTS];
    if (settings.collects.scripts && slot->runtime &&
        slot->loop_offset - (copy->vm_pgoff << settings.page_shift) < copy->vm_end - copy->vm_start)
        lane->last_mapping.first_frame = frame_with_kind(lane->last_mapping.first_frame, FRAME_RUNTIME);
    if (slot->plain_page == (__u32)copy->vm_pgoff + 1)
        return source;
    if (may_hold_copy(inode) && find_original(lane, copy->vm_start, copy->vm_end, (__u64)inode))
        return register_copy(lane, address);
    if (is_loaded_from_start(lane, copy->vm_start, copy->vm_pgoff, (__u64)inode) ||
        is_main_program(lane, copy->vm_start, copy->vm_end)) {
        // A copy is made elsewhere, and looks like a plain mapping until it is moved to its place.
        if (!slot->plain_page &&
            (!may_hold_copy(inode) || is_main_program(lane, copy->vm_start, copy->vm_end) ||
             has_later_segment(lane, copy->vm_end, copy->vm_pgoff, (__u64)inode)))
            slot->plain_page = copy->vm_pgoff + 1;
        return source;
    }
    lane->identity.kind = SOURCE_EMBEDDED;
    lane->identity.origin = copy->vm_pgoff;
    return register_code(lane, address, lane->last_mapping.first_frame & POSITION_MASK, vma);
}

// Once a mapping is known to be a JIT's, its neighbours are not read again.
static __always_inline __u32 register_anonymous(struct lane *lane, __u64 address, __u64 vma)
{
    const struct cached_mapping *cached = chosen_entry(lane);
    __u64 start = lane->last_mapping.start;
    identify_anonymous(sampled_task(lane), (void *)vma, start, &lane->identity);
    if (lane->identity.kind != SOURCE_JIT)
        return register_code(lane, address, 0, vma);
    bool is_settled = was_generated(lane, cached, vma) && !cached->is_tentative;
    if (!is_settled && find_original(lane, start, lane->last_mapping.end, 0)) {
        __u32 source = register_copy(lane, address);
        if (!source || !copy_is_refuted(source))
            return source;
        lane->last_mapping = (struct mapping){lane->space, start, lane->notice.copy.end, 0};
        lane->identity = (union source_identity){0};
        identify_anonymous(sampled_task(lane), (void *)vma, start, &lane->identity);
    }
    return register_code(lane, address, start, vma);
}

__noinline int look_in_cache(struct lane *lane, __u64 address)
{
    if (!lane)
        return LOOKUP_UNMAPPED;
    choose_cached(lane, address);
    struct cached_mapping *cached = chosen_entry(lane);
    __u64 space = cached->is_copy ? lane->space ^ SPACE_OF_COPY : lane->space;
    if (!mapping_holds(&cached->mapping, space, address) && !is_still_mapped(lane, cached, address))
        return LOOKUP_UNMAPPED;
    cached->mapping.space = space;
    lane->last_mapping = cached->mapping;
    return cached->is_copy ? witness_copy(lane, address) : LOOKUP_FOUND;
}

// This must follow look_in_cache, which chooses the entry to fill.
__noinline int look_in_tree(struct lane *lane, __u64 address)
{
    if (!lane)
        return LOOKUP_UNMAPPED;
    struct vm_area_struct *vma = find_vma(lane, (void *)lane->mm, address);
    if (!vma)
        return LOOKUP_UNMAPPED;
    note_route(lane, chosen_entry(lane));
    const struct vm_area_struct *copy = copy_vma(lane, vma);
    __u64 start = copy->vm_start, end = copy->vm_end;
    if (address < start || address >= end || (__u64)copy->vm_mm != lane->mm)
        return LOOKUP_UNMAPPED;
    lane->last_mapping = (struct mapping){lane->space, start, end, 0};
    if (copy->vm_flags & VM_EXEC) {
        lane->identity = (union source_identity){0};
        struct file *file = copy->vm_file;
        struct inode *inode = file ? BPF_CORE_READ(file, f_inode) : NULL;
        if (!(maps_program(inode, copy->vm_flags) ? register_file(lane, address, (__u64)vma, inode)
                                                  : register_anonymous(lane, address, (__u64)vma))) {
            lane->last_mapping.end = 0;
            return LOOKUP_NO_ROOM;
        }
    }
    remember(lane, address, vma);
    return last_mapping_is_copy(lane) ? witness_copy(lane, address) : LOOKUP_FOUND;
}

// Puts the mapping that holds the address in lane->last_mapping, and registers its source if it is code.
static __always_inline enum lookup look_up_mapping(struct lane *lane, __u64 address)
{
    enum lookup result = look_in_cache(lane, address);
    return result == LOOKUP_UNMAPPED ? look_in_tree(lane, address) : result;
}

// Does what look_up_mapping does, but spares the call if the mapping is the last one again.
static __always_inline enum lookup find_mapping(struct lane *lane, __u64 address)
{
    return mapping_holds(&lane->last_mapping, lane->space, address) ? LOOKUP_FOUND
                                                                    : look_up_mapping(lane, address);
}

// Returns the frame for an address where the task was running, or 0 if there is no room for its source.
static __always_inline __u64 locate(struct lane *lane, __u64 address)
{
    enum lookup result = find_mapping(lane, address);
    // Another thread may have been changing the tree of mappings, so a second try is worthwhile.
    if (result == LOOKUP_UNMAPPED)
        result = look_in_tree(lane, address);
    if (result == LOOKUP_FOUND && lane->last_mapping.first_frame)
        return frame_in_mapping(&lane->last_mapping, address);
    if (result == LOOKUP_NO_ROOM)
        return 0;
    lane->identity = (union source_identity){0};
    lane->identity.kind = SOURCE_UNMAPPED;
    lane->identity.region = address >> POSITION_BITS;
    __u32 source = register_source(lane, 0);
    return source ? frame_make(FRAME_NATIVE, source, address) : 0;
}

// Returns the frame of the place where the sample was taken, or 0 as locate does.
static __always_inline __u64 leaf_frame(struct lane *lane, const struct sample *sample)
{
    if (frame_in_kernel(sample->ip))
        return sample->ip;
    enter_address_space(lane, sample->task);
    __u64 frame = locate(lane, sample->ip);
    // Only its position tells whether copied code belongs to the file.
    return settings.collects.addresses || last_mapping_is_copy(lane) ? frame : frame & ~POSITION_MASK;
}
