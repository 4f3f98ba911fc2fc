// Sums the callers of a profile's stacks, for a table's inclusive values. A sample counts once towards a row
// of a table, however often the row's code is in its stack. Which functions share a row is known only of the
// whole sum, but they always have one name. So the frames of one name make a family, and those of them that
// are in one stack stay together, as a short stack, for the table to tell apart.
#include "profile/caller_rows.h"

// A function or a module, as a location that has no more than that.
struct frame {
    uint32_t location, family;
    uint32_t last_stack;     // the number of the last stack that held it
    uint32_t labels, values; // its latest row of its own: the labels plus one, and the place in caller_values
};

struct family {
    uint32_t last_stack, frame_count; // in that stack
};

struct caller_sums {
    struct profile *profile;
    uint32_t *frame_ids; // plus one: for each module, and then for each function
    struct interner family_ids;
    ARRAY(struct frame) frames;
    ARRAY(struct family) families;
    id_list expanded, ends; // the frames of all locations in a row, and where each location's frames end
    uint32_t stack_count;
    id_list distinct, relatives; // of the stack in hand: its frames, leaf first, and one family's locations
};

static uint32_t family_of(struct caller_sums *sums, uint32_t module_id, uint32_t function_id)
{
    const struct module *module = profile_module(sums->profile, module_id);
    const struct function *function =
        function_id == NO_FUNCTION ? NULL : profile_function(sums->profile, function_id);
    // A sum may take the modules of one build for the same.
    uint64_t key[] = {module->build_id ?: module->path, function ? function->name : 0,
                      function && !function->name ? function->start : 0};
    uint32_t id = interner_add(&sums->family_ids, key, sizeof key);
    if (id == sums->families.count)
        array_extend(&sums->families, 1);
    return id;
}

static void add_frame(struct caller_sums *sums, uint32_t module, uint32_t function)
{
    bool has_function = function != NO_FUNCTION;
    uint32_t *known = &sums->frame_ids[has_function ? sums->profile->modules.count + function : module];
    if (!*known) {
        uint32_t location = profile_add_location(sums->profile, module, 0,
                                                 &(struct line){.function = function}, has_function);
        array_push(&sums->frames,
                   (struct frame){.location = location, .family = family_of(sums, module, function)});
        *known = (uint32_t)sums->frames.count;
    }
    array_push(&sums->expanded, *known - 1);
}

struct caller_sums *caller_sums_new(struct profile *profile, bool by_function)
{
    struct caller_sums *sums = allocate(1, sizeof *sums);
    sums->profile = profile;
    sums->frame_ids =
        allocate(profile->modules.count + interner_count(&profile->functions), sizeof *sums->frame_ids);
    interner_reserve(&sums->family_ids, interner_count(&profile->functions), 3 * sizeof(uint64_t));
    array_push(&sums->ends, 0);
    for (uint32_t id = 0, count = interner_count(&profile->locations); id < count; id++) {
        struct location location = *profile_location(profile, id);
        size_t line_count;
        profile_lines(profile, location.lines, &line_count);
        if (!by_function || !line_count)
            add_frame(sums, location.module, NO_FUNCTION);
        // Adding a frame may move the lines.
        for (size_t i = 0; by_function && i < line_count; i++)
            add_frame(sums, location.module, profile_lines(profile, location.lines, &line_count)[i].function);
        array_push(&sums->ends, (uint32_t)sums->expanded.count);
    }
    array_extend(&sums->distinct, sums->frames.count);
    interner_reserve(&profile->caller_rows, sums->frames.count, sizeof(struct sample));
    return sums;
}

void caller_sums_free(struct caller_sums *sums)
{
    if (!sums)
        return;
    free(sums->frame_ids);
    interner_free(&sums->family_ids);
    array_free(&sums->frames);
    array_free(&sums->families);
    array_free(&sums->expanded);
    array_free(&sums->ends);
    array_free(&sums->distinct);
    array_free(&sums->relatives);
    free(sums);
}

static void find_distinct_frames(struct caller_sums *sums, const id_list *stack)
{
    uint32_t number = ++sums->stack_count;
    sums->distinct.count = 0;
    array_each (location, stack) {
        for (uint32_t i = sums->ends.items[*location]; i < sums->ends.items[*location + 1]; i++) {
            struct frame *frame = &sums->frames.items[sums->expanded.items[i]];
            if (frame->last_stack == number)
                continue;
            frame->last_stack = number;
            struct family *family = &sums->families.items[frame->family];
            *family = (struct family){number, family->last_stack == number ? family->frame_count + 1 : 1};
            sums->distinct.items[sums->distinct.count++] = sums->expanded.items[i];
        }
    }
}

// Returns the stack of the frame at that place and its later relatives, which are then done with.
static uint32_t take_family(struct caller_sums *sums, size_t first)
{
    uint32_t id = sums->frames.items[sums->distinct.items[first]].family;
    sums->relatives.count = 0;
    for (size_t i = first; sums->families.items[id].frame_count; i++) {
        const struct frame *frame = &sums->frames.items[sums->distinct.items[i]];
        if (frame->family != id)
            continue;
        array_push(&sums->relatives, frame->location);
        sums->families.items[id].frame_count--;
    }
    return profile_add_stack(sums->profile, sums->relatives.items, sums->relatives.count);
}

// NULL if the frame went into the row of an earlier relative.
static struct value *row_of(struct caller_sums *sums, size_t place, uint32_t labels)
{
    struct profile *profile = sums->profile;
    struct frame *frame = &sums->frames.items[sums->distinct.items[place]];
    uint32_t relatives = sums->families.items[frame->family].frame_count;
    if (!relatives)
        return NULL;
    if (relatives == 1 && frame->labels == labels + 1)
        return profile->caller_values.items + frame->values;
    struct value *row =
        profile_add_caller_row(profile, (struct sample){take_family(sums, place), labels, false});
    if (relatives == 1) {
        frame->labels = labels + 1;
        frame->values = (uint32_t)(row - profile->caller_values.items);
    }
    return row;
}

uint32_t caller_sums_add(struct caller_sums *sums, const id_list *stack, uint32_t labels,
                         const struct value *values)
{
    if (!stack->count)
        return profile_add_stack(sums->profile, stack->items, 0);
    find_distinct_frames(sums, stack);
    uint32_t leaf = take_family(sums, 0);
    for (size_t place = 1; place < sums->distinct.count; place++) {
        struct value *row = row_of(sums, place, labels);
        for (size_t event = 0; row && event < sums->profile->events.count; event++)
            value_add(&row[event], values[event]);
    }
    return leaf;
}
