// Lets short rows wait in the lane, and commits them together. Only one sample in a batch then touches the
// table's pages, which have left the TLB by the time that a clock's next sample comes.
#pragma once

#include "bpf/count/count.h"

static __always_inline struct row *batched_row(struct table_header *header, __u64 index)
{
    OPAQUE(index);
    return index < settings.batch_rows ? (struct row *)&header->batch[index * settings.longest_row] : NULL;
}

__noinline int commit_batched_row(struct lane *lane, __u32 table_index, __u64 index)
{
    struct row *row = lane ? batched_row(&lane->headers[table_index % 2], index) : NULL;
    if (!row)
        return 0;
    union row_head head = *head_of(row);
    __u64 outcome = commit_short_row(lane, table_index, row, head.event % MAX_EVENTS);
    count_outcome(lane_counters(lane, table_index % 2, head.event), outcome);
    return 0;
}

// The row counts from now on: user space reads a table's batch as well as its log.
static __always_inline void add_to_batch(struct lane *lane, __u32 table_index)
{
    struct table_header *header = &lane->headers[table_index % 2];
    if (header->batched_rows >= settings.batch_rows) {
#pragma nounroll
        for (__u64 index = 0; index < settings.batch_rows; index++)
            commit_batched_row(lane, table_index, index);
        header->batched_rows = 0;
    }
    struct row *place = batched_row(header, header->batched_rows++);
    if (place)
        copy_row(place, &lane->row, settings.longest_row);
}
