// Sums one function's samples by address. The function is matched by its file and its start, since ids differ
// from one profile to the next.
#include "report/annotate/hits.h"

#include <string.h>

#include "report/annotate/hot_functions.h"

static bool is_in_function(const struct annotation *annotation, const struct profile *profile,
                           const struct location *location)
{
    uint32_t function = holding_function(profile, location);
    const struct module *module = profile_module(profile, location->module);
    return function != NO_FUNCTION &&
           (module->kind == MODULE_JIT || profile_function(profile, function)->start == annotation->start) &&
           module->checksum == annotation->module.checksum && module->kind == annotation->module.kind &&
           strcmp(profile_string(profile, module->path), annotation->path) == 0 &&
           strcmp(profile_string(profile, module->build_id), annotation->build_id) == 0;
}

// Code without a checksum must match by name too, because JIT code is known by its name alone, and other
// programs' profiles do not say where a function starts.
static bool has_symbol(const struct annotation *annotation, const struct profile *profile,
                       const struct location *location)
{
    if (annotation->module.checksum)
        return true;
    SCOPED_MEMORY char *symbol = function_symbol(profile, holding_function(profile, location));
    return strcmp(symbol, annotation->symbol) == 0;
}

static int by_address(const void *left, const void *right)
{
    return COMPARE(((const struct hit *)left)->address, ((const struct hit *)right)->address);
}

void hits_sort(hit_list *hits)
{
    if (hits->count)
        qsort(hits->items, hits->count, sizeof *hits->items, by_address);
}

hit_list hits_of(const struct annotation *annotation, const struct profile *profile, uint32_t *pid)
{
    hit_list hits = {0};
    // For each location, its hit's index plus one, or 0 if it is not in the function.
    SCOPED_MEMORY uint32_t *hit_numbers = allocate(interner_count(&profile->locations), sizeof *hit_numbers);
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++) {
        const struct location *location = profile_location(profile, id);
        if (is_in_function(annotation, profile, location) && has_symbol(annotation, profile, location)) {
            uint64_t start = profile_function(profile, holding_function(profile, location))->start;
            array_push(&hits, (struct hit){.address = location->address, .function_start = start});
            hit_numbers[id] = (uint32_t)hits.count;
        }
    }
    for (uint32_t id = 0; hits.count && id < profile_sample_count(profile); id++) {
        const struct sample *sample = profile_sample(profile, id);
        size_t depth;
        const uint32_t *stack = profile_stack(profile, sample->stack, &depth);
        for (size_t i = 0; i < depth; i++) {
            if (!hit_numbers[stack[i]])
                continue;
            struct hit *hit = &hits.items[hit_numbers[stack[i]] - 1];
            if (i == 0) {
                value_add(&hit->self, *profile_values(profile, id));
            } else if (hit->last_sample != id + 1) {
                value_add(&hit->in_callees, *profile_values(profile, id));
                hit->last_sample = id + 1;
            }
            if (pid && !*pid)
                *pid =
                    (uint32_t)key_label(profile, sample->labels, (struct named_key){KEY_PID, "pid"}).number;
        }
    }
    hits_sort(&hits);
    return hits;
}
