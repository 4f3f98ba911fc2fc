// Finds how much of threads and time a recording can afford, by trying one detail after another from the
// finest.
#include "profile/label_detail.h"

#include <sys/param.h>

#include "profile/pprof_write.h"

enum {
    MOST_SLICES = 300,
    FILE_GROWTH = 2
};

static bool has_optional(const struct label_detail *detail, enum key key)
{
    return detail->optional & ~detail->dropped & KEY_BIT(key);
}

void label_detail_apply(const struct profile *profile, label_list *labels, const void *context)
{
    const struct label_detail *detail = context;
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (detail->dropped & KEY_BIT(key))
            label_list_remove(profile, labels, key);
    struct label *time = has_optional(detail, KEY_TIME) ? label_list_find(profile, labels, KEY_TIME) : NULL;
    if (time)
        time->number = timeline_slice_at(detail->timeline, time->number);
}

// A run that fits in one slice has no timeline.
static void coarsen_time(struct label_detail *detail, uint64_t span_ns)
{
    detail->timeline.slice_ns = round_slice_above(detail->timeline.slice_ns);
    if (detail->timeline.slice_ns >= span_ns)
        detail->dropped |= KEY_BIT(KEY_TIME);
}

void label_detail_fit(struct label_detail *detail, uint64_t span_ns, unsigned factor, uint64_t allowance,
                      detail_cost *cost, void *context)
{
    while (has_optional(detail, KEY_TIME) && span_ns / detail->timeline.slice_ns > MOST_SLICES)
        coarsen_time(detail, span_ns);
    struct label_detail trial = *detail;
    trial.dropped = detail->optional;
    uint64_t limit = MAX(cost(&trial, context) * factor, allowance);
    if (cost(detail, context) <= limit)
        return;
    if (!has_optional(detail, KEY_TIME)) {
        detail->dropped = detail->optional;
        return;
    }
    trial.dropped = KEY_BIT(KEY_TIME);
    if (has_optional(detail, KEY_TID) && cost(&trial, context) > limit) {
        detail->dropped |= KEY_BIT(KEY_TID);
        if (cost(detail, context) <= limit)
            return;
    }
    while (has_optional(detail, KEY_TIME)) {
        coarsen_time(detail, span_ns);
        if (has_optional(detail, KEY_TIME) && cost(detail, context) <= limit)
            return;
    }
}

static void describe_detail(struct profile *profile, const struct label_detail *detail)
{
    profile->keys &= ~detail->dropped;
    if (detail->optional & KEY_BIT(KEY_TIME))
        profile->slice_ns = has_optional(detail, KEY_TIME) ? detail->timeline.slice_ns : 0;
}

struct sizing {
    const struct profile *profile;
    struct pprof_sizer *sizer;
};

static uint64_t saved_size(const struct label_detail *detail, void *context)
{
    const struct sizing *sizing = context;
    SCOPED(profile_free_samples)
    struct profile trial = profile_relabelled(sizing->profile, label_detail_apply, detail);
    describe_detail(&trial, detail);
    return pprof_sizer_measure(sizing->sizer, &trial);
}

void profile_fit_optional_keys(struct profile *profile, key_set optional)
{
    struct label_detail detail = {.optional = optional & profile->keys,
                                  .timeline = profile_timeline(profile)};
    if (!detail.optional)
        return;
    struct sizing sizing = {profile, pprof_sizer_new(profile)};
    label_detail_fit(&detail, profile->duration_ns, FILE_GROWTH, 0, saved_size, &sizing);
    pprof_sizer_free(sizing.sizer);
    profile_relabel(profile, label_detail_apply, &detail);
    describe_detail(profile, &detail);
}
