// Sorts a profile's samples into those that have the known function, those that may have it, and the others.
#include "tests/faults/known_stacks.h"

#include <inttypes.h>

#include "base/error.h"
#include "profile/file.h"

const struct known_stacks touches = {ARGS("touch", "touch_pages", "perform_with_argument", "perform", "main",
                                          "__libc_start_call_main", "__libc_start_main", "_start"),
                                     .least = TOUCHES, .most = TOUCHES};

enum match {
    OTHER,
    UNNAMED,
    NAMED,
    MISNAMED
};

static const char *name_at(const struct profile *profile, const struct location *location)
{
    size_t count;
    const struct line *lines = profile_lines(profile, location->lines, &count);
    uint32_t function = count ? lines[count - 1].function : NO_FUNCTION;
    return function == NO_FUNCTION ? "" : profile_string(profile, profile_function(profile, function)->name);
}

static enum match match_stack(const struct profile *profile, const struct sample *sample,
                              const struct known_stacks *known)
{
    size_t depth;
    const uint32_t *stack = profile_stack(profile, sample->stack, &depth);
    const char *const *next = known->functions;
    // Only the innermost frame of a script or of a page fault could be the function. A wait has many within
    // it.
    bool may_hide = !depth || known->is_script || (known->is_time && sample->truncated);
    for (size_t i = 0; i < depth; i++) {
        const struct location *location = profile_location(profile, stack[i]);
        const char *name = name_at(profile, location);
        may_hide |= !*name && (!i || known->is_time);
        const struct module *module = profile_module(profile, location->module);
        bool is_of_script =
            module_language(module->kind) && strcasestr(profile_string(profile, module->path), "shop");
        if (!*name || (known->is_script && !is_of_script))
            continue;
        if (next == known->functions && strcmp(name, *next) != 0) {
            if (known->is_script)
                return MISNAMED;
            continue;
        }
        while (*next && strcmp(*next, name) != 0)
            next++;
        if (!*next++)
            return MISNAMED;
    }
    return next != known->functions ? NAMED : may_hide ? UNNAMED : OTHER;
}

const char *judge_stacks(const struct trial *trial, const struct profile *profile, struct known_stacks known)
{
    uint64_t sums[MISNAMED + 1] = {0}, missed = profile_tally_total(profile->events.items, TALLY_MISSED);
    uint64_t lost = missed + profile_tally_total(profile->events.items, TALLY_LOST);
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct value *value = profile_values(profile, id);
        sums[match_stack(profile, profile_sample(profile, id), &known)] +=
            known.is_time ? value->weight : value->count;
    }
    if (sums[MISNAMED])
        return text("a stack of %s has a wrong name", *known.functions);
    // Nobody knows how long a lost wait was. A script's first samples come before its walker is loaded.
    uint64_t explained = sums[NAMED] + sums[UNNAMED] + (known.is_time && lost ? known.least : lost);
    uint64_t least_named = trial->record->has_failed ? 0 : known.is_script ? 1 : known.least;
    // The kernel skips a CPU's samples while any program is preempted there within a call of bpf().
    if (sums[NAMED] + missed >= least_named && sums[NAMED] <= known.most && explained >= known.least)
        return NULL;
    return text("%s has %" PRIu64 " of %" PRIu64 ", with %" PRIu64 " unnamed and %" PRIu64 " lost",
                *known.functions, sums[NAMED], known.least, sums[UNNAMED], lost);
}

const char *judge_recording(const struct trial *trial, struct known_stacks known)
{
    SCOPED_PROFILE struct profile *profile = profile_load(RECORDING);
    return profile ? judge_stacks(trial, profile, known) : error_message();
}
