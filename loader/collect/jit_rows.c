// Keeps the rows that wait for a JIT's map, and sums each once all its frames in generated code have a
// verdict.
#include "loader/collect/jit_rows.h"

#include <sched.h>

#include "base/clock.h"
#include "base/slow_call.h"

// After this long a row is summed even without its verdicts, so that rows cannot pile up behind a map that
// does not answer.
#define LONGEST_WAIT_NS (10 * NS_PER_SECOND)

static bool is_generated(const struct snapshot_frame *frame)
{
    return frame->source && frame->source->jit;
}

bool jit_rows_add(struct snapshot *snapshot, const struct snapshot_row *row)
{
    if (!snapshot->plan->settings.collects.addresses)
        return false;
    bool must_wait = false;
    for (size_t i = 0; i < row->depth; i++) {
        const struct snapshot_frame *frame = snapshot_frame_at(snapshot, row->key.frames[i]);
        if (!is_generated(frame))
            continue;
        interner_add(&frame->source->jit_addresses, &frame->position, sizeof frame->position);
        must_wait = true;
    }
    if (must_wait)
        array_push(&snapshot->jit_rows, snapshot_row_copy(row));
    return must_wait;
}

bool jit_source_lock(struct source *source)
{
    while (source->opening == OPENING_SUCCEEDED) {
        if (jit_process_try_lock(source->jit))
            return true;
        if (!slow_call_await(source))
            break;
        // No look is under way, so it is the collector that has the lock, and only for a moment.
        sched_yield();
    }
    return false;
}

// Fills in the frame's verdict. Returns false if the map has not been read far enough, or cannot be locked.
static bool judge(struct jit_frame *frame, const struct snapshot_row *row, bool may_wait)
{
    struct source *source = frame->code.source;
    if (may_wait ? !jit_source_lock(source)
                 : source->opening != OPENING_SUCCEEDED || !jit_process_try_lock(source->jit))
        return false;
    struct jit_sighting sighting = {frame->code.position, row->jit_stamp, row->arrived_ns};
    bool is_judged = jit_process_judge(source->jit, sighting, &frame->verdict);
    jit_process_unlock(source->jit);
    return is_judged;
}

static bool settle_row(struct snapshot *snapshot, const struct snapshot_row *waiting, bool is_final,
                       bool is_due)
{
    struct snapshot_row row;
    memcpy(&row, waiting, snapshot_row_size(waiting));
    for (size_t i = 0; i < row.depth; i++) {
        struct jit_frame frame = {.code = *snapshot_frame_at(snapshot, row.key.frames[i])};
        if (!is_generated(&frame.code))
            continue;
        if (!judge(&frame, &row, is_final) && !is_due)
            return false;
        row.key.frames[i] = JIT_FRAME_MARK | interner_add(&snapshot->jit_frames, &frame, sizeof frame);
    }
    snapshot_sum_row(snapshot, &row);
    return true;
}

static void settle_rows(struct snapshot *snapshot, bool is_final)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    size_t kept = 0;
    array_each (row, &snapshot->jit_rows) {
        if (settle_row(snapshot, *row, is_final, is_final || now_ns - (*row)->arrived_ns > LONGEST_WAIT_NS))
            free(*row);
        else
            snapshot->jit_rows.items[kept++] = *row;
    }
    snapshot->jit_rows.count = kept;
}

void jit_rows_settle(struct snapshot *snapshot)
{
    settle_rows(snapshot, false);
}

static void look_again(void *source)
{
    jit_process_look(((struct source *)source)->jit, &(struct interner){0});
}

static void release_source(void *source)
{
    source_release(source);
}

static void for_each_jit(const struct snapshot *snapshot, void (*visit)(struct source *source))
{
    SCOPED(interner_free) struct interner met = {0};
    for (uint32_t id = 0; id < interner_count(&snapshot->frames); id++) {
        const struct snapshot_frame *frame = snapshot_frame_at(snapshot, id);
        uint32_t next_id = interner_count(&met);
        uintptr_t key = (uintptr_t)frame->source;
        if (is_generated(frame) && interner_add(&met, &key, sizeof key) == next_id)
            visit(frame->source);
    }
}

static void catch_up(struct source *source)
{
    if (!slow_call_await(source) || source->opening != OPENING_SUCCEEDED)
        return;
    struct slow_call call = {source_file_path(source), source, look_again, source_hold(source)};
    if (slow_call_run(call, release_source))
        source_release(source);
}

void jit_rows_finish(struct snapshot *snapshot)
{
    for_each_jit(snapshot, catch_up);
    settle_rows(snapshot, true);
}

static void end_naming(struct source *source)
{
    if (!jit_source_lock(source))
        return;
    jit_process_end_naming(source->jit);
    jit_process_unlock(source->jit);
}

void jit_rows_end_naming(const struct snapshot *snapshot)
{
    for_each_jit(snapshot, end_naming);
}
