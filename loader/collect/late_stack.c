// Walks the pointers that were copied from a stack by the files' unwind tables.
#include "loader/collect/late_stack.h"

#include <sys/param.h>

#include "loader/collect/row_script.h"
#include "maps/unwind_go.h"
#include "maps/unwind_loop_frame.h"
#include "maps/unwind_search.h"

// A range of the sampled process's addresses that holds code.
struct code_mapping {
    uint64_t start, end;
    struct snapshot_frame first; // the frame for the address `start`
};

// What the shared unwinder reads through the unwind_* functions below, in place of the process's memory.
struct unwinder {
    const uint32_t *piece;
    uint64_t start, end;
    bool ran_off_copy, lacked_call;
    ARRAY(struct code_mapping) mappings;
    ARRAY(struct copied_pointer) pointers;
    ARRAY(struct copied_call) calls;
    ARRAY(uint64_t) after_calls; // the values of the registers that point just after a call
};

struct late_stack {
    struct unwind_state state;
    struct unwinder unwinder;
    ARRAY(struct snapshot_frame) frames; // those that the walk has passed, starting with the row's last
    struct snapshot_row *row;            // only as long as snapshot_row_size says
};

static inline __u32 unwind_read_table(struct unwinder *unwinder, __u32 index)
{
    return unwinder->piece[index];
}

static uint64_t address_of_pointer(const struct unwinder *unwinder, const struct copied_pointer *pointer)
{
    return unwinder->start + (uint64_t)pointer->place * COPY_PLACE_BYTES;
}

// Returns the last pointer at or below an address in the stack, or NULL.
static const struct copied_pointer *pointer_up_to(const struct unwinder *unwinder, uint64_t address)
{
    size_t above = 0;
    for (size_t end = unwinder->pointers.count; above < end;) {
        size_t middle = above + (end - above) / 2;
        if (address_of_pointer(unwinder, &unwinder->pointers.items[middle]) <= address)
            above = middle + 1;
        else
            end = middle;
    }
    return above ? &unwinder->pointers.items[above - 1] : NULL;
}

static uint64_t value_of_pointer(const struct unwinder *unwinder, const struct copied_pointer *pointer)
{
    return pointer->offset + (pointer->target < TARGET_STACK ? unwinder->mappings.items[pointer->target].start
                                                             : unwinder->start);
}

static inline bool unwind_read_stack(struct unwinder *unwinder, __u64 address, __u64 *value)
{
    unwinder->ran_off_copy = address < unwinder->start || address >= unwinder->end;
    if (unwinder->ran_off_copy)
        return false;
    const struct copied_pointer *found = pointer_up_to(unwinder, address);
    uint64_t found_at = found ? address_of_pointer(unwinder, found) : 0;
    if (found && found->target == TARGET_UNREADABLE &&
        found_at / COPY_PAGE_BYTES == address / COPY_PAGE_BYTES)
        return false;
    *value = found && found_at == address ? value_of_pointer(unwinder, found) : 0;
    return true;
}

static int compare_with_call(const void *pointer, const void *call)
{
    return (int)*(const size_t *)pointer - ((const struct copied_call *)call)->pointer;
}

static const struct code_mapping *mapping_at(const struct unwinder *unwinder, uint64_t address)
{
    array_each (mapping, &unwinder->mappings)
        if (address >= mapping->start && address < mapping->end)
            return mapping;
    return NULL;
}

static inline bool unwind_is_generated(struct unwinder *unwinder, __u64 address)
{
    const struct code_mapping *mapping = mapping_at(unwinder, address);
    return mapping && mapping->first.source->identity.kind == SOURCE_JIT;
}

static inline __u32 unwind_describe_word(struct unwinder *unwinder, __u64 place, __u64 address, __u64 *callee)
{
    if (!mapping_at(unwinder, address - 1))
        return UNWIND_NOT_CODE;
    const struct copied_pointer *pointer = pointer_up_to(unwinder, place);
    size_t wanted = (size_t)(pointer - unwinder->pointers.items);
    const struct copied_call *found =
        pointer && unwinder->calls.count
            ? bsearch(&wanted, unwinder->calls.items, unwinder->calls.count, sizeof *found, compare_with_call)
            : NULL;
    unwinder->lacked_call |= !found;
    *callee = found && found->distance ? address + (uint64_t)found->distance : 0;
    return found ? found->call : UNWIND_CALL;
}

// Whether the last step led to an address that follows a call. That was in a register, or else in the stack.
static bool has_stepped_to_call(const struct late_stack *stack)
{
    const struct unwind_state *state = &stack->state;
    const struct unwinder *unwinder = &stack->unwinder;
    array_each (value, &unwinder->after_calls)
        if (*value == state->pc)
            return true;
    const struct copied_pointer *pointer =
        pointer_up_to(unwinder, state->trail_pc_places[(state->steps - 1) % UNWIND_TRAIL_LENGTH]);
    return pointer && pointer->follows_call && value_of_pointer(unwinder, pointer) == state->pc;
}

struct late_stack *late_stack_new(const struct stack_copy *copy, const struct snapshot_row *row,
                                  struct registry *registry)
{
    struct late_stack *stack = allocate(1, sizeof *stack);
    struct unwinder *unwinder = &stack->unwinder;
    stack->row = snapshot_row_copy(row);
    stack->state = copy->state;
    unwinder->start = copy->start;
    unwinder->end = copy->end;
    for (const struct mapping *mapping = copy->mappings; mapping < copy->mappings + copy->mapping_count;
         mapping++) {
        struct source *source = source_hold(registry_use(registry, frame_source(mapping->first_frame)));
        struct snapshot_frame first = {source, source_position(source, mapping->first_frame & POSITION_MASK)};
        array_push(&unwinder->mappings, (struct code_mapping){mapping->start, mapping->end, first});
    }
    memcpy(array_extend(&unwinder->calls, copy->call_count), copy->calls,
           copy->call_count * sizeof *copy->calls);
    memcpy(array_extend(&unwinder->pointers, copy->pointer_count), copy->pointers,
           copy->pointer_count * sizeof *copy->pointers);
    for (unsigned number = 0; number < UNWIND_REGISTERS; number++)
        if (copy->registers_after_calls >> number & 1)
            array_push(&unwinder->after_calls, copy->state.registers[number] & copy->state.pc_mask);
    return stack;
}

size_t late_stack_size(const struct late_stack *stack)
{
    return sizeof *stack + snapshot_row_size(stack->row) +
           stack->unwinder.pointers.capacity * sizeof(struct copied_pointer) +
           stack->unwinder.calls.capacity * sizeof(struct copied_call) +
           (stack->row->script.frames.capacity + stack->row->script.tail.frames.capacity) * sizeof(uint32_t) +
           stack->row->script.groups.capacity * sizeof(struct script_group);
}

static bool find_frame(const struct late_stack *stack, struct snapshot_frame *frame)
{
    uint64_t address = unwind_address(&stack->state);
    const struct code_mapping *mapping = mapping_at(&stack->unwinder, address);
    if (mapping)
        *frame = (struct snapshot_frame){mapping->first.source,
                                         mapping->first.position + (address - mapping->start)};
    return mapping;
}

struct snapshot_frame late_stack_awaited_frame(const struct late_stack *stack)
{
    struct snapshot_frame frame = {0};
    find_frame(stack, &frame);
    return frame;
}

void late_stack_list_callers(const struct late_stack *stack, const struct source *source,
                             offset_list *offsets)
{
    const struct unwinder *unwinder = &stack->unwinder;
    array_each (pointer, &unwinder->pointers) {
        if (!pointer->follows_call ||
            address_of_pointer(unwinder, pointer) < stack->state.registers[UNWIND_SP])
            continue;
        const struct snapshot_frame *first = &unwinder->mappings.items[pointer->target].first;
        if (first->source == source)
            array_push(offsets, first->position + pointer->offset - 1);
    }
}

// Returns false if the piece that holds the rule is not built yet.
static bool find_rule(struct late_stack *stack, const struct unwind_store *store, struct snapshot_frame frame,
                      struct unwind_rule *rule)
{
    *rule = (struct unwind_rule){0};
    if (!unwind_store_find(store, frame.source, frame.position, &stack->unwinder.piece))
        return false;
    if (stack->unwinder.piece)
        unwind_find_rule(&stack->unwinder, frame.position, rule);
    else if (frame.source->unwinding == UNWINDING_FRAME_POINTER)
        *rule = unwind_frame_pointer_rule(stack->state.architecture);
    else if (frame.source->unwinding == UNWINDING_PUSHES)
        *rule = unwind_pushes_rule(&frame.source->runtime_info->runtime);
    if (rule->kind == UNWIND_KIND_PUSHES)
        unwind_fit_to_jit(&stack->unwinder, &stack->state, &(struct unwind_scan){0}, rule);
    return true;
}

// Judges whether the frame pointer leads to this function's own frame record, or to an outer function's.
static enum unwind_verdict judge_record(struct late_stack *stack)
{
    struct unwind_scan scan;
    if (!unwind_begin_scan(&stack->unwinder, &stack->state, &scan))
        return UNWIND_OWN_RECORD;
    enum unwind_verdict verdict = unwind_judge_owner(&stack->unwinder, &stack->state, &scan);
    // If the copy's list of mappings is full, some may be missing, and return addresses that point into those
    // were dropped.
    if (verdict == UNWIND_UNDECIDED && stack->unwinder.mappings.count == COPY_MAX_MAPPINGS) {
        stack->unwinder.lacked_call = true;
        return UNWIND_IN_DOUBT;
    }
    for (size_t words = 0; words < UNWIND_LONGEST_SCAN && verdict == UNWIND_UNDECIDED; words++)
        verdict = unwind_scan_word(&stack->unwinder, &stack->state, &scan);
    return verdict;
}

// Returns TRUNCATED_NOT if the walk may follow the rule, and otherwise the reason to stop. It may adjust the
// rule to the instructions at the frame's address.
static enum truncation judge_frame(struct late_stack *stack, struct unwind_rule *rule)
{
    struct unwind_state *state = &stack->state;
    if (!unwind_review_doubt(state, rule))
        return TRUNCATED_UNSURE;
    if (unwind_needs_code(state, rule)) {
        // The copy has the instructions at its first frame only, and not those at a later frame that a signal
        // interrupted.
        if (stack->frames.count > 1)
            return TRUNCATED_NOT_READY;
        if (!unwind_fit_to_code(state, rule))
            return TRUNCATED_UNSURE;
    }
    enum unwind_verdict verdict = unwind_needs_scan(state, rule) ? judge_record(stack) : UNWIND_OWN_RECORD;
    if (verdict != UNWIND_OWN_RECORD && !state->frames_in_doubt)
        state->frames_in_doubt = 1;
    return verdict == UNWIND_OUTER_RECORD ? TRUNCATED_UNSURE : TRUNCATED_NOT;
}

static void pass_frame(struct late_stack *stack, struct snapshot_frame frame)
{
    array_push(&stack->frames, frame);
    stack->state.frames_in_doubt += stack->state.frames_in_doubt > 0;
}

// A return address of 0 marks some roots, but every word that was not copied reads as 0 too. So that root is
// believed only if nothing beyond it could be a caller.
static bool may_have_further_callers(const struct late_stack *stack)
{
    const struct unwinder *unwinder = &stack->unwinder;
    array_each (pointer, &unwinder->pointers)
        if (pointer->follows_call &&
            address_of_pointer(unwinder, pointer) >= stack->state.registers[UNWIND_SP])
            return true;
    return unwinder->mappings.count == COPY_MAX_MAPPINGS;
}

static bool has_reached_walker(const struct late_stack *stack)
{
    const struct source *source =
        stack->frames.count ? stack->frames.items[stack->frames.count - 1].source : NULL;
    return source && source->unwinding == UNWINDING_BY_WALKER;
}

// Returns false, with the reason in the row, when there is no caller to go on with.
static bool step_to_caller(struct late_stack *stack, struct unwind_rule *rule)
{
    enum truncation *reason = &stack->row->truncation;
    // A walker needs the process's memory, which was not copied.
    if (has_reached_walker(stack)) {
        *reason = TRUNCATED_NOT_READY;
        return false;
    }
    if ((*reason = judge_frame(stack, rule)) != TRUNCATED_NOT)
        return false;
    if (unwind_needs_recovery(&stack->state, rule))
        unwind_recover(&stack->state, rule->cfa_base);
    enum unwind_result result = unwind_leave_system_stack(&stack->unwinder, &stack->state, rule);
    if (result == UNWIND_STEPPED)
        result = unwind_step(&stack->unwinder, &stack->state, rule);
    if ((result == UNWIND_UNREADABLE && stack->unwinder.ran_off_copy) ||
        (result == UNWIND_REACHED_ROOT && !stack->state.pc && may_have_further_callers(stack)))
        *reason = TRUNCATED_NOT_READY;
    else if (result != UNWIND_STEPPED)
        *reason = unwind_truncation(result);
    else if ((rule->flags & UNWIND_INFERRED) && !has_stepped_to_call(stack))
        *reason = TRUNCATED_UNSURE;
    else if (stack->row->depth + stack->frames.count > MAX_FRAMES)
        *reason = TRUNCATED_DEPTH;
    return result == UNWIND_STEPPED && *reason == TRUNCATED_NOT;
}

bool late_stack_unwind(struct late_stack *stack, const struct unwind_store *store)
{
    for (struct snapshot_frame frame; find_frame(stack, &frame);) {
        struct unwind_rule rule;
        if (!find_rule(stack, store, frame, &rule))
            return false;
        frame.position += trampoline_adjustment(&stack->state, &rule);
        pass_frame(stack, frame);
        uint64_t sp = stack->state.registers[UNWIND_SP];
        if (!step_to_caller(stack, &rule))
            return true;
        row_script_note_native(&stack->row->script, stack->row->depth + stack->frames.count - 2, sp,
                               stack->state.registers[UNWIND_SP]);
    }
    stack->row->truncation = TRUNCATED_BAD_FRAME;
    return true;
}

void late_stack_give_up(struct late_stack *stack)
{
    pass_frame(stack, late_stack_awaited_frame(stack));
    stack->row->truncation = TRUNCATED_NOT_READY;
}

static void settle_truncation(struct late_stack *stack)
{
    // If the copy's list of mappings is full, a frame that seems not to be in code may be in a mapping that
    // was left out.
    if (stack->row->truncation == TRUNCATED_BAD_FRAME && stack->unwinder.mappings.count == COPY_MAX_MAPPINGS)
        stack->row->truncation = TRUNCATED_NOT_READY;
    if (stack->state.frames_in_doubt) {
        stack->row->truncation = stack->unwinder.lacked_call
                                     ? TRUNCATED_NOT_READY
                                     : truncation_in_doubt(&stack->state, stack->row->truncation);
        stack->frames.count -= stack->state.frames_in_doubt - 1;
    }
}

static void add_to_snapshot(struct late_stack *stack, struct snapshot *snapshot)
{
    settle_truncation(stack);
    struct snapshot_row row;
    memcpy(&row, stack->row, snapshot_row_size(stack->row));
    stack->row->script = (struct row_script){0};
    // The row's last frame is replaced, since only its rule tells whether it is a signal's trampoline.
    row.depth -= stack->frames.count > 0;
    array_each (frame, &stack->frames)
        row.key.frames[row.depth++] = snapshot_add_frame(snapshot, *frame);
    if (has_reached_walker(stack))
        row_script_join_tail(&row, stack->state.registers[UNWIND_SP]);
    snapshot_add_row(snapshot, &row);
}

void late_stack_count(struct late_stack *stack, struct snapshot *snapshot)
{
    if (snapshot)
        add_to_snapshot(stack, snapshot);
    else
        row_script_free(&stack->row->script);
    array_each (mapping, &stack->unwinder.mappings)
        source_release(mapping->first.source);
    array_free(&stack->unwinder.mappings);
    array_free(&stack->unwinder.pointers);
    array_free(&stack->unwinder.calls);
    array_free(&stack->unwinder.after_calls);
    array_free(&stack->frames);
    free(stack->row);
    free(stack);
}
