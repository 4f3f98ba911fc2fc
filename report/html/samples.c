// Writes the page's samples. The samples are sorted by their stacks, so that each need only say how it
// differs from the one before. They are printed as they are read, since a small file of deep stacks can have
// many millions of frames.
#include "report/html/samples.h"

#include <inttypes.h>

#include "profile/amounts.h"
#include "profile/waits.h"
#include "report/html/frames.h"
#include "report/html/script_json.h"

#define LARGEST_EXACT_NUMBER ((UINT64_C(1) << 53) - 1) // in JavaScript

// A stack as the page has it: outermost first, and never empty.
struct page_stack {
    const uint32_t *locations; // leaf first
    size_t depth;              // with the made-up root
    bool has_made_up_root;
    uint32_t root;
};

struct sorted_samples {
    const struct profile *profile;
    id_list ids;
};

static struct page_stack stack_of(const struct profile *profile, uint32_t id)
{
    const struct sample *sample = profile_sample(profile, id);
    struct page_stack stack = {0};
    stack.locations = profile_stack(profile, sample->stack, &stack.depth);
    stack.has_made_up_root = sample->truncated || !stack.depth;
    stack.root =
        interner_count(&profile->locations) + (sample->truncated ? LOCATION_TRUNCATED : LOCATION_NONE);
    stack.depth += stack.has_made_up_root;
    return stack;
}

static uint32_t location_at(const struct page_stack *stack, size_t level)
{
    return stack->has_made_up_root && !level ? stack->root : stack->locations[stack->depth - 1 - level];
}

static size_t shared_depth(const struct page_stack *a, const struct page_stack *b)
{
    size_t level = 0;
    while (level < a->depth && level < b->depth && location_at(a, level) == location_at(b, level))
        level++;
    return level;
}

static int by_stack(const void *left, const void *right, void *profile)
{
    uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
    struct page_stack a = stack_of(profile, first), b = stack_of(profile, second);
    size_t level = shared_depth(&a, &b);
    if (level < a.depth && level < b.depth)
        return COMPARE(location_at(&a, level), location_at(&b, level));
    return COMPARE(a.depth, b.depth) ?: COMPARE(first, second);
}

static const char *comma_before(const struct sorted_samples *samples, const uint32_t *id)
{
    return id == samples->ids.items ? "" : ",";
}

static void print_stacks(const struct sorted_samples *samples, FILE *out)
{
    struct page_stack previous = {0};
    fputs("\"stacks\":[", out);
    array_each (id, &samples->ids) {
        struct page_stack stack = stack_of(samples->profile, *id);
        size_t level = shared_depth(&previous, &stack);
        fprintf(out, "%s%zu,%zu", comma_before(samples, id), level, stack.depth - level);
        for (; level < stack.depth; level++)
            fprintf(out, ",%" PRIu32, location_at(&stack, level));
        previous = stack;
    }
    fputs("],\n", out);
}

static void print_system_depths(const struct sorted_samples *samples, FILE *out)
{
    array_each (id, &samples->ids) {
        const struct sample *sample = profile_sample(samples->profile, *id);
        size_t depth;
        const uint32_t *stack = profile_stack(samples->profile, sample->stack, &depth);
        fprintf(out, "%s%zu", comma_before(samples, id),
                sample_system_depth(samples->profile, sample, stack, depth));
    }
}

static void print_values(const struct sorted_samples *samples, size_t event, enum value_kind kind, FILE *out)
{
    fprintf(out, "{\"name\":\"%s\",\"isMean\":%s,\"bySample\":[", value_types[kind].name,
            value_types[kind].display == SHOWN_AS_MEAN ? "true" : "false");
    array_each (id, &samples->ids) {
        uint64_t number = value_get(profile_values(samples->profile, *id)[event], kind);
        const char *quote = number > LARGEST_EXACT_NUMBER ? "\"" : "";
        fprintf(out, "%s%s%" PRIu64 "%s", comma_before(samples, id), quote, number, quote);
    }
    fputs("]}", out);
}

static void print_event(const struct sorted_samples *samples, size_t index, FILE *out)
{
    const struct profile *profile = samples->profile;
    const struct profile_event *event = &profile->events.items[index];
    struct count_unit unit = profile_count_unit(profile, index);
    putc('{', out);
    script_json_member("name", script_json_text(profile_string(profile, event->name)), out);
    script_json_member("word", script_json_text(unit.word), out);
    script_json_member("isTime", json_boolean(unit.is_time), out);
    script_json_member("isClock",
                       json_boolean(strcmp(profile_string(profile, event->unit), "nanoseconds") == 0), out);
    script_json_member("summed", script_json_text(unit.summed), out);
    script_json_member("sumsTime", json_boolean(unit.sums_time), out);
    fputs("\"values\":[", out);
    FOR_EACH_VALUE (kind, values_of_keys(profile->keys)) {
        fputs(kind == VALUE_COUNT ? "" : ",\n", out);
        print_values(samples, index, kind, out);
    }
    fputs("]}", out);
}

void page_samples_print(const struct profile *profile, bool skips_system_frames, FILE *out)
{
    SCOPED_ARRAY id_list ids = {0};
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        array_push(&ids, id);
    if (ids.count)
        qsort_r(ids.items, ids.count, sizeof *ids.items, by_stack, (void *)profile);
    const struct sorted_samples samples = {profile, ids};
    print_stacks(&samples, out);
    fputs("\"systemDepths\":[", out);
    if (skips_system_frames)
        print_system_depths(&samples, out);
    fputs("],\n\"labelSets\":[", out);
    array_each (id, &samples.ids)
        fprintf(out, "%s%" PRIu32, comma_before(&samples, id), profile_sample(profile, *id)->labels);
    fputs("],\n\"events\":[", out);
    for (size_t event = 0; event < profile->events.count; event++) {
        fputs(event ? ",\n" : "", out);
        print_event(&samples, event, out);
    }
    putc(']', out);
}
