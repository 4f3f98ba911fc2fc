// Pairs each group of a script's frames with the native frame of its loop, and inserts it there.
//
// Most interpreters tell each group's loop outright. Where loops and groups are two separate lists, they are
// paired from the root, because only the innermost loop can be just beginning or ending.
#include "loader/collect/weave.h"

#include <sys/param.h>

#include "base/parse.h"
#include "loader/collect/row_script.h"

#define NO_PLACE UINT32_MAX

struct weaving {
    struct row_script *script;
    uint32_t start;    // of the first group
    number_list ends;  // of the groups that have frames
    number_list loops; // indexes of the row's frames, or NO_PLACE
};

static bool is_loop(const struct snapshot *snapshot, uint32_t id)
{
    const struct snapshot_frame *frame = snapshot_frame_at(snapshot, id);
    return frame->source && !frame->source->jit && frame->source->runtime_info &&
           runtime_info_is_in_loop(frame->source->runtime_info, frame->position);
}

static bool is_shared_code(const struct snapshot *snapshot, uint32_t id)
{
    const struct source *source = snapshot_frame_at(snapshot, id)->source;
    return source && source->identity.kind == SOURCE_JIT && source->identity.origin;
}

static bool has_loop(const struct snapshot *snapshot, const struct snapshot_row *row)
{
    for (size_t index = 0; index < row->depth; index++)
        if (is_loop(snapshot, row->key.frames[index]))
            return true;
    return false;
}

// Returns the frame that does the work of the loop at `loop`. Its runtime may take a few calls to reach its
// JIT.
static uint32_t find_worker(const struct snapshot *snapshot, const struct snapshot_row *row, uint32_t loop)
{
    const struct source *runtime = snapshot_frame_at(snapshot, row->key.frames[loop])->source;
    struct segment callee = runtime->runtime_info->loop_callee;
    uint32_t worker = loop;
    for (uint32_t index = loop; callee.size && index-- && !is_loop(snapshot, row->key.frames[index]);) {
        const struct snapshot_frame *frame = snapshot_frame_at(snapshot, row->key.frames[index]);
        if (frame->source != runtime && !(frame->source && frame->source->jit))
            break;
        if (frame->source->jit || frame->position - callee.offset < callee.size)
            worker = index;
    }
    return worker;
}

static void list_groups_and_loops(struct weaving *weaving, const struct snapshot *snapshot,
                                  const struct snapshot_row *row)
{
    uint32_t last_end = 0;
    array_each (group, &weaving->script->groups) {
        if (group->end > last_end)
            array_push(&weaving->ends, last_end = group->end);
        bool is_placed = group->place == LOOP_AT_FRAME && group->position < row->depth;
        if (group->place != LOOP_NOT_TOLD)
            array_push(&weaving->loops, is_placed ? (uint32_t)group->position : NO_PLACE);
    }
    for (uint32_t index = 0; (weaving->script->flags & SCRIPT_LOOPS_BY_NAME) && index < row->depth; index++)
        if (is_loop(snapshot, row->key.frames[index]))
            array_push(&weaving->loops, find_worker(snapshot, row, index));
        else if ((weaving->script->flags & SCRIPT_LOOPS_IN_SHARED_CODE) &&
                 is_shared_code(snapshot, row->key.frames[index]))
            array_push(&weaving->loops, index);
}

static void drop_first(number_list *list)
{
    memmove(list->items, list->items + 1, --list->count * sizeof *list->items);
}

// Returns 1 if the innermost group's loop is still to be called, and -1 if the innermost loop's group has
// ended. This is for lists that do not reach the root, and so cannot be counted.
static int guess_spare_groups(const struct weaving *weaving, const struct snapshot *snapshot,
                              const struct snapshot_row *row)
{
    uint32_t worker = weaving->loops.count ? weaving->loops.items[0] : NO_PLACE;
    if (worker == NO_PLACE || snapshot_frame_at(snapshot, row->key.frames[worker])->source->jit)
        return 0;
    if (!worker || !snapshot_frame_at(snapshot, row->key.frames[worker - 1])->source)
        return weaving->script->flags & SCRIPT_IS_IN_C ? -1 : 0;
    return (weaving->script->flags & SCRIPT_HAS_NOT_BEGUN) && !is_loop(snapshot, row->key.frames[worker]);
}

static void drop_unpaired(struct weaving *weaving, ptrdiff_t spare_groups)
{
    if (spare_groups == 1 && weaving->ends.count &&
        (weaving->ends.items[0] == 1 || (weaving->script->flags & SCRIPT_OUTLASTS_LOOP))) {
        weaving->start = weaving->ends.items[0];
        drop_first(&weaving->ends);
    } else if (spare_groups == -1 && weaving->loops.count) {
        drop_first(&weaving->loops);
    }
}

// Leaves one loop for each group. Returns false if the pairs are in doubt.
static bool pair_from_root(struct weaving *weaving)
{
    // A greenlet begins with the record of a loop that does not exist.
    if (weaving->loops.count > weaving->ends.count &&
        weaving->loops.items[weaving->loops.count - 1] == NO_PLACE)
        weaving->loops.count--;
    size_t loops = weaving->loops.count, groups = weaving->ends.count;
    SCOPED_ARRAY number_list all = weaving->loops;
    weaving->loops = (number_list){0};
    // More loops than that mean another interpreter on the same stack. Spare groups are generators that an
    // exception is being thrown through, or belong to a part of the loop that has no symbol.
    if (!loops || loops > groups + 1)
        return !groups;
    for (size_t group = 0; group < groups; group++)
        array_push(&weaving->loops, all.items[group + loops > groups ? group + loops - groups : 0]);
    return groups <= loops + !(weaving->script->flags & SCRIPT_LOOPS_BY_NAME);
}

// Whether a loop within the innermost group's has called something. One that is just beginning or ending has
// not.
static bool has_inner_loop(const struct weaving *weaving, const struct snapshot *snapshot,
                           const struct snapshot_row *row)
{
    size_t end = weaving->loops.count ? MIN(weaving->loops.items[0], row->depth) : row->depth;
    for (size_t index = 1; index < end; index++)
        if (is_loop(snapshot, row->key.frames[index]) &&
            snapshot_frame_at(snapshot, row->key.frames[index - 1])->source)
            return true;
    return false;
}

static void append(struct snapshot_row *row, const uint32_t *frames, size_t count)
{
    size_t taken = MIN(count, MAX_FRAMES - row->depth);
    memcpy(row->key.frames + row->depth, frames, taken * sizeof *frames);
    row->depth += taken;
    if (taken < count)
        row->truncation = TRUNCATED_DEPTH;
}

// Groups whose loops lie beyond the end of a truncated stack come last. Returns false if others have no
// place.
static bool insert_groups(const struct weaving *weaving, struct snapshot_row *row)
{
    uint32_t native[MAX_FRAMES];
    size_t depth = row->depth, next = 0, start = weaving->start;
    memcpy(native, row->key.frames, depth * sizeof *native);
    bool is_truncated = row->truncation != TRUNCATED_NOT, are_placed = true, is_any_placed = false;
    row->depth = 0;
    for (size_t group = 0; group < weaving->ends.count; start = weaving->ends.items[group++]) {
        size_t loop = group < weaving->loops.count ? weaving->loops.items[group] : NO_PLACE;
        loop = loop == NO_PLACE && is_truncated ? depth : loop;
        if (loop < next || loop > depth) {
            are_placed = false;
            continue;
        }
        append(row, native + next, loop - next);
        append(row, weaving->script->frames.items + start, weaving->ends.items[group] - start);
        next = loop;
        is_any_placed = true;
    }
    if (is_any_placed && (weaving->script->flags & SCRIPT_IS_CUT))
        row->truncation = TRUNCATED_DEPTH;
    else
        append(row, native + next, depth - next);
    return are_placed;
}

static enum unread weave(const struct snapshot *snapshot, struct snapshot_row *row)
{
    struct row_script *script = &row->script;
    if (!script->flags || script->unread == UNREAD_NO_THREAD)
        return has_loop(snapshot, row) ? script->unread ?: UNREAD_NOT_READY : UNREAD_NOT;
    struct weaving weaving = {.script = script};
    list_groups_and_loops(&weaving, snapshot, row);
    bool reaches_root = !(script->flags & (SCRIPT_IS_CUT | SCRIPT_IS_BROKEN)) &&
                        !(row->truncation && (script->flags & SCRIPT_LOOPS_BY_NAME));
    if (script->flags & SCRIPT_PUSHES_EARLY)
        drop_unpaired(&weaving, reaches_root ? (ptrdiff_t)(weaving.ends.count - weaving.loops.count)
                                             : guess_spare_groups(&weaving, snapshot, row));
    bool is_sure = !reaches_root || pair_from_root(&weaving);
    if (script->flags & SCRIPT_MAY_BE_OUTER)
        is_sure &= !has_inner_loop(&weaving, snapshot, row);
    is_sure &= insert_groups(&weaving, row);
    array_free(&weaving.ends);
    array_free(&weaving.loops);
    return script->unread ?: is_sure ? UNREAD_NOT : UNREAD_UNPLACED;
}

void weave_script(struct snapshot *snapshot, struct snapshot_row *row)
{
    static const char *const names[UNREAD_COUNT] = {
#define X(id, name) [UNREAD_##id] = (name),
        UNREAD_REASONS(X)
#undef X
    };
    enum unread unread = weave(snapshot, row) ?: row->script.unread_stepped;
    if (unread)
        profile_add_tally(snapshot->profile, row->event, TALLY_UNREAD, names[unread], row->value.count);
    row_script_free(&row->script);
}
