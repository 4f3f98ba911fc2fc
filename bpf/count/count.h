// Commits a finished row: adds it to one of the lane's tables, or sends it through the spill ring when the
// table is full. This looks at nothing but the row, so it need not run in the task or at the time that the
// row describes.
#pragma once

#include "bpf/code/notice.h"
#include "bpf/count/same_rows.h"

static __always_inline void copy_row(struct row *to, const struct row *from, __u64 words)
{
    if (rows_are_long()) {
        bpf_probe_read_kernel(to, words * sizeof(__u64), from);
        return;
    }
    for (__u64 i = 0; i < words; i++)
        ((volatile __u64 *)to->words)[i] = from->words[i];
}

static __always_inline struct row *logged_row(void *table, __u64 place)
{
    OPAQUE(place);
    if (place >= settings.log_words)
        return NULL;
    return table + table_log_offset(settings.index_slots) + place * sizeof(__u64);
}

static __always_inline __u32 *first_slot(void *table, __u32 hash)
{
    return (__u32 *)table + (hash & (settings.index_slots - 1));
}

// The slot that has this hash's tag, or a free one, or one to take over. Taking one over is safe:
// its row stays in the log, and user space adds up rows with the same key.
static __always_inline __u32 *index_slot(void *table, __u32 hash)
{
    __u32 *slot = NULL;
#pragma unroll
    for (int probe = 0; probe < INDEX_PROBES; probe++) {
        slot = first_slot(table, hash + probe);
        if (!*slot || (*slot ^ hash) >> SLOT_PLACE_BITS == 0)
            break;
    }
    return slot;
}

// A field can be as large as its process likes, so a row whose sum would overflow is logged again.
static __always_inline bool add_values(struct row *sum, const struct row *row)
{
    __u64 weight = sum->words[VALUE_WEIGHT] + row->words[VALUE_WEIGHT];
    if (settings.fields.summed && (__s64)weight < 0)
        return false;
    sum->words[VALUE_COUNT] += row->words[VALUE_COUNT];
    sum->words[VALUE_WEIGHT] = weight;
    __u32 count = settings.layout.value_count;
#pragma unroll
    for (__u32 i = FIRST_OPTIONAL_VALUE; i < VALUE_KINDS; i++)
        if (i < count)
            sum->words[i] += row->words[i];
    if (settings.fields.distributed && (__s64)row->words[count] > (__s64)sum->words[count])
        sum->words[count] = row->words[count];
    return true;
}

static __always_inline bool add_to_table(struct table_header *header, void *table, const struct row *row,
                                         __u64 head, __u64 words)
{
    const __u32 place_mask = (1 << SLOT_PLACE_BITS) - 1;
    __u32 hash = hash_row(row, head, words);
    __u32 *slot = index_slot(table, hash);
    struct row *logged = logged_row(table, (__u64)(*slot & place_mask) - 1);
    if (logged && are_same_rows(logged, row, head, words) && add_values(logged, row))
        return true;

    __u64 place = header->used_words;
    logged = logged_row(table, place);
    if (!logged || place + words > settings.log_words)
        return false;
    copy_row(logged, row, words);
    header->used_words = place + words;
    *slot = (hash & ~place_mask) | (place + 1);
    if (place > settings.log_words / 4 && !header->asked_for_drain)
        header->asked_for_drain = ask_for_drain();
    return true;
}

// User space empties the ring on a timer, so it is woken only when the ring is filling up.
static __always_inline __u64 spill_wakeup(void)
{
    bool filling = bpf_ringbuf_query(&spill, BPF_RB_AVAIL_DATA) > settings.spill_bytes / 8;
    return filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

static __always_inline union row_head *head_of(struct row *row)
{
    return (union row_head *)&row->words[head_index()];
}

// `table_index` is twice the lane's index, plus the side that is being filled. `event` and `words` repeat
// the row's head, because the verifier knows nothing of what it reads from there. The values are not part of
// the head or the keys, so the caller may have changed the weight since the row was built.
static __always_inline enum drop_reason commit_row(struct lane *lane, __u32 table_index, struct row *row,
                                                   __u64 event, __u64 words)
{
    struct table_header *header = &lane->headers[table_index % 2];
    void *table = array_item(&tables, table_index);
    if (!table || words > MAX_ROW_WORDS)
        return DROP_FULL;
    KEEP_AT_MOST(words, MAX_ROW_WORDS);
    if (!settings.streams && add_to_table(header, table, row, head_index(), words))
        return DROP_NONE;
    head_of(row)->side = table_index % 2;
    enum drop_reason reason = write_to_ring(&spill, row, words * sizeof(__u64), spill_wakeup());
    if (reason == DROP_NONE)
        lane_counters(lane, table_index % 2, event)->sent += row->words[VALUE_COUNT];
    return reason;
}

// For a short row whose length is only in its head. The verifier must know that length, so each that is
// possible has a call of its own.
static __always_inline enum drop_reason commit_short_row(struct lane *lane, __u32 table_index,
                                                         struct row *row, __u64 event)
{
    __u64 length = head_of(row)->words, words = settings.layout.first_frame_index;
#pragma nounroll
    while (words < settings.longest_row && words != length)
        words++;
    return commit_row(lane, table_index, row, event, words);
}

// The outcome of a sample is an enum drop_reason, or this.
enum {
    SENT_WITH_STACK = DROP_NONE + 1
};

static __always_inline void count_outcome(struct event_counters *counters, __u64 outcome, __u64 samples)
{
    OPAQUE(outcome);
    if (outcome < DROP_REASON_COUNT)
        counters->dropped[outcome] += samples;
    else if (outcome == SENT_WITH_STACK)
        counters->sent += samples;
}
