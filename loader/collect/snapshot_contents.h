// Defines what a snapshot holds, and adds frames and rows that need no more work. The steps that prepare them
// build on this file, and loader/collect/snapshot.h runs those steps.
#pragma once

#include "loader/sources/registry.h"
#include "loader/triggers/perf_counter.h"
#include "maps/table.h"
#include "profile/label_detail.h"

// A frame whose source number has been replaced by the source itself, since numbers are reused.
struct snapshot_frame {
    struct source *source;
    uint64_t position; // in the source
};

// The kernel's frames and a script's are named as their rows arrive. Such a frame has no source, and its
// position is the id of a location in the snapshot's profile.
static inline struct snapshot_frame named_frame(uint32_t location)
{
    return (struct snapshot_frame){NULL, location};
}

// Rows that agree in all of this are summed. It is stored without the unused end of its array.
struct snapshot_key {
    uint32_t labels;
    uint32_t truncated;
    uint32_t frames[MAX_FRAMES]; // ids, leaf first
};

static inline size_t snapshot_key_size(size_t depth)
{
    return offsetof(struct snapshot_key, frames) + depth * sizeof(uint32_t);
}

// A script's frames, until they are woven in among the native ones. See maps/script.h.
struct row_script {
    ARRAY(uint32_t) frames; // ids, leaf first
    ARRAY(struct script_group {
        uint32_t end; // in `frames`
        enum loop_place place;
        uint64_t position; // with LOOP_AT_FRAME, an index of the row's frames
    })
    groups;
    uint32_t flags; // 0 if no walker ran
    enum unread unread, unread_stepped;
    struct row_tail {
        size_t start; // in the row's frames, until they have been moved here; 0 if there is no tail
        uint64_t sp;
        enum truncation truncation;
        ARRAY(uint32_t) frames;
    } tail;
};

// A row whose numbers have been replaced by what they stand for.
struct snapshot_row {
    unsigned event;
    struct value value;
    int64_t largest;      // with --hist
    uint16_t field_flags; // see maps/fields.h
    enum truncation truncation;
    uint64_t jit_stamp, arrived_ns; // as in struct jit_sighting
    struct row_script script;       // Adding the row frees it.
    size_t depth;
    struct snapshot_key key;
};

// A row that has to wait is stored without the unused end of its array of frames.
static inline size_t snapshot_row_size(const struct snapshot_row *row)
{
    return offsetof(struct snapshot_row, key) + snapshot_key_size(row->depth);
}

// The caller frees the copy, which takes over row->script.
static inline struct snapshot_row *snapshot_row_copy(const struct snapshot_row *row)
{
    return memcpy(allocate(snapshot_row_size(row), 1), row, snapshot_row_size(row));
}

// A row may get more frames than BPF allowed for: inlined ones, or the kernel's before those that were
// parked.
static inline void snapshot_row_append(struct snapshot_row *row, uint32_t frame)
{
    if (row->depth == MAX_FRAMES)
        row->truncation = TRUNCATED_DEPTH;
    else
        row->key.frames[row->depth++] = frame;
}

// The locations of the kernel addresses that have been named already.
struct address_cache {
    struct interner addresses;
    number_list locations;
};

struct snapshot {
    const struct plan *plan;
    uint64_t first_slice_ns; // since the epoch
    uint64_t latest_slice_ns;
    struct label_detail detail;
    uint32_t checked_rows;   // how many there were when the detail was last chosen
    struct profile *profile; // has the accounting, the labels and the named frames so far
    struct counter_totals totals[MAX_EVENTS];
    uint64_t sent[MAX_EVENTS], arrived[MAX_EVENTS]; // the spill ring's records, counted at each end

    struct interner frames, keys;
    ARRAY(struct value) values;            // one for each key and event
    ARRAY(int64_t) largest;                // one for each key, with --hist
    uint64_t sums[MAX_EVENTS];             // of the weights, with fields
    ARRAY(struct snapshot_row *) jit_rows; // see loader/collect/jit_rows.h
    struct interner jit_frames;
    struct address_cache lasting_code, loaded_code; // the kernel's own code; modules and BPF programs
    struct interner script_places;                  // each a code's id and a position in it
    number_list script_frames;                      // the frame for each of those
    bool is_reading_tables;
    string_id label_names[KEY_COUNT];
};

// Returns the frame's id. The snapshot keeps a reference to the frame's source.
uint32_t snapshot_add_frame(struct snapshot *snapshot, struct snapshot_frame frame);

static inline const struct snapshot_frame *snapshot_frame_at(const struct snapshot *snapshot, uint32_t id)
{
    return interner_bytes(&snapshot->frames, id);
}

// Copies the key of a summed row, and returns its depth.
size_t snapshot_read_key(const struct snapshot *snapshot, uint32_t id, struct snapshot_key *key);

// Returns the key's values, one for each event, to add to.
struct value *snapshot_add_key(struct snapshot *snapshot, const struct snapshot_key *key, size_t depth,
                               int64_t largest);

// Adds the row's values to those of its key. This leaves the accounting as it is.
void snapshot_sum_row(struct snapshot *snapshot, const struct snapshot_row *row);
