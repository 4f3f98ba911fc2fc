// Pairs the scripts of two profiles. Files are paired by the longest tail of their paths that only they
// share. That alone would also pair the utils.py of two libraries, so something else must bear it out.
#include "profile/script_pairs.h"

#include "profile/script_frames.h"
#include "profile/script_names.h"

#define SEVERAL UINT32_MAX

struct candidate {
    uint32_t modules[2];
    size_t tail_length; // in names; SIZE_MAX for equal paths
    bool is_certain;
};

struct pairing {
    const struct profile *const *sides;
    uint32_t *candidate_of[2]; // by side and then by module: its candidate plus one, or 0
    ARRAY(struct candidate) candidates;
};

static const char *path_of(const struct pairing *pairing, size_t side, uint32_t module)
{
    return profile_string(pairing->sides[side], profile_module(pairing->sides[side], module)->path);
}

static void add_candidates(struct pairing *pairing, size_t tail_length)
{
    struct owners {
        uint32_t of[2]; // by side: a module plus one, 0, or SEVERAL
    };
    SCOPED(interner_free) struct interner tails = {0};
    SCOPED_ARRAY ARRAY(struct owners) owners = {0};
    for (size_t side = 0; side < 2; side++) {
        for (uint32_t id = 0; id < pairing->sides[side]->modules.count; id++) {
            const char *language = profile_language(pairing->sides[side], id);
            if (!language || pairing->candidate_of[side][id])
                continue;
            SCOPED_MEMORY char *key =
                format_string("%s %s", language, path_tail(path_of(pairing, side, id), tail_length));
            uint32_t tail = interner_add(&tails, key, strlen(key));
            struct owners *found = tail < owners.count ? &owners.items[tail] : array_extend(&owners, 1);
            found->of[side] = found->of[side] ? SEVERAL : id + 1;
        }
    }
    array_each (found, &owners) {
        if (!found->of[0] || !found->of[1] || found->of[0] == SEVERAL || found->of[1] == SEVERAL)
            continue;
        array_push(
            &pairing->candidates,
            (struct candidate){{found->of[0] - 1, found->of[1] - 1}, tail_length, tail_length == SIZE_MAX});
        for (size_t side = 0; side < 2; side++)
            pairing->candidate_of[side][found->of[side] - 1] = (uint32_t)pairing->candidates.count;
    }
}

// Names such as <module> are in every file, and prove nothing.
static void confirm_by_functions(struct pairing *pairing)
{
    SCOPED(interner_free) struct interner names = {0};
    for (size_t side = 0; side < 2; side++) {
        for (uint32_t id = 0; id < interner_count(&pairing->sides[side]->functions); id++) {
            const struct function *function = profile_function(pairing->sides[side], id);
            const char *name = profile_string(pairing->sides[side], function->name);
            uint32_t candidate = pairing->candidate_of[side][function->module];
            if (!candidate || *name == '<')
                continue;
            SCOPED_MEMORY char *key = format_string("%u %s", candidate, name);
            if (side == 0)
                interner_add(&names, key, strlen(key));
            else if (interner_find(&names, key, strlen(key), &(uint32_t){0}))
                pairing->candidates.items[candidate - 1].is_certain = true;
        }
    }
}

// Returns, by module, whether it has the outermost script frame of a complete stack, as a program's main file
// does. The caller frees the array.
static bool *find_main_files(const struct profile *profile)
{
    bool *is_main = allocate(profile->modules.count, sizeof *is_main);
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        size_t depth;
        const uint32_t *stack = profile_stack(profile, profile_sample(profile, id)->stack, &depth);
        while (depth && !location_is_script(profile, stack[depth - 1]))
            depth--;
        if (depth && !profile_sample(profile, id)->truncated)
            is_main[profile_location(profile, stack[depth - 1])->module] = true;
    }
    return is_main;
}

static void confirm_main_files(struct pairing *pairing)
{
    SCOPED_MEMORY bool *first = find_main_files(pairing->sides[0]);
    SCOPED_MEMORY bool *second = find_main_files(pairing->sides[1]);
    array_each (candidate, &pairing->candidates)
        candidate->is_certain |= first[candidate->modules[0]] && second[candidate->modules[1]];
}

// A file has moved if another one is known to have moved between the same two folders.
static void confirm_by_moves(struct pairing *pairing)
{
    SCOPED(interner_free) struct interner folder_ids = {0};
    SCOPED(interner_free) struct interner moves = {0};
    SCOPED_MEMORY uint32_t *move_of = allocate(pairing->candidates.count, sizeof *move_of);
    SCOPED_MEMORY bool *is_known = allocate(pairing->candidates.count, sizeof *is_known);
    for (size_t i = 0; i < pairing->candidates.count; i++) {
        const struct candidate *candidate = &pairing->candidates.items[i];
        uint32_t folders[2];
        for (size_t side = 0; side < 2; side++) {
            const char *path = path_of(pairing, side, candidate->modules[side]);
            folders[side] =
                interner_add(&folder_ids, path, (size_t)(path_tail(path, candidate->tail_length) - path));
        }
        move_of[i] = interner_add(&moves, folders, sizeof folders);
        is_known[move_of[i]] |= candidate->is_certain;
    }
    for (size_t i = 0; i < pairing->candidates.count; i++)
        pairing->candidates.items[i].is_certain = is_known[move_of[i]];
}

static uint32_t joint_module(struct profile *joint, const struct pairing *pairing, size_t side, uint32_t id)
{
    uint32_t number = pairing->candidate_of[side][id];
    const struct candidate *candidate = number ? &pairing->candidates.items[number - 1] : NULL;
    const char *path = candidate && candidate->is_certain ? path_of(pairing, 0, candidate->modules[0])
                                                          : path_of(pairing, side, id);
    return profile_add_module(joint, (struct module){.path = profile_add_string(joint, path),
                                                     .kind = profile_module(pairing->sides[side], id)->kind});
}

void pair_script_modules(struct profile *joint, const struct profile *const sides[2],
                         uint32_t *const joint_modules[2])
{
    SCOPED_MEMORY uint32_t *first = allocate(sides[0]->modules.count, sizeof *first);
    SCOPED_MEMORY uint32_t *second = allocate(sides[1]->modules.count, sizeof *second);
    struct pairing pairing = {.sides = sides, .candidate_of = {first, second}};
    if (profile_has_scripts(sides[0]) && profile_has_scripts(sides[1])) {
        add_candidates(&pairing, SIZE_MAX);
        for (size_t length = LONGEST_PATH_TAIL; length; length--)
            add_candidates(&pairing, length);
        confirm_by_functions(&pairing);
        confirm_main_files(&pairing);
        confirm_by_moves(&pairing);
    }
    for (size_t side = 0; side < 2; side++)
        for (uint32_t id = 0; id < sides[side]->modules.count; id++)
            if (profile_language(sides[side], id))
                joint_modules[side][id] = joint_module(joint, &pairing, side, id);
    array_free(&pairing.candidates);
}

struct definition {
    uint32_t module, side, function;
    const char *name;
    uint64_t first_line;
};

static int by_name(const struct definition *a, const struct definition *b)
{
    return COMPARE(a->module, b->module) ?: strcmp(a->name, b->name);
}

static int by_name_side_and_line(const void *left, const void *right)
{
    const struct definition *a = left, *b = right;
    int order = by_name(a, b) ?: COMPARE(a->side, b->side);
    return order ?: COMPARE(a->first_line, b->first_line);
}

// The functions of one name and file are paired in their order if both sides have equally many. Otherwise
// there is no telling which is missing, and only those at the same line meet.
uint64_t *pair_first_lines(const struct profile *const sides[2], uint32_t *const joint_modules[2])
{
    uint64_t *lines = allocate(interner_count(&sides[1]->functions), sizeof *lines);
    SCOPED_ARRAY ARRAY(struct definition) all = {0};
    for (uint32_t side = 0; side < 2; side++) {
        for (uint32_t id = 0; id < interner_count(&sides[side]->functions); id++) {
            const struct function *function = profile_function(sides[side], id);
            if (profile_language(sides[side], function->module))
                array_push(&all,
                           (struct definition){joint_modules[side][function->module], side, id,
                                               profile_string(sides[side], function->name), function->start});
        }
    }
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, by_name_side_and_line);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        size_t counts[2] = {0, 0};
        for (; end < all.count && by_name(&all.items[first], &all.items[end]) == 0; end++)
            counts[all.items[end].side]++;
        for (size_t i = first + counts[0]; i < end; i++)
            lines[all.items[i].function] = all.items[counts[0] == counts[1] ? i - counts[0] : i].first_line;
    }
    return lines;
}
