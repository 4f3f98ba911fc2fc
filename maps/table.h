// Defines the table in which BPF sums equal rows. Each lane has two: BPF fills one while user space reads the
// other, so neither needs a lock or a system call. An item of the tables map holds an index of
// settings.index_slots 32-bit slots, a log of settings.log_words words, and room for one more row, which lets
// the verifier accept a row anywhere in the log.
#pragma once

#include "maps/reasons.h"
#include "maps/row.h"

struct event_counters {
    __u64 seen;
    __u64 periods; // of all that were seen
    __u64 dropped[DROP_REASON_COUNT];
    __u64 sent; // to the spill ring
};

enum {
    BATCH_WORDS = 128,
    BATCH_HINT_BITS = 5
};

// A table's header is kept in the lane, so that most samples touch only one page.
struct table_header {
    __u32 used_words;
    __u16 asked_for_drain;
    __u16 batched_rows;
    __u8 batch_hints[1 << BATCH_HINT_BITS]; // by hash, the row of the batch that may equal a new one
    struct event_counters first_counters;   // of the first event, which is usually the only one
    // Rows that are not in the log yet, settings.longest_row words apart; see bpf/count/batch.h.
    __u64 batch[BATCH_WORDS];
} __attribute__((aligned(64)));

// A slot of the index is 0 if it is free. Otherwise its low SLOT_PLACE_BITS hold the row's place in the log
// plus one, and the rest hold part of the row's hash.
enum {
    SLOT_PLACE_BITS = 20,
    INDEX_PROBES = 4
};

static inline __u64 table_log_offset(__u32 index_slots)
{
    return (__u64)index_slots * sizeof(__u32);
}
