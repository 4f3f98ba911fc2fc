// Chooses the functions whose code goes into the page. A function's cost is its share of every event, where
// its own samples count for more than those of its callees.
#include "report/html/costly_functions.h"

#include "report/annotate/hot_functions.h"

static const double weight_of_callees = 0.25;

enum location_use {
    USED_AS_CALLER = 1,
    USED_AS_LEAF = 2
};

static double share_of_events(const struct profile *profile, uint32_t sample, const uint64_t *totals)
{
    double share = 0;
    for (size_t event = 0; event < profile->events.count; event++)
        if (totals[event])
            share += (double)profile_values(profile, sample)[event].weight / (double)totals[event];
    return share;
}

// `functions` is indexed by frame, and `uses` by location.
static void add_costs(struct page_code *code, struct costly_function *functions, uint8_t *uses)
{
    const struct profile *profile = code->profile;
    SCOPED_MEMORY uint64_t *totals = allocate(profile->events.count, sizeof *totals);
    for (size_t event = 0; event < profile->events.count; event++)
        totals[event] = profile_total(profile, event).weight;
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct sample *sample = profile_sample(profile, id);
        uint64_t pid =
            key_label(profile, sample->labels, (struct named_key){KEY_PID, key_name(KEY_PID)}).number;
        double share = share_of_events(profile, id, totals);
        size_t depth;
        const uint32_t *stack = profile_stack(profile, sample->stack, &depth);
        for (size_t i = 0; i < depth; i++) {
            struct costly_function *function = &functions[page_code_holder(code, stack[i])];
            uses[stack[i]] |= i ? USED_AS_CALLER : USED_AS_LEAF;
            if (function->last_sample != id + 1)
                function->cost += i ? share * weight_of_callees : share;
            function->last_sample = id + 1;
            function->pid = function->pid ?: (uint32_t)pid;
        }
    }
}

static void add_hits(struct page_code *code, struct costly_function *functions, const uint8_t *uses)
{
    const struct profile *profile = code->profile;
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++) {
        const struct location *location = profile_location(profile, id);
        uint32_t holder = holding_function(profile, location), frame = page_code_holder(code, id);
        if (!uses[id] || holder == NO_FUNCTION)
            continue;
        struct costly_function *function = &functions[frame];
        function->frame = frame;
        function->function = holder;
        function->module = location->module;
        array_push(&function->locations, id);
        array_push(&function->hits, (struct hit){.address = location->address,
                                                 .function_start = profile_function(profile, holder)->start,
                                                 .self.count = (uses[id] & USED_AS_LEAF) != 0,
                                                 .in_callees.count = (uses[id] & USED_AS_CALLER) != 0});
    }
}

static int costliest_first(const void *left, const void *right)
{
    const struct costly_function *a = left, *b = right;
    // The costs are rounded so that every machine has the same order.
    return COMPARE(!a->hits.count, !b->hits.count)
               ?: COMPARE((float)b->cost, (float)a->cost) ?: COMPARE(a->frame, b->frame);
}

static int by_module(const void *left, const void *right)
{
    const struct costly_function *a = left, *b = right;
    return COMPARE(a->module, b->module) ?: COMPARE(a->rank, b->rank);
}

static void drop_last(costly_function_list *functions)
{
    struct costly_function *last = &functions->items[--functions->count];
    array_free(&last->locations);
    array_free(&last->hits);
}

costly_function_list costly_functions_of(struct page_code *code, size_t most)
{
    costly_function_list functions = {0};
    if (!interner_count(&code->functions.ids))
        return functions;
    array_extend(&functions, interner_count(&code->functions.ids));
    SCOPED_MEMORY uint8_t *uses = allocate(interner_count(&code->profile->locations), sizeof *uses);
    add_costs(code, functions.items, uses);
    add_hits(code, functions.items, uses);
    qsort(functions.items, functions.count, sizeof *functions.items, costliest_first);
    while (functions.count > most || (functions.count && !functions.items[functions.count - 1].hits.count))
        drop_last(&functions);
    array_each (function, &functions) {
        function->rank = (size_t)(function - functions.items);
        hits_sort(&function->hits);
    }
    qsort(functions.items, functions.count, sizeof *functions.items, by_module);
    return functions;
}

void costly_functions_free(costly_function_list *functions)
{
    while (functions->count)
        drop_last(functions);
    array_free(functions);
}
