// Translates the script's part of a row (see maps/script.h). Its frames are named at once, since BPF has sent
// their names.
#pragma once

#include "loader/collect/snapshot_contents.h"
#include "maps/decode.h"

// Adds one of that part's frames to row->script, or a FRAME_STEPPED to the row itself.
void row_script_add(struct snapshot *snapshot, struct registry *registry, struct frame frame,
                    struct snapshot_row *row);

// For each word of a row's native user frames, the index that its frame has once it is translated.
struct native_places {
    size_t words;
    uint16_t index_at_word[MAX_ROW_WORDS];
};

// Call this once the whole row is translated. It turns the loops' places into indexes of the row's frames.
void row_script_finish(const struct native_places *places, struct snapshot_row *row);

void row_script_free(struct row_script *script);

// For a stack that user space finishes: says that the native frame with this index lies between two
// addresses.
void row_script_note_native(struct row_script *script, size_t index, uint64_t sp, uint64_t callers_sp);

// For such a stack, once it ends in code that a walker steps through. If the row has a tail that starts at
// that frame, whose stack pointer is `sp`, the tail takes its place.
void row_script_join_tail(struct snapshot_row *row, uint64_t sp);
