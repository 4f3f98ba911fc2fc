// Names a script's frames, and notes which native frames run them. Each place in a script's code is named
// once for each snapshot.
#include "loader/collect/row_script.h"

#include "profile/script_frames.h"

static uint32_t name_place(struct snapshot *snapshot, const struct script_code *code, uint64_t position)
{
    struct profile *profile = snapshot->profile;
    SCOPED_MEMORY char *text =
        format_string("%s%s", code->name, position & POSITION_IS_APPROXIMATE ? APPROXIMATE_MARK : "");
    string_id file = profile_add_string(profile, code->file), name = profile_add_string(profile, text);
    uint32_t module = profile_add_module(
        profile, (struct module){.path = file,
                                 .kind = code->is_stub ? MODULE_JIT : module_of_language(code->language)});
    struct function function = {
        .start = code->first_line, .module = module, .name = name, .system_name = name};
    struct line line = {profile_add_function(profile, function), code->is_stub ? 0 : file,
                        script_code_line(code, position & ~POSITION_IS_APPROXIMATE)};
    return snapshot_add_frame(snapshot,
                              named_frame(profile_add_location(profile, module, line.number, &line, 1)));
}

// Holds the place of a frame whose code is not known. That frame is named after its language, which only the
// end of the list tells.
#define UNKNOWN_FRAME UINT32_MAX

static const struct script_code *find_code(struct registry *registry, uint64_t id)
{
    return id == UNKNOWN_CODE ? NULL : registry_use_code(registry, id);
}

static uint32_t frame_in(struct snapshot *snapshot, const struct script_code *code, struct code_link place)
{
    if (!code || code->link_count)
        return UNKNOWN_FRAME;
    uint32_t id = interner_add(&snapshot->script_places, &place, sizeof place);
    if (id == snapshot->script_frames.count)
        array_push(&snapshot->script_frames, name_place(snapshot, code, place.position));
    return snapshot->script_frames.items[id];
}

// Fills `frames`, which has room for LONGEST_CHAIN, and returns how many there are.
static size_t translate(struct snapshot *snapshot, struct registry *registry, struct frame frame,
                        uint32_t *frames)
{
    const struct script_code *code = find_code(registry, frame.second_word);
    if (!code || !code->link_count) {
        frames[0] =
            frame_in(snapshot, code, (struct code_link){frame.second_word, frame.first_word & POSITION_MASK});
        return 1;
    }
    for (size_t index = 0; index < code->link_count; index++)
        frames[index] = frame_in(snapshot, find_code(registry, code->links[index].id), code->links[index]);
    return code->link_count;
}

static uint32_t unknown_frame(struct snapshot *snapshot, enum language language)
{
    struct profile *profile = snapshot->profile;
    SCOPED_MEMORY char *path = format_string("[%s]", languages[language].name);
    uint32_t module = profile_add_module(profile, (struct module){.path = profile_add_string(profile, path),
                                                                  .kind = module_of_language(language)});
    return snapshot_add_frame(snapshot, named_frame(profile_add_location(profile, module, 0, NULL, 0)));
}

static void end_script(struct snapshot *snapshot, struct row_script *script, __u64 word)
{
    script->flags = (uint32_t)(word & POSITION_MASK);
    script->unread = frame_source(word);
    array_each (frame, &script->frames) {
        if (*frame != UNKNOWN_FRAME)
            continue;
        *frame = unknown_frame(snapshot, script->flags & SCRIPT_LANGUAGE_MASK);
        script->unread = script->unread ?: UNREAD_ODD_NAME;
    }
}

// `source` is that of a FRAME_STEPPED.
static void add_stepped(struct snapshot *snapshot, uint32_t frame, uint32_t source, struct snapshot_row *row)
{
    if (frame == UNKNOWN_FRAME) {
        frame = unknown_frame(snapshot, source & SCRIPT_LANGUAGE_MASK);
        row->script.unread_stepped = row->script.unread_stepped ?: source >> STEPPED_UNREAD_SHIFT ?: UNREAD_ODD_NAME;
    }
    snapshot_row_append(row, frame);
}

void row_script_add(struct snapshot *snapshot, struct registry *registry, struct frame frame,
                    struct snapshot_row *row)
{
    struct row_script *script = &row->script;
    if (frame.kind == FRAME_SCRIPT_END) {
        end_script(snapshot, script, frame.first_word);
        return;
    }
    if (frame.kind == FRAME_GAP) {
        script->tail = (struct row_tail){.start = row->depth,
                                         .sp = frame.first_word & POSITION_MASK,
                                         .truncation = frame_source(frame.first_word)};
        return;
    }
    if (frame.kind == FRAME_LOOP) {
        array_push(&script->groups,
                   (struct script_group){(uint32_t)script->frames.count, frame_source(frame.first_word),
                                         frame.first_word & POSITION_MASK});
        return;
    }
    uint32_t frames[LONGEST_CHAIN];
    size_t count = translate(snapshot, registry, frame, frames);
    for (size_t index = 0; index < count; index++) {
        if (frame.kind == FRAME_STEPPED)
            add_stepped(snapshot, frames[index], frame_source(frame.first_word), row);
        else
            array_push(&script->frames, frames[index]);
    }
}

// A parked stack may have lost its end to the kernel's frames. Then only the groups before that are kept.
static void settle_cut(struct row_script *script)
{
    size_t known = 0, kept = 0;
    while (known < script->frames.count && script->frames.items[known] != UNKNOWN_FRAME)
        known++;
    while (kept < script->groups.count && script->groups.items[kept].end <= known)
        kept++;
    script->groups.count = kept;
    script->flags = SCRIPT_IS_CUT;
}

static void set_tail_aside(struct snapshot_row *row)
{
    struct row_tail *tail = &row->script.tail;
    for (size_t index = tail->start; index < row->depth; index++)
        array_push(&tail->frames, row->key.frames[index]);
    row->depth = tail->start;
}

void row_script_join_tail(struct snapshot_row *row, uint64_t sp)
{
    const struct row_tail *tail = &row->script.tail;
    if (!tail->frames.count || ((tail->sp - sp) & POSITION_MASK) > GAP_TOLERANCE)
        return;
    row->truncation = tail->truncation;
    row->depth--;
    array_each (frame, &tail->frames)
        snapshot_row_append(row, *frame);
}

void row_script_finish(const struct native_places *places, struct snapshot_row *row)
{
    struct row_script *script = &row->script;
    if (script->tail.start)
        set_tail_aside(row);
    if (!script->flags && script->frames.count)
        settle_cut(script);
    array_each (group, &script->groups)
        if (group->place == LOOP_AT_FRAME)
            group->position = group->position - 1 < places->words
                                  ? places->index_at_word[places->words - group->position]
                                  : UINT32_MAX;
}

void row_script_free(struct row_script *script)
{
    array_free(&script->frames);
    array_free(&script->groups);
    array_free(&script->tail.frames);
}

void row_script_note_native(struct row_script *script, size_t index, uint64_t sp, uint64_t callers_sp)
{
    array_each (group, &script->groups)
        if (group->place == LOOP_AT_ADDRESS && callers_sp > sp &&
            ((group->position - sp) & POSITION_MASK) < callers_sp - sp)
            *group = (struct script_group){group->end, LOOP_AT_FRAME, index};
}
