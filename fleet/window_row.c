// Encodes a window for the server. The columns are written in the order that fleet/schema.c gives, and the
// row ends with a hash of them as its id.
#include "fleet/window_row.h"

#include <inttypes.h>

#include "base/buckets.h"
#include "base/clock.h"
#include "fleet/code_rows.h"
#include "fleet/field_columns.h"
#include "fleet/schema.h"
#include "profile/distribution.h"

// A series is the samples of one event that differ only in their stacks.
struct series {
    struct series_key {
        uint32_t event, ending, labels;
    } key;
    ARRAY(uint32_t) samples;
};

typedef ARRAY(struct series) series_list;

static void series_list_free(series_list *list)
{
    array_each (series, list)
        array_free(&series->samples);
    array_free(list);
}

static uint64_t middle_ns(const struct profile *window)
{
    return window->start_ns + window->duration_ns / 2;
}

uint16_t window_day(const struct profile *window)
{
    return (uint16_t)(middle_ns(window) / NS_PER_DAY);
}

static void put_event_name(byte_array *out, const struct profile *window, size_t event)
{
    SCOPED_MEMORY char *name = stored_event_name(window, event);
    put_string(out, name);
}

static void put_description(byte_array *out, const struct profile *window)
{
    put_number(out, window_day(window), 2);
    put_number(out, middle_ns(window) / NS_PER_HOUR * (NS_PER_HOUR / NS_PER_SECOND), 4);
    put_string(out, profile_string(window, window->host));
    put_u64(out, window->start_ns);
    put_u64(out, window->duration_ns);
    put_string(out, profile_string(window, window->target));
    put_string(out, profile_string(window, window->architecture));
    SCOPED_STRINGS string_list keys = stored_key_names(window);
    PUT_ARRAY(out, i, keys.count, put_string(out, keys.items[i]));
    put_number(out, window->has_stacks, 1);
    put_u64(out, window->slice_ns);
}

static void put_events(byte_array *out, const struct profile *window)
{
    const struct profile_event *events = window->events.items;
    size_t count = window->events.count;
    PUT_ARRAY(out, i, count, put_event_name(out, window, i));
    PUT_ARRAY(out, i, count, put_string(out, profile_string(window, events[i].unit)));
    PUT_ARRAY(out, i, count, put_u64(out, events[i].frequency));
    PUT_ARRAY(out, i, count, put_u64(out, events[i].period));
    PUT_ARRAY(out, i, count, put_number(out, events[i].levels, 1));
    PUT_ARRAY(out, i, count, put_u64(out, events[i].enabled_ns));
    PUT_ARRAY(out, i, count, put_u64(out, events[i].running_ns));
    PUT_ARRAY(out, i, count, put_u64(out, events[i].seen));
    PUT_ARRAY(out, i, count, put_u64(out, events[i].counted));
}

static void put_tallies(byte_array *out, const struct profile *window)
{
    struct entry {
        size_t event;
        enum tally_kind kind;
        struct tally tally;
    };
    SCOPED_ARRAY ARRAY(struct entry) all = {0};
    for (size_t event = 0; event < window->events.count; event++)
        for (enum tally_kind kind = 0; kind < TALLY_KINDS; kind++)
            array_each (tally, &window->events.items[event].tallies[kind])
                array_push(&all, (struct entry){event, kind, *tally});
    PUT_ARRAY(out, i, all.count, put_event_name(out, window, all.items[i].event));
    PUT_ARRAY(out, i, all.count, put_number(out, all.items[i].kind, 1));
    PUT_ARRAY(out, i, all.count, put_string(out, profile_string(window, all.items[i].tally.reason)));
    PUT_ARRAY(out, i, all.count, put_u64(out, all.items[i].tally.count));
}

static enum stack_ending ending_of(const struct profile *window, const struct sample *sample)
{
    if (!window->has_stacks)
        return ENDING_UNRECORDED;
    return sample->truncated ? ENDING_TRUNCATED : ENDING_COMPLETE;
}

static series_list gather_series(const struct profile *window)
{
    series_list list = {0};
    SCOPED(interner_free) struct interner keys = {0};
    for (uint32_t id = 0; id < profile_sample_count(window); id++) {
        const struct sample *sample = profile_sample(window, id);
        for (uint32_t event = 0; event < window->events.count; event++) {
            struct value value = profile_values(window, id)[event];
            if (!value.count && !value.weight)
                continue;
            struct series_key key = {event, ending_of(window, sample), sample->labels};
            uint32_t place = interner_add(&keys, &key, sizeof key);
            if (place >= list.count)
                array_extend(&list, 1)->key = key;
            array_push(&list.items[place].samples, id);
        }
    }
    return list;
}

static bool find_hist_value(const struct profile *window, const struct series *series, int64_t *value)
{
    return sample_hist_value(window, &(struct sample){.labels = series->key.labels}, value);
}

static void put_label_names(byte_array *out, const struct profile *window, const struct series *series)
{
    size_t count;
    const struct label *labels = profile_labels(window, series->key.labels, &count);
    size_t stored = count + find_hist_value(window, series, &(int64_t){0});
    PUT_ARRAY(out, i, stored,
              put_string(out, i < count ? profile_string(window, labels[i].name) : BUCKET_LABEL));
}

static void put_label_value(byte_array *out, const struct profile *window, const struct label *label)
{
    char number[24];
    bool is_signed = is_signed_label(window, *label);
    if (is_signed)
        snprintf(number, sizeof number, "%" PRId64, (int64_t)label->number);
    else
        snprintf(number, sizeof number, "%" PRIu64, label->number);
    enum key key;
    bool is_number = is_signed || label->number ||
                     (key_find(profile_string(window, label->name), &key) && key_has_form(key, NUMBER_FORMS));
    put_string(out, is_number && !label->text ? number : profile_string(window, label->text));
}

static void put_label_values(byte_array *out, const struct profile *window, const struct series *series)
{
    size_t count;
    const struct label *labels = profile_labels(window, series->key.labels, &count);
    int64_t value;
    size_t stored = count + find_hist_value(window, series, &value);
    SCOPED_MEMORY char *bucket = format_string("%u", bucket_of(value));
    PUT_ARRAY(out, i, stored, i < count ? put_label_value(out, window, &labels[i]) : put_string(out, bucket));
}

static void put_series(byte_array *out, const struct profile *window, const uint64_t *stack_ids)
{
    SCOPED(series_list_free) series_list list = gather_series(window);
    const struct series *all = list.items;
    PUT_ARRAY(out, i, list.count, put_event_name(out, window, all[i].key.event));
    PUT_ARRAY(out, i, list.count, put_number(out, all[i].key.ending, 1));
    PUT_ARRAY(out, i, list.count, put_label_names(out, window, &all[i]));
    PUT_ARRAY(out, i, list.count, put_label_values(out, window, &all[i]));
#define PUT_SAMPLES(number)                                                                                  \
    PUT_ARRAY(out, i, list.count, PUT_ARRAY(out, j, all[i].samples.count, put_u64(out, number)))
#define VALUE profile_values(window, all[i].samples.items[j])[all[i].key.event]
    PUT_SAMPLES(stack_ids[profile_sample(window, all[i].samples.items[j])->stack]);
    for (enum value_kind kind = 0; kind < VALUE_KINDS; kind++)
        PUT_SAMPLES(value_get(VALUE, kind));
#undef VALUE
#undef PUT_SAMPLES
}

void window_row_put(byte_array *out, const struct profile *window, const uint64_t *stack_ids)
{
    size_t start = out->count;
    put_description(out, window);
    put_events(out, window);
    put_tallies(out, window);
    put_series(out, window, stack_ids);
    put_u64(out, content_id(out->items + start, out->count - start));
}
