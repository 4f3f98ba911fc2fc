// Translates a row's values, then its keys, and then its frames from the leaf to the root.
#include "loader/collect/translate.h"

#include <sys/param.h>

#include "base/clock.h"
#include "loader/collect/field_labels.h"
#include "loader/collect/kernel_frames.h"
#include "loader/collect/row_script.h"
#include "loader/kernel/system_calls.h"
#include "maps/jit_stamp.h"
#include "profile/kernel_addresses.h"

// Gives the label the text or number that the key's bytes stand for. Returns false if they stand for none.
static bool fill_label(struct snapshot *snapshot, struct registry *registry, const struct decoded_row *row,
                       enum key key, struct label *label)
{
    const struct settings *settings = &snapshot->plan->settings;
    if (key_has_form(key, FORM_TEXT | FORM_OPTIONAL_TEXT)) {
        struct key_text text = row_key_text(row, key);
        if (!*text.characters && key_has_form(key, FORM_OPTIONAL_TEXT))
            return false;
        // A label with empty text would pass for a number.
        label->text = profile_add_string(snapshot->profile, *text.characters ? text.characters : "[unnamed]");
        return true;
    }
    uint64_t number = row_key_number(row, key);
    // Where waits are measured, an address of 0 means that no futex is waited for.
    bool is_of_waits = settings->waits.are_measured && row->head.event == settings->waits.event;
    if (!number && key_has_form(key, FORM_SYSTEM_CALL | (is_of_waits ? FORM_ADDRESS : 0)))
        return false;
    if (key_has_form(key, FORM_SYSTEM_CALL)) {
        SCOPED_MEMORY char *name = system_call_name(number);
        label->text = profile_add_string(snapshot->profile, name);
    } else if (key_has_form(key, FORM_SOURCE)) {
        label->text = profile_add_string(snapshot->profile, registry_use(registry, number)->path ?: "");
    } else if (key_has_form(key, FORM_CHOICE)) {
        const char *choice = key_choice(key, number);
        if (!choice)
            return false;
        label->text = profile_add_string(snapshot->profile, choice);
    } else if (key_has_form(key, FORM_TIME)) {
        label->number = snapshot->first_slice_ns + number * settings->slice_ns;
        snapshot->latest_slice_ns = MAX(snapshot->latest_slice_ns, label->number);
        label->number = timeline_slice_at(snapshot->detail.timeline, label->number);
    } else {
        label->number = key == KEY_PAGE ? number >> settings->page_shift << settings->page_shift : number;
    }
    return true;
}

static uint32_t add_labels(struct snapshot *snapshot, struct registry *registry,
                           const struct decoded_row *decoded, struct snapshot_row *row)
{
    struct label labels[KEY_COUNT + MOST_FIELD_LABELS];
    size_t count = 0;
    for (enum key key = 0; key < KEY_COUNT; key++) {
        struct label label = {.name = snapshot->label_names[key]};
        if (label.name && !(snapshot->detail.dropped & KEY_BIT(key)) &&
            fill_label(snapshot, registry, decoded, key, &label))
            labels[count++] = label;
    }
    for (size_t i = 0; i < count && !snapshot->plan->options->streams; i++)
        labels[i] = label_without_kernel_address(snapshot->profile, labels[i]);
    count += field_labels_of_row(snapshot, decoded, row, labels + count);
    return profile_add_labels(snapshot->profile, labels, count);
}

// Translates the frame and appends it to the row. The compiler demands a case here for each kind of frame.
static void add_frame(const struct translator *translator, struct frame frame, struct snapshot_row *row)
{
    struct snapshot *snapshot = translator->snapshot;
    struct snapshot_frame translated = {0};
    switch (frame.kind) {
    case FRAME_KERNEL:
        translated = named_frame(kernel_frames_locate(snapshot, translator->kernel_names, frame.first_word));
        break;
    case FRAME_STAMPED:
        row->jit_stamp = frame.second_word;
        __attribute__((fallthrough));
    case FRAME_GENERATED:
    case FRAME_RUNTIME:
    case FRAME_NATIVE:
        translated.source = registry_use(translator->registry, frame_source(frame.first_word));
        translated.position = source_position(translated.source, frame.first_word & POSITION_MASK);
        break;
    case FRAME_STEPPED:
    case FRAME_GAP:
    case FRAME_SCRIPT:
    case FRAME_LOOP:
    case FRAME_SCRIPT_END:
        row_script_add(snapshot, translator->registry, frame, row);
        return;
    }
    snapshot_row_append(row, snapshot_add_frame(snapshot, translated));
}

// A precise event's stack begins with two frames of its own; see loader/collect/precise_leaf.h.
static void add_precise_leaf(const struct translator *translator, struct frame_reader *frames,
                             struct snapshot_row *row)
{
    struct frame_reader rest = *frames;
    struct frame leaf, marker;
    if (!frame_read(&rest, &leaf) || !frame_read(&rest, &marker) || marker.first_word != FRAME_LATER)
        return;
    add_frame(translator, leaf, row);
    add_frame(translator, marker, row);
    *frames = rest;
}

// Whether the frame belongs to the list that a walker appends after the native frames.
static bool is_listed(struct frame frame)
{
    return frame.kind == FRAME_SCRIPT || frame.kind == FRAME_LOOP || frame.kind == FRAME_SCRIPT_END;
}

static void add_frames(const struct translator *translator, struct frame_reader frames,
                       struct snapshot_row *row)
{
    struct native_places places;
    places.words = 0;
    for (struct frame frame; frame_read(&frames, &frame);) {
        for (unsigned word = 0; !is_listed(frame) && word < frame_width(frame.kind); word++)
            places.index_at_word[places.words++] = (uint16_t)row->depth;
        add_frame(translator, frame, row);
    }
    row_script_finish(&places, row);
}

void translate_row(const struct translator *translator, const struct decoded_row *decoded,
                   struct snapshot_row *row)
{
    struct snapshot *snapshot = translator->snapshot;
    const struct settings *settings = &snapshot->plan->settings;
    row->event = decoded->head.event;
    for (enum value_kind kind = 0; kind < VALUE_KINDS; kind++)
        value_put(&row->value, kind, decoded->values[kind]);
    row->truncation = decoded->head.truncation;
    row->jit_stamp = JIT_STAMP_UNKNOWN;
    row->arrived_ns = clock_ns(CLOCK_MONOTONIC);
    row->depth = 0;
    row->script = (struct row_script){0};
    row->key.labels = add_labels(snapshot, translator->registry, decoded, row);
    struct frame_reader frames = decoded->frames;
    if (settings->collects.stacks) {
        add_precise_leaf(translator, &frames, row);
        bool is_wait = settings->waits.are_measured && row_key_number(decoded, KEY_STATE) != STATE_RUNNING;
        if (!kernel_frames_translate(snapshot, translator->kernel_names, &frames, is_wait, row))
            return;
    }
    add_frames(translator, frames, row);
}
