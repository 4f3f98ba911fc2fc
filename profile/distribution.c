// Sorts values into buckets, and finds their percentiles. A bucket stands for all its values by the largest,
// so the results do not depend on how the samples were divided among rows, windows or hosts before.
#include "profile/distribution.h"

#include <sys/param.h>

#include "base/buckets.h"

const struct percentile percentiles[PERCENTILES] = {{"p50", 50}, {"p90", 90}, {"p99", 99}, {"max", 100}};

bool sample_hist_value(const struct profile *profile, const struct sample *sample, int64_t *value)
{
    string_id name;
    const struct label *label = profile->hist && profile_find_string(profile, HIST_LABEL, &name)
                                    ? profile_find_label(profile, sample->labels, name)
                                    : NULL;
    *value = label ? (int64_t)label->number : 0;
    return label && !label->text;
}

static struct bucket *bucket_for(struct distributions *all, uint64_t owner, int64_t value)
{
    uint64_t key[] = {owner, bucket_of(value)};
    uint32_t id = interner_add(&all->ids, key, sizeof key);
    if (id == all->buckets.count)
        array_push(&all->buckets, (struct bucket){owner, value, 0});
    return &all->buckets.items[id];
}

void distributions_add(struct distributions *all, uint64_t owner, int64_t value, uint64_t count)
{
    if (!count)
        return;
    struct bucket *bucket = bucket_for(all, owner, value);
    bucket->largest = MAX(bucket->largest, value);
    bucket->count += count;
}

static int compare_buckets(const void *left, const void *right)
{
    const struct bucket *a = left, *b = right;
    return COMPARE(a->owner, b->owner) ?: COMPARE(a->largest, b->largest);
}

void distributions_finish(struct distributions *all)
{
    if (all->buckets.count)
        qsort(all->buckets.items, all->buckets.count, sizeof(struct bucket), compare_buckets);
}

static size_t buckets_before(const struct distributions *all, uint64_t owner)
{
    size_t low = 0, high = all->buckets.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all->buckets.items[middle].owner < owner)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct distribution distributions_get(const struct distributions *all, uint64_t owner)
{
    size_t first = buckets_before(all, owner), count = buckets_before(all, owner + 1) - first;
    return (struct distribution){count ? all->buckets.items + first : NULL, count};
}

void distributions_free(struct distributions *all)
{
    interner_free(&all->ids);
    array_free(&all->buckets);
}

uint64_t distribution_count(struct distribution distribution)
{
    uint64_t count = 0;
    for (size_t i = 0; i < distribution.bucket_count; i++)
        count += distribution.buckets[i].count;
    return count;
}

int64_t distribution_percentile(struct distribution distribution, unsigned percent)
{
    uint64_t count = distribution_count(distribution);
    uint64_t rank = count / 100 * percent + howmany(count % 100 * percent, 100);
    const struct bucket *bucket = distribution.buckets;
    for (; rank > bucket->count; bucket++)
        rank -= bucket->count;
    return bucket->largest;
}

// The number of bits in the value's magnitude, with the value's sign.
static int bar_index(int64_t value)
{
    int bits = value ? 64 - __builtin_clzll(value < 0 ? -(uint64_t)value : (uint64_t)value) : 0;
    return value < 0 ? -bits : bits;
}

static struct bar empty_bar(int index)
{
    if (index == bar_index(INT64_MIN))
        return (struct bar){index, INT64_MIN, INT64_MIN, 0};
    int64_t least = index ? INT64_C(1) << (abs(index) - 1) : 0, most = index ? least - 1 + least : 0;
    return index < 0 ? (struct bar){index, -most, -least, 0} : (struct bar){index, least, most, 0};
}

bar_list distribution_bars(struct distribution distribution)
{
    bar_list bars = {0};
    for (size_t i = 0; i < distribution.bucket_count;) {
        struct bar bar = empty_bar(bar_index(distribution.buckets[0].largest) + (int)bars.count);
        for (; i < distribution.bucket_count && distribution.buckets[i].largest <= bar.high; i++)
            bar.count += distribution.buckets[i].count;
        array_push(&bars, bar);
    }
    return bars;
}

// Copies a sample of `from` into `to`, which shares its strings and stacks, with this as its value.
static struct sample with_value(struct profile *to, const struct profile *from, uint32_t id, int64_t value)
{
    struct sample sample = *profile_sample(from, id);
    size_t count;
    const struct label *labels = profile_labels(from, sample.labels, &count);
    SCOPED_MEMORY struct label *copies = allocate(count, sizeof *copies);
    for (size_t i = 0; i < count; i++) {
        copies[i] = labels[i];
        if (!labels[i].text && strcmp(profile_string(from, labels[i].name), HIST_LABEL) == 0)
            copies[i].number = (uint64_t)value;
    }
    sample.labels = profile_add_labels(to, copies, count);
    return sample;
}

// The samples that may be joined are those that are equal once their values are left out.
static uint64_t owner_of(struct profile *valueless, const struct profile *profile, uint32_t id, size_t event)
{
    struct sample sample = with_value(valueless, profile, id, 0);
    return (uint64_t)interner_add(&valueless->samples, &sample, sizeof sample) * profile->events.count +
           event;
}

void profile_join_buckets(struct profile *profile)
{
    struct profile old = *profile;
    profile->label_sets = profile->samples = (struct interner){0};
    profile->values = (__typeof__(profile->values)){0};
    SCOPED_PROFILE struct profile *valueless = profile_new();
    SCOPED(distributions_free) struct distributions all = {0};
    // The first pass finds each bucket's largest value, and the second gives it to the bucket's samples.
    for (int copies = false; copies <= true; copies++) {
        for (uint32_t id = 0; id < profile_sample_count(&old); id++) {
            int64_t value;
            sample_hist_value(&old, profile_sample(&old, id), &value);
            for (size_t event = 0; event < old.events.count; event++) {
                struct value added = profile_values(&old, id)[event];
                if (!added.count && !added.weight)
                    continue;
                struct bucket *bucket = bucket_for(&all, owner_of(valueless, &old, id, event), value);
                bucket->largest = MAX(bucket->largest, value);
                if (copies)
                    value_add(
                        &profile_add_sample(profile, with_value(profile, &old, id, bucket->largest))[event],
                        added);
            }
        }
    }
    interner_free(&old.label_sets);
    interner_free(&old.samples);
    array_free(&old.values);
}
