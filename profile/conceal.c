#include "profile/conceal.h"

#include "profile/copier.h"

// More than any kernel's text. What lies further is absolute, as a BPF program's address is, or is the
// distance to somewhere that can be guessed.
#define FURTHEST_KERNEL_OFFSET (UINT64_C(64) << 20)

static bool is_telling(const struct profile *profile, const struct location *location,
                       enum concealment concealment)
{
    uint32_t kind = profile_module(profile, location->module)->kind;
    if (kind == MODULE_KERNEL)
        return location->address >= FURTHEST_KERNEL_OFFSET;
    return concealment == CONCEAL_ALL && kind != MODULE_FILE;
}

static uint32_t copy_without_start(struct copier *copier, struct function function)
{
    return profile_add_function(
        copier->to, (struct function){.module = copy_module(copier, function.module),
                                      .name = copy_profile_string(copier, function.name),
                                      .system_name = copy_profile_string(copier, function.system_name)});
}

// Such code has no source lines, so its symbol is all there is to keep.
static uint32_t copy_concealed(struct copier *copier, const struct location *location)
{
    uint32_t module = copy_module(copier, location->module);
    size_t count;
    const struct line *lines = profile_lines(copier->from, location->lines, &count);
    if (!count || lines[count - 1].function == NO_FUNCTION)
        return profile_add_location(copier->to, module, 0, NULL, 0);
    const struct function *symbol = profile_function(copier->from, lines[count - 1].function);
    return profile_add_location(copier->to, module, location->address - symbol->start,
                                &(struct line){.function = copy_without_start(copier, *symbol)}, 1);
}

struct profile *profile_conceal(const struct profile *profile, enum concealment concealment)
{
    struct profile *result = profile_new();
    SCOPED_COPIER struct copier copier = copier_between(result, profile);
    copy_description(&copier);
    for (size_t event = 0; event < profile->events.count; event++)
        copy_event(&copier, event);
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++)
        if (is_telling(profile, profile_location(profile, id), concealment))
            copier.locations[id] = 1 + copy_concealed(&copier, profile_location(profile, id));
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct sample *sample = profile_sample(profile, id);
        struct sample copy = {copy_stack(&copier, sample->stack),
                              copy_labels(&copier, sample->labels, (struct label){0}), sample->truncated};
        struct value *sums = profile_add_sample(result, copy);
        for (size_t event = 0; event < profile->events.count; event++)
            value_add(&sums[event], profile_values(profile, id)[event]);
    }
    array_each (module, &result->modules)
        module->base = 0;
    return result;
}
