// Counts a *plain* sample: one of a known target, whose row has no keys and one frame of native or kernel
// code. That is nearly every sample of a run with the default options.
//
// The steps of bpf/sampler.bpf.c would give the same row. But a sample finds the instruction cache and the
// branch predictor cold, and pays for the length of the code that it passes. Here the row's layout is known
// to the compiler and every other case leaves at once, so the code is half as long, and has no loops.
#pragma once

#include "bpf/code/locate.h"
#include "bpf/count/batch.h"
#include "bpf/count/claim.h"
#include "bpf/filter/filter.h"

struct plain_row {
    __u64 count, weight, head, frame;
    __u64 unused; // A row of the batch has room for a JIT's stamp.
};

enum {
    PLAIN_ROW_WORDS = offsetof(struct plain_row, unused) / sizeof(__u64),
    PLAIN_BATCH_ROWS = BATCH_WORDS * sizeof(__u64) / sizeof(struct plain_row)
};

static __always_inline bool samples_can_be_plain(void)
{
    return settings.batch_rows == PLAIN_BATCH_ROWS &&
           settings.longest_row * sizeof(__u64) == sizeof(struct plain_row) &&
           usual_row_words() == PLAIN_ROW_WORDS && settings.collects.addresses && !settings.layout.has_keys &&
           !settings.waits.are_measured && !settings.measures_cost && !filter.where.count;
}

__noinline int commit_plain_batch(struct lane *lane, __u32 table_index)
{
    return commit_batch_of(lane, table_index, offsetof(struct plain_row, head) / sizeof(__u64),
                           PLAIN_ROW_WORDS, true);
}

static __always_inline void add_plain_row(struct lane *lane, __u32 table_index, __u64 weight, __u64 frame)
{
    struct table_header *header = &lane->headers[table_index % 2];
    OPAQUE(header); // Otherwise the compiler works the address out again for each member.
    struct plain_row *rows = (void *)header->batch;
    const __u64 head = (union row_head){.words = PLAIN_ROW_WORDS}.word;
    header->first_counters.seen++;
    header->first_counters.periods += weight;
    __u8 *hint = &header->batch_hints[frame * HASH_FACTOR >> (64 - BATCH_HINT_BITS)];
    __u64 index = *hint;
    KEEP_AT_MOST(index, PLAIN_BATCH_ROWS - 1);
    if (index < header->batched_rows && rows[index].frame == frame && rows[index].head == head) {
        rows[index].count++;
        rows[index].weight += weight;
        return;
    }
    if (header->batched_rows >= PLAIN_BATCH_ROWS)
        commit_plain_batch(lane, table_index);
    index = *hint = header->batched_rows++;
    KEEP_AT_MOST(index, PLAIN_BATCH_ROWS - 1);
    rows[index] = (struct plain_row){1, weight, head, frame, 0};
}

// For the first event. Returns false if the sample is not plain, and has then counted nothing.
static __always_inline bool count_plain_sample(struct overflow_context *context)
{
    if (!samples_can_be_plain())
        return false;
    struct sample sample = {.task = bpf_get_current_task_btf(), .ip = context->registers.ip};
    __u32 cpu = bpf_get_smp_processor_id();
    struct lane *lane = array_item(&lanes, cpu);
    if (!lane || !is_known_target(sample.task, &lane->known_target) ||
        filter_target(sample.task, true) != DROP_NONE ||
        !(registers_in_user_mode(&context->registers)
              ? settings.events[0].takes_user
              : settings.events[0].takes_kernel && !runs_virtual_cpu(sample.task)) ||
        !try_lane(lane))
        return false;
    __u32 mode = read_mode(lane);
    __u64 frame = mode & MODE_RUNNING && mode / MODE_EPOCH == lane->epoch ? leaf_frame(lane, &sample) : 0;
    bool is_plain = frame && frame >> FRAME_KIND_SHIFT != FRAME_GENERATED;
    if (is_plain)
        add_plain_row(lane, cpu * 2 + (mode & MODE_TABLE), context->period, frame);
    release_lane(lane);
    return is_plain;
}
