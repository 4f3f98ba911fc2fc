// Tells user space what copied code holds at the addresses that become frames; see maps/copied_code.h.
#pragma once

#include "bpf/kernel/ring.h"
#include "bpf/kernel/user_memory.h"
#include "maps/copied_code.h"
#include "maps/definitions.h"

enum {
    WITNESS_TAGS = 16384
};

// Holds a hash of each witness that was sent lately, so that it is not sent again.
struct witness_tags {
    __u32 tags[WITNESS_TAGS];
};

SHARED_ARRAY(sent_witnesses, sizeof(struct witness_tags));

// Reads the block of code at an aligned address into lane->witnessed.
__noinline int read_witnessed(struct lane *lane, __u64 address)
{
    struct witness_tags *filling = array_item(&sent_witnesses, 0);
    if (!lane || !filling)
        return false;
    struct user_reader reader = user_reader_with_key((__u64)lane, filling);
    reader.memory = lane->memory;
    return read_user(&reader, lane->witnessed, WITNESSED_BYTES, address) == 0;
}

// Describes lane->last_mapping, in case a notice has to announce it as a new copy.
static __always_inline void note_copy_sighting(struct lane *lane, __u64 address)
{
    struct copy_sighting *copy = &lane->notice.copy;
    copy->start = lane->last_mapping.start;
    copy->end = lane->last_mapping.end;
    copy->origin_address = lane->origin_address;
    copy->block = address & ~(__u64)(WITNESSED_BYTES - 1);
    copy->hash = read_witnessed(lane, copy->block) ? witnessed_hash(lane->witnessed) : 0;
}

static __always_inline bool copy_is_refuted(__u32 source)
{
    struct source_table *table = array_item(&sources, 0);
    return table && table->slots[source % SOURCE_SLOTS].is_refuted;
}

// Reports the block that read_witnessed has read from lane->last_mapping. Returns false, and sets
// lane->no_source_reason, if it cannot.
__noinline int send_witness(struct lane *lane, __u64 address)
{
    struct witness_tags *sent = array_item(&sent_witnesses, 0);
    if (!lane || !sent)
        return false;
    __u64 frame = frame_in_mapping(&lane->last_mapping, address);
    struct witness witness = {NOTICE_WITNESS, frame_source(frame), frame & POSITION_MASK,
                              witnessed_hash(lane->witnessed)};
    // After a new epoch, the source's number may stand for another source.
    __u64 key = hash_word(hash_word(witness.hash, frame), lane->epoch);
    __u32 *tag = &sent->tags[key % WITNESS_TAGS];
    if (*tag == key >> 32)
        return true;
    lane->no_source_reason = write_unhurried(&notices, &witness, sizeof witness);
    if (lane->no_source_reason != DROP_NONE)
        return false;
    *tag = key >> 32;
    return true;
}
