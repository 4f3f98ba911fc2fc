// Advises adding -g when a runtime dominates a profile, which it does if it has more than half of the first
// event's weight.
#include "report/runtime_advice.h"

#include "base/memory.h"

// Returns, by module, the language whose runtime it holds. The caller frees the array.
static enum language *find_runtimes(const struct profile *profile)
{
    enum language *found = allocate(profile->modules.count, sizeof *found);
    for (uint32_t id = 0; id < profile->modules.count; id++)
        found[id] = language_of_runtime(profile_string(profile, profile_module(profile, id)->path));
    // Servers often have Python's interpreter linked in.
    string_id loop;
    if (profile_find_string(profile, "_PyEval_EvalFrameDefault", &loop))
        for (uint32_t id = 0; id < interner_count(&profile->functions); id++)
            if (profile_function(profile, id)->name == loop)
                found[profile_function(profile, id)->module] = LANGUAGE_PYTHON;
    return found;
}

// Without the key func, code has no names because nobody asked for them.
static bool may_be_nameless_jit(const struct profile *profile, uint32_t module)
{
    return profile_module(profile, module)->kind == MODULE_JIT && (profile->keys & KEY_BIT(KEY_FUNC));
}

struct weights {
    uint64_t of_runtimes[LANGUAGE_COUNT], of_nameless_jits;
};

static struct weights weigh(const struct profile *profile)
{
    struct weights weights = {0};
    SCOPED_MEMORY enum language *runtimes = find_runtimes(profile);
    bool has_any = false;
    for (uint32_t id = 0; id < profile->modules.count; id++)
        has_any |= runtimes[id] || may_be_nameless_jit(profile, id);
    for (uint32_t id = 0; has_any && id < profile_sample_count(profile); id++) {
        size_t depth, line_count;
        const uint32_t *stack = profile_stack(profile, profile_sample(profile, id)->stack, &depth);
        if (!depth)
            continue;
        const struct location *leaf = profile_location(profile, *stack);
        profile_lines(profile, leaf->lines, &line_count);
        if (runtimes[leaf->module])
            weights.of_runtimes[runtimes[leaf->module]] += profile_values(profile, id)->weight;
        else if (!line_count && may_be_nameless_jit(profile, leaf->module))
            weights.of_nameless_jits += profile_values(profile, id)->weight;
    }
    return weights;
}

const char *runtime_advice(const struct profile *profile)
{
    static const char *const advice[LANGUAGE_COUNT] = {
        [LANGUAGE_NONE] =
            "most samples are in JIT code without names; add -g if it is Java's, JavaScript's, PHP's "
            "or Ruby's, or else have it write /tmp/perf-PID.map",
#define X(id, name, title, ...)                                                                              \
    [LANGUAGE_##id] =                                                                                        \
        "most samples are in " title "'s runtime; add -g when sampling to see the program's own functions",
        LANGUAGES(X)
#undef X
    };
    if (profile->has_stacks || profile->foreign)
        return NULL;
    struct weights weights = weigh(profile);
    enum language heaviest = LANGUAGE_NONE;
    for (enum language language = LANGUAGE_NONE + 1; language < LANGUAGE_COUNT; language++)
        if (weights.of_runtimes[language] > weights.of_runtimes[heaviest])
            heaviest = language;
    // A flat profile does not tell whose the generated code is, but it is most likely that runtime's.
    return weights.of_runtimes[heaviest] + weights.of_nameless_jits > profile_total(profile, 0).weight / 2
               ? advice[heaviest]
               : NULL;
}
