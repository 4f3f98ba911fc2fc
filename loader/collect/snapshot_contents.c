// Keeps each of a snapshot's frames once, and sums the rows that are equal.
#include "loader/collect/snapshot_contents.h"

#include "loader/sources/file_names.h"

uint32_t snapshot_add_frame(struct snapshot *snapshot, struct snapshot_frame frame)
{
    uint32_t next_id = interner_count(&snapshot->frames);
    uint32_t id = interner_add(&snapshot->frames, &frame, sizeof frame);
    if (id == next_id && frame.source)
        file_names_note(source_hold(frame.source), frame.position);
    return id;
}

size_t snapshot_read_key(const struct snapshot *snapshot, uint32_t id, struct snapshot_key *key)
{
    size_t size = interner_size(&snapshot->keys, id);
    memcpy(key, interner_bytes(&snapshot->keys, id), size);
    return (size - snapshot_key_size(0)) / sizeof key->frames[0];
}

struct value *snapshot_add_key(struct snapshot *snapshot, const struct snapshot_key *key, size_t depth,
                               int64_t largest)
{
    size_t event_count = snapshot->plan->event_count;
    size_t id = interner_add(&snapshot->keys, key, snapshot_key_size(depth)), first = id * event_count;
    if (first == snapshot->values.count)
        array_extend(&snapshot->values, event_count);
    if (snapshot->profile->hist && id == snapshot->largest.count)
        array_push(&snapshot->largest, largest);
    else if (snapshot->profile->hist && largest > snapshot->largest.items[id])
        snapshot->largest.items[id] = largest;
    return snapshot->values.items + first;
}

void snapshot_sum_row(struct snapshot *snapshot, const struct snapshot_row *row)
{
    value_add(&snapshot_add_key(snapshot, &row->key, row->depth, row->largest)[row->event], row->value);
}
