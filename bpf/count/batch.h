// Lets short rows wait in the lane, and commits them together. Only one sample in a batch then touches the
// table's pages, which have left the TLB by the time that a clock's next sample comes. Equal rows are
// summed as they wait, so a hot loop seldom fills a batch at all.
#pragma once

#include "bpf/count/count.h"

static __always_inline struct row *row_of_batch(struct table_header *header, __u64 index)
{
    return (struct row *)&header->batch[index * settings.longest_row];
}

static __always_inline struct row *batched_row(struct table_header *header, __u64 index)
{
    OPAQUE(index);
    return index < settings.batch_rows ? row_of_batch(header, index) : NULL;
}

// Only a frame in a JIT's code makes a row longer than this. Words past a row's end are left from earlier
// rows, and can only keep equal rows apart until they are committed.
static __always_inline __u64 usual_row_words(void)
{
    return settings.layout.first_frame_index + settings.collects.code;
}

__noinline int commit_batched_row(struct lane *lane, __u32 table_index, __u64 index)
{
    struct row *row = lane ? batched_row(&lane->headers[table_index % 2], index) : NULL;
    if (!row)
        return 0;
    union row_head head = *head_of(row);
    __u64 outcome = commit_short_row(lane, table_index, row, head.event % MAX_EVENTS);
    count_outcome(lane_counters(lane, table_index % 2, head.event), outcome, row->words[VALUE_COUNT]);
    return 0;
}

// The first loop only loads each row's slot of the index, and the row that it points to. Those loads miss the
// cache side by side, while the second loop would wait for one after the other. They are returned because
// unused loads are removed. With `is_plain`, the layout is constant, and adding a row is short enough to
// inline.
static __always_inline int commit_batch_of(struct lane *lane, __u32 table_index, __u64 head, __u64 words,
                                           const bool is_plain)
{
    void *table = array_item(&tables, table_index);
    if (!lane || !table)
        return 0;
    struct table_header *header = &lane->headers[table_index % 2];
    const __u64 *log = table + table_log_offset(settings.index_slots);
    __u64 loaded = 0;
#pragma nounroll
    for (__u64 index = 0; index < settings.batch_rows; index++)
        loaded |= log[*first_slot(table, hash_short_row(row_of_batch(header, index), head, words)) &
                      (settings.log_words - 1)];
#pragma nounroll
    for (__u64 index = 0; index < settings.batch_rows; index++) {
        struct row *row = row_of_batch(header, index);
        if (!is_plain || (__u16)row->words[head] != words || !add_to_table(header, table, row, head, words))
            commit_batched_row(lane, table_index, index);
    }
    header->batched_rows = 0;
    return (int)loaded;
}

__noinline int commit_batch(struct lane *lane, __u32 table_index)
{
    return commit_batch_of(lane, table_index, head_index(), usual_row_words(), false);
}

// The row counts from now on: user space reads a table's batch as well as its log.
static __always_inline void add_to_batch(struct lane *lane, __u32 table_index)
{
    struct table_header *header = &lane->headers[table_index % 2];
    __u8 *hint = &header->batch_hints[hash_short_row(&lane->row, head_index(), usual_row_words()) >>
                                      (32 - BATCH_HINT_BITS)];
    struct row *place = batched_row(header, *hint);
    if (place && *hint < header->batched_rows &&
        are_same_rows(place, &lane->row, head_index(), settings.longest_row) && add_values(place, &lane->row))
        return;
    if (header->batched_rows >= settings.batch_rows)
        commit_batch(lane, table_index);
    *hint = header->batched_rows++;
    place = batched_row(header, *hint);
    if (place)
        copy_row(place, &lane->row, settings.longest_row);
}
