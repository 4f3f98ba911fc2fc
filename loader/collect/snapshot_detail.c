// Makes a snapshot's threads and time coarser when they multiply its rows. The rows are looked at each time
// that their number has doubled, so the work grows no faster than they do.
#include "loader/collect/snapshot_detail.h"

#include <sys/param.h>

#include "base/clock.h"

enum {
    // Rows share their code and their names in a file, so it may hold several times as many at twice the
    // size.
    ROW_GROWTH = 3,
    FREE_ROWS = 20000
};

struct counting {
    const struct snapshot *snapshot;
    uint32_t *stacks; // by row: a number for all of its key but the labels
};

static uint32_t *number_stacks(const struct snapshot *snapshot)
{
    uint32_t *numbers = allocate(interner_count(&snapshot->keys), sizeof *numbers);
    SCOPED(interner_free) struct interner stacks = {0};
    for (uint32_t id = 0; id < interner_count(&snapshot->keys); id++) {
        struct snapshot_key key;
        size_t depth = snapshot_read_key(snapshot, id, &key);
        key.labels = 0;
        numbers[id] = interner_add(&stacks, &key, snapshot_key_size(depth));
    }
    return numbers;
}

static uint64_t count_rows(const struct label_detail *detail, void *context)
{
    const struct counting *counting = context;
    const struct snapshot *snapshot = counting->snapshot;
    SCOPED_PROFILE struct profile *sets = profile_new();
    SCOPED_MEMORY uint32_t *edited = relabel_sets(sets, snapshot->profile, label_detail_apply, detail);
    SCOPED(interner_free) struct interner rows = {0};
    for (uint32_t id = 0; id < interner_count(&snapshot->keys); id++) {
        const struct snapshot_key *key = interner_bytes(&snapshot->keys, id);
        uint32_t row[] = {counting->stacks[id], edited[key->labels]};
        interner_add(&rows, row, sizeof row);
    }
    return interner_count(&rows);
}

// The old sets keep their ids, since waiting rows hold them.
static uint32_t *add_edited_sets(struct snapshot *snapshot)
{
    SCOPED_PROFILE struct profile *sets = profile_new();
    uint32_t set_count = interner_count(&snapshot->profile->label_sets);
    uint32_t *edited = relabel_sets(sets, snapshot->profile, label_detail_apply, &snapshot->detail);
    for (uint32_t set = 0; set < set_count; set++)
        edited[set] =
            interner_add(&snapshot->profile->label_sets, interner_bytes(&sets->label_sets, edited[set]),
                         interner_size(&sets->label_sets, edited[set]));
    return edited;
}

void snapshot_apply_detail(struct snapshot *snapshot)
{
    if (!snapshot->detail.optional)
        return;
    SCOPED_MEMORY uint32_t *edited = add_edited_sets(snapshot);
    struct snapshot old = *snapshot;
    snapshot->keys = (struct interner){0};
    memset(&snapshot->values, 0, sizeof snapshot->values);
    memset(&snapshot->largest, 0, sizeof snapshot->largest);
    size_t event_count = snapshot->plan->event_count;
    for (uint32_t id = 0; id < interner_count(&old.keys); id++) {
        struct snapshot_key key;
        size_t depth = snapshot_read_key(&old, id, &key);
        key.labels = edited[key.labels];
        struct value *sums =
            snapshot_add_key(snapshot, &key, depth, old.largest.count ? old.largest.items[id] : 0);
        for (size_t event = 0; event < event_count; event++)
            value_add(&sums[event], old.values.items[id * event_count + event]);
    }
    interner_free(&old.keys);
    array_free(&old.values);
    array_free(&old.largest);
}

static void lower_detail(struct snapshot *snapshot)
{
    SCOPED_MEMORY uint32_t *stacks = number_stacks(snapshot);
    uint64_t span_ns =
        snapshot->latest_slice_ns + snapshot->plan->settings.slice_ns - snapshot->first_slice_ns;
    label_detail_fit(&snapshot->detail, span_ns, ROW_GROWTH, FREE_ROWS, count_rows,
                     &(struct counting){snapshot, stacks});
}

void snapshot_limit_detail(struct snapshot *snapshot)
{
    struct label_detail before = snapshot->detail;
    if (before.dropped == before.optional ||
        interner_count(&snapshot->keys) / 2 < MAX(snapshot->checked_rows, FREE_ROWS))
        return;
    lower_detail(snapshot);
    if (snapshot->detail.dropped != before.dropped ||
        snapshot->detail.timeline.slice_ns != before.timeline.slice_ns)
        snapshot_apply_detail(snapshot);
    snapshot->checked_rows = interner_count(&snapshot->keys);
}
