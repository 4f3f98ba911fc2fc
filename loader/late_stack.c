#include "loader/late_stack.h"

#include "maps/unwind_step.h"

struct code_mapping {
    uint64_t start, end;
    struct code_site first;
};

struct unwind_world {
    const uint32_t *table;
    size_t table_words;
    uint64_t start;
    size_t size;
    uint32_t unreadable_pages;
    uint8_t bytes[];
};

struct late_stack {
    struct snapshot_row row;
    struct unwind_state state;
    bool is_whole;
    ARRAY(struct code_mapping) mappings;
    ARRAY(struct code_site) callers;
    struct unwind_world *world;
};

static inline __u32 unwind_read_table(struct unwind_world *world, __u32 index)
{
    return index < world->table_words ? world->table[index] : 0;
}

static inline bool unwind_read_stack(struct unwind_world *world, __u64 address, __u64 *value)
{
    uint64_t offset = address - world->start;
    if (offset >= world->size || offset + sizeof *value > world->size ||
        world->unreadable_pages >> offset / COPY_PAGE_BYTES & 1)
        return false;
    memcpy(value, world->bytes + offset, sizeof *value);
    return true;
}

struct late_stack *late_stack_new(const struct stack_copy *copy, const struct snapshot_row *row,
                                  struct registry *registry)
{
    struct late_stack *stack = allocate(1, sizeof *stack);
    *stack = (struct late_stack){.row = *row, .state = copy->state, .is_whole = copy->is_whole};
    for (const struct mapping *mapping = copy->mappings; mapping < copy->mappings + copy->mapping_count;
         mapping++) {
        struct source *source = source_hold(registry_use(registry, frame_source(mapping->first_frame)));
        struct code_site first = {source, source_position(source, mapping->first_frame & POSITION_MASK)};
        array_push(&stack->mappings, (struct code_mapping){mapping->start, mapping->end, first});
    }
    size_t size = (size_t)copy->pages * COPY_PAGE_BYTES;
    stack->world = allocate(1, sizeof *stack->world + size);
    *stack->world =
        (struct unwind_world){.start = copy->start, .size = size, .unreadable_pages = copy->unreadable_pages};
    memcpy(stack->world->bytes, copy + 1, size);
    return stack;
}

size_t late_stack_size(const struct late_stack *stack)
{
    return sizeof *stack + stack->world->size;
}

static bool find_site(const struct late_stack *stack, struct code_site *site)
{
    uint64_t address = unwind_address(&stack->state);
    array_each (mapping, &stack->mappings) {
        if (address >= mapping->start && address < mapping->end) {
            *site = (struct code_site){mapping->first.source,
                                       mapping->first.position + (address - mapping->start)};
            return true;
        }
    }
    return false;
}

static struct unwind_rule find_rule(struct late_stack *stack, struct unwind_store *store,
                                    struct code_site site)
{
    struct unwind_rule rule = {0};
    stack->world->table = unwind_store_load(store, site.source, &stack->world->table_words);
    if (stack->world->table)
        unwind_find_rule(stack->world, site.position, &rule);
    else if (site.source->unwinding == UNWINDING_FRAME_POINTER)
        rule = unwind_frame_pointer_rule(stack->state.architecture);
    return rule;
}

static enum truncation unwind_callers(struct late_stack *stack, struct unwind_store *store)
{
    // The first site is the row's last frame.
    bool is_first = true;
    for (struct code_site site; find_site(stack, &site); is_first = false) {
        struct unwind_rule rule = find_rule(stack, store, site);
        site.position += trampoline_adjustment(&stack->state, &rule);
        if (!is_first)
            array_push(&stack->callers, site);
        enum unwind_result result = unwind_step(stack->world, &stack->state, &rule);
        if (result == UNWIND_UNREADABLE && !stack->is_whole)
            return TRUNCATED_NOT_READY;
        if (result != UNWIND_STEPPED)
            return unwind_truncation(result);
        if (stack->row.depth + stack->callers.count == MAX_FRAMES)
            return TRUNCATED_DEPTH;
    }
    return stack->mappings.count == COPY_MAX_MAPPINGS ? TRUNCATED_NOT_READY : TRUNCATED_BAD_FRAME;
}

void late_stack_unwind(struct late_stack *stack, struct unwind_store *store)
{
    stack->row.truncation = unwind_callers(stack, store);
}

void late_stack_count(struct late_stack *stack, struct snapshot *snapshot)
{
    array_each (caller, &stack->callers)
        stack->row.key.sites[stack->row.depth++] = snapshot_add_site(snapshot, *caller);
    snapshot_add_sent_row(snapshot, &stack->row);
    array_each (mapping, &stack->mappings)
        source_release(mapping->first.source);
    array_free(&stack->mappings);
    array_free(&stack->callers);
    free(stack->world);
    free(stack);
}
