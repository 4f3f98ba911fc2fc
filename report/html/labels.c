// Writes the page's labels. The viewer gets every label as text, so it needs to know nothing of their forms.
#include "report/html/labels.h"

#include "base/buckets.h"
#include "profile/field_name.h"
#include "profile/probe_fields.h"
#include "profile/script_frames.h"
#include "report/distributions.h"
#include "report/html/script_json.h"
#include "report/names.h"
#include "report/seconds.h"

enum {
    // Another program's profile can have any number of labels, and each takes room for every label set.
    MOST_KEYS = 32
};

// A string that a probe read may be a secret, and whoever passes the page on expects it to hold only those
// shown.
static bool is_probed_string(const struct profile *profile, string_id name)
{
    // A sum of profiles may have the label and not the field.
    struct field_name field;
    return profile_field_is_text(profile, name) ||
           (field_name_parse(profile_string(profile, name), &field) && field.cast == CAST_STR);
}

// The keys that were asked for, and then the others that the profile has.
static key_list keys_to_offer(const struct report *report, bool is_comparison)
{
    const struct profile *profile = report->profile;
    key_list keys = {0};
    array_each (key, &report->keys)
        if (!key_is_code(key->key))
            key_list_add(&keys, key->name);
    // The numbers of processes and threads do not carry over from one profile to another.
    key_set left_out = CODE_KEYS | (is_comparison ? KEY_BIT(KEY_PID) | KEY_BIT(KEY_TID) : 0);
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (profile->keys & ~left_out & KEY_BIT(key))
            key_list_add(&keys, key_name(key));
    for (uint32_t set = 0; set < interner_count(&profile->label_sets); set++) {
        size_t count;
        const struct label *labels = profile_labels(profile, set, &count);
        for (size_t i = 0; i < count && keys.count < MOST_KEYS; i++) {
            const char *name = profile_string(profile, labels[i].name);
            bool is_internal =
                strcmp(name, LOOPS_LABEL) == 0 || (profile->hist && strcmp(name, HIST_LABEL) == 0);
            if (!is_internal && !is_probed_string(profile, labels[i].name) && !key_find(name, &(enum key){0}))
                key_list_add(&keys, name);
        }
    }
    return keys;
}

// Adds the time of each value to `starts`, if the key is time.
static json_t *key_json(const struct profile *profile, struct named_key key, json_t *starts)
{
    SCOPED(interner_free) struct interner texts = {0};
    json_t *by_set = json_array();
    bool is_number = true;
    for (uint32_t set = 0; set < interner_count(&profile->label_sets); set++) {
        struct label label = key_label(profile, set, key);
        SCOPED_MEMORY char *text = label_text_or_dash(profile, key.key, label);
        int value = script_json_intern(&texts, text);
        json_array_append_new(by_set, json_integer(value));
        is_number &= !label.name || label_is_number(profile, key.key, label);
        if (key.key == KEY_TIME && (size_t)value == json_array_size(starts))
            json_array_append_new(starts, label_is_number(profile, key.key, label)
                                              ? json_real(label_seconds(profile, label))
                                              : json_null());
    }
    return json_pack("{so sb so so}", "name", script_json_text(key.name), "isNumber", is_number, "values",
                     script_json_strings(&texts), "byLabelSet", by_set);
}

static json_t *time_json(const struct profile *profile, json_t *starts)
{
    for (size_t i = 0; profile->slice_ns && i < json_array_size(starts); i++)
        if (json_is_real(json_array_get(starts, i)))
            return json_pack("{sf sf sO}", "origin", in_seconds(profile->start_ns), "slice",
                             in_seconds(profile->slice_ns), "starts", starts);
    return json_null();
}

static bool value_of_set(const struct profile *profile, uint32_t set, int64_t *value)
{
    return sample_hist_value(profile, &(struct sample){.labels = set}, value);
}

static int by_largest(const void *left, const void *right)
{
    return COMPARE(((const struct bucket *)left)->largest, ((const struct bucket *)right)->largest);
}

// Gives each distinct value a bucket of its own, in rising order.
static void list_values(const struct profile *profile, struct distributions *values)
{
    int64_t value;
    for (uint32_t set = 0; set < interner_count(&profile->label_sets); set++)
        if (value_of_set(profile, set, &value))
            distributions_add(values, (uint64_t)value ^ UINT64_C(1) << 63, value, 1);
    distributions_finish(values);
}

static json_t *values_json(const struct profile *profile, struct distribution all, const bar_list *bars)
{
    json_t *values = json_array();
    int bar = 0;
    for (size_t i = 0; i < all.bucket_count; i++) {
        int64_t value = all.buckets[i].largest;
        while (value > bars->items[bar].high)
            bar++;
        json_array_append_new(values, json_pack("{ss si si}", "text", hist_value_text(profile, value).digits,
                                                "bucket", (int)bucket_of(value), "bar", bar));
    }
    return values;
}

static json_t *distribution_data(const struct profile *profile)
{
    SCOPED(distributions_free) struct distributions values = {0};
    list_values(profile, &values);
    struct distribution all = {values.buckets.items, values.buckets.count};
    if (!all.bucket_count)
        return json_null();
    SCOPED_ARRAY bar_list bars = distribution_bars(all);
    json_t *ranges = json_array(), *by_set = json_array();
    array_each (bar, &bars)
        json_array_append_new(ranges, script_json_take(bar_range_text(profile, *bar)));
    for (uint32_t set = 0; set < interner_count(&profile->label_sets); set++) {
        struct bucket wanted = {0};
        const struct bucket *found =
            value_of_set(profile, set, &wanted.largest)
                ? bsearch(&wanted, all.buckets, all.bucket_count, sizeof wanted, by_largest)
                : NULL;
        json_array_append_new(by_set, json_integer(found ? found - all.buckets : -1));
    }
    struct bar span = {.low = bars.items[0].low, .high = bars.items[bars.count - 1].high};
    return json_pack("{so so so so so}", "name", script_json_text(profile_string(profile, profile->hist)),
                     "range", script_json_take(bar_range_text(profile, span)), "bars", ranges, "values",
                     values_json(profile, all, &bars), "byLabelSet", by_set);
}

void page_labels_print(const struct report *report, bool is_comparison, FILE *out)
{
    SCOPED_ARRAY key_list keys = keys_to_offer(report, is_comparison);
    json_t *list = json_array(), *starts = json_array();
    array_each (key, &keys)
        json_array_append_new(list, key_json(report->profile, *key, starts));
    script_json_member("keys", list, out);
    script_json_member("time", time_json(report->profile, starts), out);
    script_json_member("distribution", distribution_data(report->profile), out);
    json_decref(starts);
}
