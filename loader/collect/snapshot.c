// Makes and frees a snapshot, and enters each translated row and each of BPF's counters in its accounting.
#include "loader/collect/snapshot.h"

#include "loader/collect/field_labels.h"
#include "loader/collect/jit_rows.h"
#include "loader/collect/snapshot_detail.h"
#include "loader/collect/weave.h"
#include "profile/kernel_addresses.h"

struct snapshot *snapshot_new(const struct plan *plan, uint64_t first_slice_ns)
{
    struct snapshot *snapshot = allocate(1, sizeof *snapshot);
    *snapshot = (struct snapshot){.plan = plan, .first_slice_ns = first_slice_ns, .profile = profile_new()};
    snapshot->latest_slice_ns = first_slice_ns;
    snapshot->detail = (struct label_detail){.optional = plan->options->optional_keys,
                                             .timeline = {first_slice_ns, plan->settings.slice_ns}};
    for (const struct event_plan *event = plan->events; event < plan->events + plan->event_count; event++) {
        SCOPED_MEMORY char *name =
            event_name_without_kernel_address(event->event->name, (size_t)(event - plan->events));
        struct profile_event *added = profile_add_event(
            snapshot->profile, plan->options->streams ? event->event->name : name, event->unit);
        added->frequency = event->asked_frequency;
        added->period = event->period;
        added->levels = event->levels;
    }
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (plan->options->keys & KEY_BIT(key) & ~CODE_KEYS)
            snapshot->label_names[key] = profile_add_string(snapshot->profile, key_name(key));
    field_labels_describe(snapshot);
    return snapshot;
}

static void empty_cache(struct address_cache *cache)
{
    interner_free(&cache->addresses);
    array_free(&cache->locations);
}

void snapshot_free(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    for (uint32_t id = 0; id < interner_count(&snapshot->frames); id++)
        source_release(snapshot_frame_at(snapshot, id)->source);
    array_each (row, &snapshot->jit_rows)
        free(*row);
    array_free(&snapshot->jit_rows);
    interner_free(&snapshot->jit_frames);
    profile_free(snapshot->profile);
    interner_free(&snapshot->frames);
    interner_free(&snapshot->keys);
    interner_free(&snapshot->script_places);
    array_free(&snapshot->script_frames);
    array_free(&snapshot->values);
    array_free(&snapshot->largest);
    empty_cache(&snapshot->lasting_code);
    free(snapshot);
}

void snapshot_begin_tables(struct snapshot *snapshot)
{
    snapshot->is_reading_tables = true;
}

void snapshot_end_tables(struct snapshot *snapshot)
{
    snapshot->is_reading_tables = false;
    empty_cache(&snapshot->loaded_code);
}

const char *snapshot_truncation_name(enum truncation reason)
{
    static const char *const names[TRUNCATION_COUNT] = {
#define X(id, name) [TRUNCATED_##id] = (name),
        TRUNCATION_REASONS(X)
#undef X
    };
    return names[reason];
}

void snapshot_add_row(struct snapshot *snapshot, struct snapshot_row *row)
{
    if (snapshot->plan->settings.collects.scripts)
        weave_script(snapshot, row);
    row->key.truncated = row->truncation != TRUNCATED_NOT;
    snapshot->profile->events.items[row->event].counted += row->value.count;
    if (row->key.truncated)
        profile_add_tally(snapshot->profile, row->event, TALLY_TRUNCATED,
                          snapshot_truncation_name(row->truncation), row->value.count);
    field_labels_account(snapshot, row);
    if (!jit_rows_add(snapshot, row))
        snapshot_sum_row(snapshot, row);
    snapshot_limit_detail(snapshot);
}

void snapshot_add_counters(struct snapshot *snapshot, unsigned event, const struct event_counters *counters)
{
    snapshot->profile->events.items[event].seen += counters->seen;
    snapshot->sent[event] += counters->sent;
#define X(id, name, kind)                                                                                    \
    profile_add_tally(snapshot->profile, event, TALLY_##kind, name, counters->dropped[DROP_##id]);
    DROP_REASONS(X)
#undef X
}
