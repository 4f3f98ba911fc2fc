// Ranks functions, and finds the one to annotate. When a name matches no function, or several, the error says
// what to type instead.
#include "report/annotate/hot_functions.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/parse.h"
#include "base/text_stream.h"
#include "profile/amounts.h"
#include "profile/function_match.h"
#include "report/names.h"

enum {
    MOST_CHOICES_LISTED = 6
};

uint32_t holding_function(const struct profile *profile, const struct location *location)
{
    size_t count;
    const struct line *lines = profile_lines(profile, location->lines, &count);
    uint32_t function = count ? lines[count - 1].function : NO_FUNCTION;
    return function != NO_FUNCTION && profile_function(profile, function)->inlined ? NO_FUNCTION : function;
}

static struct code_group group_of(const struct profile *profile, uint32_t function)
{
    return (struct code_group){.module = profile_function(profile, function)->module, .function = function};
}

char *short_function_symbol(const struct profile *profile, uint32_t function, const struct short_names *names)
{
    struct code_groups groups = {.profile = profile, .keys = KEY_BIT(KEY_FUNC), .short_names = names};
    struct code_group group = group_of(profile, function);
    return code_group_symbol(&groups, &group);
}

char *function_symbol(const struct profile *profile, uint32_t function)
{
    return short_function_symbol(profile, function, NULL);
}

static int hottest_first(const void *left, const void *right, void *profile)
{
    const struct hot_function *a = left, *b = right;
    struct code_group first = group_of(profile, a->function), second = group_of(profile, b->function);
    return COMPARE(b->self.weight, a->self.weight) ?: code_group_compare(profile, &first, &second);
}

// Lists the functions with the hottest first, and those that only appear as callers last.
static hot_function_list hot_functions_of(const struct profile *profile)
{
    uint32_t count = interner_count(&profile->functions);
    SCOPED_MEMORY struct value *sums = allocate(count, sizeof *sums);
    SCOPED_MEMORY uint32_t *same = same_functions(profile);
    for (uint32_t sample = 0; sample < profile_sample_count(profile); sample++) {
        size_t depth;
        const uint32_t *stack = profile_stack(profile, profile_sample(profile, sample)->stack, &depth);
        uint32_t function =
            depth ? holding_function(profile, profile_location(profile, *stack)) : NO_FUNCTION;
        if (function != NO_FUNCTION)
            value_add(&sums[same[function]], *profile_values(profile, sample));
    }
    hot_function_list functions = {0};
    for (uint32_t id = 0; id < count; id++)
        if (same[id] == id && !profile_function(profile, id)->inlined)
            array_push(&functions, (struct hot_function){id, sums[id]});
    if (functions.count)
        qsort_r(functions.items, functions.count, sizeof *functions.items, hottest_first, (void *)profile);
    return functions;
}

// Returns, for each function, whether it matches. The caller frees the array.
static bool *functions_matching(const struct profile *profile, const char *wanted)
{
    uint64_t address;
    if (strncasecmp(wanted, "0x", 2) != 0 || !parse_number("", wanted, 0, UINT64_MAX, &address)) {
        SCOPED_CODE_MATCH struct code_match match = code_matching_name(profile, wanted);
        return TAKE(match.functions);
    }
    bool *matches = allocate(interner_count(&profile->functions), sizeof *matches);
    SCOPED_MEMORY uint32_t *same = same_functions(profile);
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++) {
        const struct location *location = profile_location(profile, id);
        uint32_t function = holding_function(profile, location);
        if (function != NO_FUNCTION && !location_is_script(profile, id))
            matches[same[function]] |=
                address == shown_address(profile, location->module, location->address) ||
                address ==
                    shown_address(profile, location->module, profile_function(profile, function)->start);
    }
    return matches;
}

static bool fail_unknown(const struct profile *profile, const char *name)
{
    SCOPED_CODE_MATCH struct code_match match = code_matching_name(profile, name);
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++) {
        uint32_t function = holding_function(profile, profile_location(profile, id));
        if (match.locations[id].outermost && function != NO_FUNCTION) {
            SCOPED_SHORT_NAMES struct short_names names = short_function_names(profile);
            SCOPED_MEMORY char *symbol = short_function_symbol(profile, function, &names);
            return fail_usage("'%s' is inlined; annotate a function that holds it, such as '%s'", name,
                              symbol);
        }
    }
    const char *nearest = nearest_function_name(profile, name);
    return nearest && *nearest
               ? fail_usage("no sample is in '%s'; did you mean '%s'?", name, nearest)
               : fail_usage("no sample is in '%s'; `ktally report --by func` lists the names", name);
}

static char *place_of(const struct profile *profile, const struct function *function)
{
    const char *path = profile_string(profile, profile_module(profile, function->module)->path);
    return profile_language(profile, function->module)
               ? format_string("%.200s:%" PRIu64, path_tail(path, 2), function->start)
               : format_string("0x%" PRIx64, shown_address(profile, function->module, function->start));
}

static bool fail_ambiguous(const struct profile *profile, const char *name, const hot_function_list *choices)
{
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    struct count_unit unit = profile_count_unit(profile, 0);
    SCOPED_SHORT_NAMES struct short_names names = short_function_names(profile);
    for (size_t i = 0; i < choices->count && i < MOST_CHOICES_LISTED; i++) {
        const struct function *function = profile_function(profile, choices->items[i].function);
        SCOPED_MEMORY char *symbol = short_function_symbol(profile, choices->items[i].function, &names);
        SCOPED_MEMORY char *place = place_of(profile, function);
        fprintf(out, "%s'%s#%zu' for %.200s at %s (%s %s)", i ? ", " : "", name, i + 1, symbol, place,
                amount_number(choices->items[i].self, &unit).digits, unit.is_time ? "s" : "samples");
    }
    SCOPED_MEMORY char *list = text_stream_close(&stream);
    return fail_usage("'%s' means %zu function%s; give %s", name, choices->count,
                      choices->count == 1 ? "" : "s", list);
}

// Cuts an ending such as "#2" off the name, and returns its number. Returns 0 if there is no such ending.
static size_t take_rank(char *name)
{
    char *mark = strrchr(name, '#');
    uint64_t rank;
    if (!mark || !parse_number("", mark + 1, 1, UINT32_MAX, &rank))
        return 0;
    *mark = '\0';
    return (size_t)rank;
}

bool hot_function_find(const struct profile *profile, const char *wanted, uint32_t *function)
{
    SCOPED_ARRAY hot_function_list functions = hot_functions_of(profile);
    if (!wanted) {
        if (!functions.count || !functions.items[0].self.count)
            return fail("no sample is in a known function; `ktally report` shows where they are");
        *function = functions.items[0].function;
        return true;
    }
    SCOPED_MEMORY char *name = copy_string(wanted);
    size_t rank = take_rank(name);
    SCOPED_MEMORY bool *matches = functions_matching(profile, name);
    SCOPED_ARRAY hot_function_list choices = {0};
    array_each (each, &functions)
        if (matches[each->function])
            array_push(&choices, *each);
    if (!choices.count)
        return fail_unknown(profile, name);
    if (rank ? rank > choices.count : choices.count > 1)
        return fail_ambiguous(profile, name, &choices);
    *function = choices.items[rank ? rank - 1 : 0].function;
    return true;
}
