// Turns a row's fields into labels. A field is a label under its own name. See struct profile_field in
// profile/profile.h.
#include "loader/collect/field_labels.h"

#include "profile/kernel_addresses.h"
#include "profile/limits.h"

#define CUT_MARK "..."

static const struct field_request *request_of(const struct snapshot *snapshot)
{
    return &snapshot->plan->options->fields;
}

static string_id name_of(struct snapshot *snapshot, unsigned field)
{
    return profile_add_string(snapshot->profile, request_of(snapshot)->fields[field].name.whole);
}

void field_labels_describe(struct snapshot *snapshot)
{
    struct profile *profile = snapshot->profile;
    const struct field_request *request = request_of(snapshot);
    const struct field_settings *settings = &request->settings;
    for (unsigned field = 0; field < settings->count; field++)
        if (settings->are_keys >> field & 1)
            array_push(&profile->fields,
                       (struct profile_field){name_of(snapshot, field), settings->strings[field] != 0});
    if (settings->distributed)
        profile->hist = name_of(snapshot, settings->distributed - 1);
    for (size_t index = 0; settings->summed && index < profile->events.count; index++) {
        struct profile_event *event = &profile->events.items[index];
        if (!event_is_probe(snapshot->plan->events[index].event))
            continue;
        event->summed = name_of(snapshot, settings->summed - 1);
        event->unit = request->fields[settings->summed - 1].is_duration
                          ? profile_add_string(profile, "nanoseconds")
                          : event->summed;
    }
}

static string_id add_string(struct profile *profile, const char *text)
{
    if (strnlen(text, LONGEST_STRING + 1) <= LONGEST_STRING)
        return profile_add_string(profile, text);
    // The cut does not split a character.
    int length = LONGEST_STRING;
    while (length > LONGEST_STRING - 3 && (text[length] & 0xc0) == 0x80)
        length--;
    SCOPED_MEMORY char *cut = format_string("%.*s" CUT_MARK, length, text);
    return profile_add_string(profile, cut);
}

// The kernel passes many pointers as numbers, so this goes by the value. The top 8 MiB hold no address, but
// they hold the error codes and most other negative numbers.
static bool reveals_kernel(const struct snapshot *snapshot, const struct decoded_row *row, unsigned field,
                           uint64_t number)
{
    const uint64_t highest_address = -(UINT64_C(8) << 20);
    const struct event_plan *event = &snapshot->plan->events[row->head.event];
    return !snapshot->plan->options->streams && !event_is_in_user_code(event->event) &&
           request_of(snapshot)->fields[field].may_be_address && is_kernel_address(number) &&
           number < highest_address;
}

static struct label label_of(struct snapshot *snapshot, const struct decoded_row *row, unsigned field)
{
    struct profile *profile = snapshot->profile;
    const struct field_request *request = request_of(snapshot);
    const __u64 *place = row->words + row->layout->field_indexes[field];
    struct label label = {.name = name_of(snapshot, field)};
    if (request->fields[field].form == FIELD_TEXT) {
        label.text = add_string(profile, (const char *)place);
    } else if (reveals_kernel(snapshot, row, field, *place)) {
        label.text = profile_add_string(profile, UNPLACED_KERNEL);
    } else if (request->fields[field].form == FIELD_POINTER ||
               (*place > INT64_MAX && !(request->settings.are_signed >> field & 1))) {
        SCOPED_MEMORY char *text = format_string("0x%llx", *place);
        label.text = profile_add_string(profile, text);
    } else {
        label.number = *place;
    }
    return label;
}

size_t field_labels_of_row(struct snapshot *snapshot, const struct decoded_row *decoded,
                           struct snapshot_row *row, struct label *labels)
{
    const struct row_layout *layout = decoded->layout;
    uint64_t flags = layout->flags_index ? decoded->words[layout->flags_index] : 0;
    uint64_t bucket = flags >> FLAG_BUCKET_SHIFT;
    row->field_flags = (uint16_t)flags;
    row->largest = bucket ? (int64_t)decoded->words[layout->value_count] : 0;
    if (bucket && reveals_kernel(snapshot, decoded, request_of(snapshot)->settings.distributed - 1U,
                                 (uint64_t)row->largest)) {
        bucket = 0;
        row->largest = 0;
        row->field_flags |= FLAG_TOO_LARGE;
    }
    size_t count = 0;
    for (unsigned field = 0; field < MAX_FIELDS; field++)
        if (layout->field_indexes[field] && !(flags >> field & 1))
            labels[count++] = label_of(snapshot, decoded, field);
    // The events of one sample would share their largest value.
    if (bucket)
        labels[count++] = (struct label){.name = profile_add_string(snapshot->profile, HIST_LABEL),
                                         .number = bucket * MAX_EVENTS + decoded->head.event};
    return count;
}

void field_labels_account(struct snapshot *snapshot, struct snapshot_row *row)
{
    const struct field_request *request = request_of(snapshot);
    if (!request->settings.count || !event_is_probe(snapshot->plan->events[row->event].event))
        return;
    uint64_t sum = snapshot->sums[row->event];
    if (add_within_limit(&sum, row->value.weight)) {
        snapshot->sums[row->event] = sum;
    } else {
        row->value.weight = 0;
        row->field_flags |= FLAG_TOO_LARGE;
    }
    for (unsigned field = 0; field < request->settings.count; field++)
        if (row->field_flags >> field & 1)
            profile_add_tally(snapshot->profile, row->event, TALLY_NULL, request->fields[field].name.whole,
                              row->value.count);
    if (row->field_flags & (FLAG_NEGATIVE | FLAG_TOO_LARGE))
        profile_add_tally(snapshot->profile, row->event, TALLY_UNSUMMED,
                          row->field_flags & FLAG_NEGATIVE ? "negative" : "too large", row->value.count);
}

uint32_t field_labels_with_largest(struct profile *profile, uint32_t labels, int64_t largest)
{
    string_id name = profile_add_string(profile, HIST_LABEL);
    size_t count;
    const struct label *old = profile_labels(profile, labels, &count);
    struct label new[KEY_COUNT + MOST_FIELD_LABELS];
    for (size_t i = 0; i < count; i++)
        new[i] = old[i].name == name ? (struct label){.name = name, .number = (uint64_t)largest} : old[i];
    return profile_add_labels(profile, new, count);
}
