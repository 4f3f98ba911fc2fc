// Adds the lane's row to a table, or spills it to user space when the table is full.
#pragma once

#include "bpf/notice.h"

static __always_inline __u32 head_index(void)
{
    return row_head_index(settings.fields);
}

// Loops stop at a bound that is constant for the run, which keeps the verifier's work small.
// NOLINTBEGIN(bugprone-macro-parentheses): i is a name being declared
#define FOR_EACH_KEY_WORD(i, words)                                                                          \
    for (__u64 i = head_index(), longest = settings.longest_row; i < longest && i < (words); i++)
// NOLINTEND(bugprone-macro-parentheses)

__noinline int hash_key(const struct row *row, __u64 words)
{
    if (!row)
        return 0;
    __u64 hash = 0;
    FOR_EACH_KEY_WORD (i, words)
        hash = hash_word(hash, row->words[i]);
    return (int)hash;
}

// The head holds the length, so rows of different lengths differ in their first word.
__noinline int same_key(const struct row *a, const struct row *b, __u64 words)
{
    if (!a || !b)
        return false;
    FOR_EACH_KEY_WORD (i, words)
        if (a->words[i] != b->words[i])
            return false;
    return true;
}

static __always_inline struct row *logged_row(struct table *table, __u64 place)
{
    OPAQUE(place);
    if (place >= settings.log_words)
        return NULL;
    return (void *)table + table_log_offset(settings.index_slots) + place * sizeof(__u64);
}

// The slot that has this hash's tag, or a free one, or one to take over. Taking one over is safe:
// its row stays in the log, and user space adds up rows with the same key.
static __always_inline __u32 *index_slot(struct table *table, __u32 hash)
{
    __u32 *index = (__u32 *)(table + 1), *slot = NULL;
#pragma unroll
    for (int probe = 0; probe < INDEX_PROBES; probe++) {
        slot = index + ((hash + probe) & (settings.index_slots - 1));
        if (!*slot || (*slot ^ hash) >> SLOT_PLACE_BITS == 0)
            break;
    }
    return slot;
}

static __always_inline bool add_to_table(struct table *table, const struct row *row, __u64 words)
{
    const __u32 place_mask = (1 << SLOT_PLACE_BITS) - 1;
    __u32 hash = hash_key(row, words);
    __u32 *slot = index_slot(table, hash);
    struct row *logged = logged_row(table, (__u64)(*slot & place_mask) - 1);
    if (logged && same_key(logged, row, words)) {
        logged->words[ROW_COUNT]++;
        logged->words[ROW_WEIGHT] += row->words[ROW_WEIGHT];
        if (settings.fields & FIELD_LATENCY)
            logged->words[ROW_LATENCY] += row->words[ROW_LATENCY];
        return true;
    }

    __u64 place = table->used_words;
    logged = logged_row(table, place);
    if (!logged || place + words > settings.log_words)
        return false;
    bpf_probe_read_kernel(logged, words * sizeof(__u64), row);
    table->used_words = place + words;
    *slot = (hash & ~place_mask) | (place + 1);
    if (place > settings.log_words / 4 && !table->asked_for_drain) {
        table->asked_for_drain = true;
        ask_for_drain();
    }
    return true;
}

// User space empties the ring on a timer, so it is woken only when the ring is filling up.
static __always_inline __u64 spill_wakeup(void)
{
    bool filling = bpf_ringbuf_query(&spill, BPF_RB_AVAIL_DATA) > settings.spill_bytes / 8;
    return filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

static __always_inline enum drop_reason count_row(struct table *table, struct event_counters *counters,
                                                  struct row *row, __u64 words)
{
    OPAQUE(words);
    if (words > MAX_ROW_WORDS)
        return DROP_FULL;
    if (!settings.streams && add_to_table(table, row, words))
        return DROP_NONE;
    if (bpf_ringbuf_output(&spill, row, words * sizeof(__u64), spill_wakeup()))
        return DROP_FULL;
    counters->sent++;
    return DROP_NONE;
}
