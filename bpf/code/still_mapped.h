// Tells whether a cached mapping still holds, although its address space may have changed. Allocators change
// that all the time, but seldom touch its code.
//
// Since Linux 6.4 the kernel writes its count of changes into a mapping before it alters or removes it, so a
// mapping that still has its old count is as it was. Older kernels count nothing. There each sample finds the
// mapping in the tree again, and compares a *fingerprint* of it and its file.
#pragma once

#include "bpf/kernel/vma.h"

static __always_inline bool kernel_counts_changes(void)
{
    return bpf_core_field_exists(((struct vm_area_struct *)0)->vm_lock_seq);
}

// The kernel reuses the addresses of files and inodes, so those alone would not do. Only the main program's
// file is sure to last as long as the address space.
static __always_inline __u64 fingerprint_of(const struct lane *lane, const struct vm_area_struct *copy)
{
    struct file *file = copy->vm_file;
    __u64 hash = hash_word(hash_word(hash_word(0, copy->vm_flags), copy->vm_pgoff), (__u64)file);
    if (!file || (__u64)file == lane->main_file)
        return hash;
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    hash = hash_word(hash_word(hash, (__u64)inode), BPF_CORE_READ(inode, i_ino));
    hash = hash_word(hash_word(hash, INODE_TIME(inode, ctime)), INODE_TIME(inode, mtime));
    return hash_word(hash_word(hash, BPF_CORE_READ(inode, i_size)),
                     BPF_CORE_READ(inode, i_generation) ?: identify_medium(BPF_CORE_READ(inode, i_sb)));
}

// Gives the fingerprint of the mapping in lane->vma.
__noinline __u64 take_fingerprint(struct lane *lane)
{
    return lane && !kernel_counts_changes() ? fingerprint_of(lane, (const void *)lane->vma) : 0;
}

// Call this straight after find_vma. A route is only a guess, so an entry may be left with another mapping's.
static __always_inline void note_route(const struct lane *lane, struct cached_mapping *cached)
{
    if (!kernel_counts_changes())
        cached->route = lane->route.word;
}

// Fills in the rest of what is_still_mapped will need. lane->vma must hold a copy of `vma`.
static __always_inline void note_mapping_state(struct lane *lane, struct cached_mapping *cached, __u64 vma)
{
    if (!kernel_counts_changes()) {
        // Copied and embedded code are told by their neighbours, which a fingerprint does not cover.
        bool is_settled = !cached->is_tentative && !cached->is_copy && lane->identity.kind != SOURCE_EMBEDDED;
        cached->fingerprint = is_settled ? take_fingerprint(lane) : 0;
        return;
    }
    cached->last_locked = ((const struct vm_area_struct *)lane->vma)->vm_lock_seq;
    // If the present change has already marked this mapping, it may alter it further without a new mark.
    cached->vma = (__s32)(lane->changes - cached->last_locked) > 0 && !cached->is_tentative ? vma : 0;
}

static __always_inline bool has_same_bounds(const struct lane *lane, const struct cached_mapping *cached,
                                            const struct vm_area_struct *copy)
{
    return (__u64)copy->vm_mm == lane->mm && copy->vm_start == cached->mapping.start &&
           copy->vm_end == cached->mapping.end;
}

static __always_inline bool is_still_mapped(struct lane *lane, struct cached_mapping *cached, __u64 address)
{
    if (!(kernel_counts_changes() ? cached->vma : cached->fingerprint) || cached->owner != lane->owner ||
        !mapping_spans(&cached->mapping, address))
        return false;
    if (kernel_counts_changes()) {
        const struct vm_area_struct *now = view_vma(lane, (void *)cached->vma);
        return (__u32)now->vm_lock_seq == cached->last_locked && has_same_bounds(lane, cached, now);
    }
    if (!has_same_bounds(lane, cached, copy_vma(lane, (void *)follow_route(lane, cached->route)))) {
        if (!has_same_bounds(lane, cached, copy_vma(lane, find_vma(lane, (void *)lane->mm, address))))
            return false;
        note_route(lane, cached);
    }
    return take_fingerprint(lane) == cached->fingerprint;
}
