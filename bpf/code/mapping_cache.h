// A lane's caches of the mappings that it has looked up: the last one, a few recent ones in the lane's first
// page, and many more by address. An entry is used only while it is sure to hold.
#pragma once

#include "bpf/code/still_mapped.h"

enum {
    MAPPING_GRANULE_BITS = 14
};

// This is flipped in the `space` of a mapping of copied code, so that find_mapping never takes it for the
// last one. Each address in it must be witnessed.
#define SPACE_OF_COPY (1ULL << 63)

// Call this before looking up the task's addresses. It sets lane->space to a number that changes whenever the
// task's mappings do, so a cached mapping that carries the same number is still true. On a kernel that does
// not count such changes, every sample gets a new number.
static __always_inline void enter_address_space(struct lane *lane, struct task_struct *task)
{
    struct mm_struct *mm = task->mm;
    lane->mm = (__u64)mm;
    // The kernel reuses the address of an mm_struct, but never for one process between two execs. The
    // verifier allows no arithmetic on a pointer, so it is read back as a number.
    __u64 owner = hash_word(hash_word(task->group_leader->start_time, 0), *(volatile __u64 *)&lane->mm);
    lane->owner = hash_word(owner, task->self_exec_id << 32 | lane->epoch);
    if (bpf_core_field_exists(((struct mm_struct___seqcount *)mm)->mm_lock_seq.sequence)) {
        lane->changes = ((struct mm_struct___seqcount *)mm)->mm_lock_seq.sequence;
    } else if (bpf_core_field_exists(((struct mm_struct___counted *)mm)->mm_lock_seq)) {
        lane->changes = ((struct mm_struct___counted *)mm)->mm_lock_seq;
    } else {
        lane->tree_root = (__u64)mm->mm_mt.ma_root;
        lane->main_file = (__u64)mm->exe_file;
        lane->space++;
        return;
    }
    lane->space = lane->owner + lane->changes;
}

static __always_inline struct cached_mapping *cache_slot(struct lane *lane, __u64 address)
{
    return &lane->mappings[((address >> MAPPING_GRANULE_BITS) + lane->owner) % MAPPING_CACHE_SLOTS];
}

// The entry that choose_cached has chosen. Reading its index anew makes the verifier forget which it was, and
// so follow the code after the choice only once.
static __always_inline struct cached_mapping *chosen_entry(struct lane *lane)
{
    return &lane->recent_mappings[*(volatile __u32 *)&lane->recent_index % RECENT_MAPPINGS];
}

// Chooses the recent entry that was made for this address, whether or not it still holds. If there is none,
// the address's slot of the larger cache takes the place of the oldest. A slot serves only a small part of a
// large file, while a recent entry serves all of it.
static __always_inline void choose_cached(struct lane *lane, __u64 address)
{
#pragma nounroll
    for (__u32 i = 0; i < RECENT_MAPPINGS; i++) {
        const struct cached_mapping *recent = &lane->recent_mappings[i];
        if (mapping_spans(&recent->mapping, address) && recent->owner == lane->owner) {
            lane->recent_index = i;
            return;
        }
    }
    lane->recent_index = lane->next_recent++;
    *chosen_entry(lane) = *cache_slot(lane, address);
}

static __always_inline bool last_mapping_is_copy(const struct lane *lane)
{
    return lane->last_mapping.space != lane->space;
}

// Says whether lane->last_mapping, which is `vma`, was taken for a JIT's when it was last cached.
static __always_inline bool was_generated(const struct lane *lane, const struct cached_mapping *cached,
                                          __u64 vma)
{
    return cached->vma_seen == (__u32)vma && cached->mapping.start == lane->last_mapping.start &&
           cached->mapping.end == lane->last_mapping.end &&
           frame_kind(cached->mapping.first_frame) == FRAME_GENERATED;
}

// Caches lane->last_mapping. lane->vma must hold a copy of `vma`.
static __always_inline void remember(struct lane *lane, __u64 address, struct vm_area_struct *vma)
{
    struct cached_mapping *cached = chosen_entry(lane);
    // A copy passes for a JIT's code while its neighbours are being changed, so that finding is made twice.
    cached->is_tentative = frame_kind(lane->last_mapping.first_frame) == FRAME_GENERATED &&
                           !was_generated(lane, cached, (__u64)vma);
    cached->mapping = lane->last_mapping;
    cached->is_copy = last_mapping_is_copy(lane);
    cached->vma_seen = (__u32)(__u64)vma;
    cached->owner = lane->owner;
    note_mapping_state(lane, cached, (__u64)vma);
    *cache_slot(lane, address) = *cached;
}

static __always_inline bool mapping_holds(const struct mapping *mapping, __u64 space, __u64 address)
{
    return mapping->space == space && mapping_spans(mapping, address);
}
