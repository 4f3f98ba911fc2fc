// Gives a source its number.
#pragma once

#include "bpf/notice.h"

static __always_inline bool same_identity(const union source_identity *a, const union source_identity *b)
{
    __u64 difference = 0;
#pragma unroll
    for (int i = 0; i < IDENTITY_WORDS; i++)
        difference |= a->words[i] ^ b->words[i];
    return !difference;
}

// The slot stays reserved until the notice is on its way, so no row can name a source that user
// space will not hear of. Two CPUs may register the same source; user space joins them.
__noinline int fill_source_slot(struct lane *lane, __u32 slot, __u32 tag, __u64 vma)
{
    struct source_table *table = array_item(&sources, 0);
    if (!lane || !table)
        return 0;
    slot %= SOURCE_SLOTS;
    table->slots[slot].identity = lane->identity;
    table->slots[slot].unwinding = 0;
    bool sent = send_source_notice(lane, slot, (struct vm_area_struct *)vma);
    __sync_val_compare_and_swap(&table->tags[slot], TAG_RESERVED, sent ? tag : TAG_FREE);
    return sent ? (int)slot : 0;
}

// The number of lane->identity, or 0 if there is no room for it.
__noinline int register_source(struct lane *lane, __u64 vma)
{
    struct source_table *table = array_item(&sources, 0);
    if (!lane || !table)
        return 0;
    __u64 hash = 0;
#pragma unroll
    for (int i = 0; i < IDENTITY_WORDS; i++)
        hash = hash_word(hash, lane->identity.words[i]);
    __u32 tag = (__u32)(hash >> 32) | 1;

#pragma nounroll
    for (__u64 way = 0; way < SOURCE_WAYS; way++) {
        __u64 slot = (hash + way) % SOURCE_SLOTS;
        if (table->tags[slot] == tag && same_identity(&table->slots[slot].identity, &lane->identity))
            return (int)slot;
    }
#pragma nounroll
    for (__u64 way = 0; way < SOURCE_WAYS; way++) {
        __u64 slot = (hash + way) % SOURCE_SLOTS;
        if (__sync_val_compare_and_swap(&table->tags[slot], TAG_FREE, TAG_RESERVED) == TAG_FREE)
            return fill_source_slot(lane, slot, tag, vma);
    }
    return 0;
}

static __always_inline __u32 current_cgroup_source(struct lane *lane)
{
    __u64 id = bpf_get_current_cgroup_id();
    if (lane->cgroup_id != id || !lane->cgroup_source) {
        lane->identity = (union source_identity){0};
        lane->identity.kind = SOURCE_CGROUP;
        lane->identity.cgroup_id = id;
        lane->cgroup_source = register_source(lane, 0);
        lane->cgroup_id = id;
    }
    return lane->cgroup_source;
}
