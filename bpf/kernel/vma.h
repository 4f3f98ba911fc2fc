// Finds the mapping (the kernel's VMA) that holds an address, and identifies its file. bpf_find_vma would
// cost ten times as much, and works only once per sample. So this walks the kernel's maple tree of mappings
// itself. It takes no lock, so callers must check what it finds.
#pragma once

#include "bpf/kernel/types.h"
#include "maps/cast.h"
#include "maps/lane.h"

enum {
    MAPLE_LEAF = 1,
    MAPLE_ARANGE = 3,
    MOST_MAPLE_BOUNDS = 15
};

// An entry is the address of a node, with the node's type in its low bits.
static __always_inline __u64 *maple_node_of(__u64 entry)
{
    return (__u64 *)(entry & ~0xffULL);
}

static __always_inline __u64 maple_type(__u64 entry)
{
    return entry >> 3 & 0xf;
}

// A node holds a pointer to its parent, then this many upper bounds, then a child for each bound and one for
// the rest.
static __always_inline __u64 maple_bounds(__u64 entry)
{
    return maple_type(entry) == MAPLE_ARANGE ? 9 : MOST_MAPLE_BOUNDS;
}

// Returns the number of the first bound that reaches the address. In a node with fewer bounds, the first
// child passes for one that does. Branches here would multiply the verifier's paths, and slow every start.
static __always_inline __u64 maple_child(const __u64 *node, __u64 address)
{
    const int page_bits = 12; // Every bound is the last byte of a page.
    __u64 child = 0, all_are_below = 1;
#pragma unroll
    for (int i = 0; i < MOST_MAPLE_BOUNDS; i++) {
        __u64 difference = (node[1 + i] >> page_bits) - (address >> page_bits);
        OPAQUE(difference);
        all_are_below &= difference >> 63;
        child += all_are_below;
    }
    return child;
}

// Reads the node that `entry` points to, and leaves its child for the address in lane->maple_node[0]. Returns
// that child's number.
static __always_inline int maple_step(struct lane *lane, __u64 entry, __u64 address)
{
    __u64 *node = lane->maple_node;
    bpf_probe_read_kernel(node, sizeof lane->maple_node, maple_node_of(entry));
    __u64 child = maple_child(node, address), bounds = maple_bounds(entry);
    node[0] = node[1 + bounds + child];
    return (int)child;
}

// This function, like many others, is global so that the verifier checks it once and not once for each path
// to it.
__noinline int maple_descend(struct lane *lane, __u64 entry, __u64 address)
{
    return lane ? maple_step(lane, entry, address) : 0;
}

// A caller that has no room for another frame in its chain of calls passes maple_step.
static __always_inline struct vm_area_struct *find_vma_by(int (*descend)(struct lane *, __u64, __u64),
                                                          struct lane *lane, struct mm_struct *mm,
                                                          __u64 address)
{
    __u64 entry = (__u64)BPF_CORE_READ(mm, mm_mt.ma_root);
    for (int height = 0; entry && height < MAPLE_MAX_HEIGHT; height++) {
        bool is_leaf = maple_type(entry) == MAPLE_LEAF;
        lane->route.children[height] = descend(lane, entry, address);
        entry = *(volatile __u64 *)lane->maple_node;
        if (is_leaf)
            return (struct vm_area_struct *)entry;
    }
    return NULL;
}

static __always_inline struct vm_area_struct *find_vma(struct lane *lane, struct mm_struct *mm, __u64 address)
{
    return find_vma_by(maple_descend, lane, mm, address);
}

// Takes the children that an earlier find_vma took, from lane->tree_root, which needs only one word of each
// node. The tree keeps no stale children, so this ends at a mapping that is in it now, or at none.
__noinline __u64 follow_route(struct lane *lane, __u64 route)
{
    if (!lane)
        return 0;
    __u64 entry = lane->tree_root;
#pragma nounroll
    for (int height = 0; entry && height < MAPLE_MAX_HEIGHT; height++, route >>= 8) {
        bool is_leaf = maple_type(entry) == MAPLE_LEAF;
        bpf_probe_read_kernel(&entry, sizeof entry,
                              maple_node_of(entry) + 1 + maple_bounds(entry) + (__u8)route);
        if (is_leaf)
            return entry;
    }
    return 0;
}

// Copies a mapping into the lane. One read of the whole costs less than one for each member.
static __always_inline const struct vm_area_struct *copy_vma(struct lane *lane,
                                                             const struct vm_area_struct *vma)
{
    __u32 size = bpf_core_type_size(struct vm_area_struct);
    bpf_probe_read_kernel(lane->vma, size < VMA_BYTES ? size : VMA_BYTES, vma);
    return (const void *)lane->vma;
}

// Gives a mapping whose members can be read. Where the kernel lets them be read in place, that spares a
// sample the three cold functions that a copy goes through.
static __always_inline const struct vm_area_struct *view_vma(struct lane *lane,
                                                             const struct vm_area_struct *vma)
{
    __u64 type = ((__u64(*)(void))HELPER_VMA_TYPE)();
    return type ? ((void *(*)(const void *, __u64))HELPER_CAST)(vma, type) : copy_vma(lane, vma);
}

static __always_inline __u64 time_ns(__u64 seconds, __u64 nanoseconds)
{
    // Since 6.13 the top bit of the change time's nanoseconds says that someone has looked at it.
    return seconds * 1000000000 + (nanoseconds & 0x7fffffff);
}

#define INODE_TIME(inode, name)                                                                              \
    (bpf_core_field_exists((inode)->i_##name##_sec)                                                          \
         ? time_ns(BPF_CORE_READ(inode, i_##name##_sec), BPF_CORE_READ(inode, i_##name##_nsec))              \
     : bpf_core_field_exists((inode)->__i_##name)                                                            \
         ? time_ns(BPF_CORE_READ(inode, __i_##name.tv_sec), BPF_CORE_READ(inode, __i_##name.tv_nsec))        \
         : time_ns(BPF_CORE_READ(inode, i_##name.tv_sec), BPF_CORE_READ(inode, i_##name.tv_nsec)))

// Two disk images, mounted in turn on one loop or FUSE device, can hold files that agree in everything else,
// because squashfs has no generation numbers. This tells them apart.
static __always_inline __u32 identify_medium(struct super_block *system)
{
    return hash_word(hash_word(0, BPF_CORE_READ(system, s_bdev, bd_disk, diskseq)),
                     BPF_CORE_READ(system, s_bdi, id));
}

static __always_inline void identify_file(struct inode *inode, union source_identity *identity)
{
    identity->kind = SOURCE_FILE;
    struct super_block *system = BPF_CORE_READ(inode, i_sb);
    identity->file.device = BPF_CORE_READ(system, s_dev);
    identity->file.generation = BPF_CORE_READ(inode, i_generation) ^ identify_medium(system);
    identity->file.inode = BPF_CORE_READ(inode, i_ino);
    identity->file.size = BPF_CORE_READ(inode, i_size);
    identity->file.modified_ns = INODE_TIME(inode, mtime);
    identity->file.changed_ns = INODE_TIME(inode, ctime);
}

// Tells code from a file apart from generated code. Loaders map programs privately, from regular files.
// Shared code is a JIT's second view of its memory, and /dev/zero and huge pages are anonymous memory that
// has a file only in name.
static __always_inline bool maps_program(struct inode *inode, __u64 flags)
{
    if (!inode || flags & VM_MAYSHARE)
        return false;
    return (BPF_CORE_READ(inode, i_mode) & S_IFMT) == S_IFREG &&
           (BPF_CORE_READ(inode, i_nlink) || BPF_CORE_READ(inode, i_sb, s_magic) != HUGETLBFS_MAGIC);
}
