// Leads from a thread's system stack back to the goroutine for which Go's runtime is working there. A saved
// frame pointer would not do, because the runtime may have moved the goroutine's stack meanwhile.
#pragma once

#include "maps/unwind_step.h"

// Fields of the runtime's g and m that have had these places in every version, on 64-bit processors.
enum {
    GO_G_STACK_TOP = 8,
    GO_G_THREAD = 48,
    GO_G_SAVED_SP = 56,
    GO_M_SYSTEM_G = 0,
    GO_SMALLEST_STACK = 2048,
    GO_MOST_PUSHED_BYTES = 16 // on the system stack, by the function that switches to it
};

UNWIND_INLINE bool unwind_leaves_system_stack(const struct unwind_rule *rule)
{
    return rule->kind > UNWIND_KIND_STEP;
}

// Before it calls C, the runtime saves the goroutine and the depth of its stack, side by side.
UNWIND_INLINE enum unwind_result unwind_find_caller_of_c(struct unwinder *unwinder,
                                                         struct unwind_state *state, __u64 g_place)
{
    __u64 *sp = &state->registers[UNWIND_SP], *value = &state->registers[UNWIND_CFA];
    if (!unwind_read_stack(unwinder, *sp + g_place, value) ||
        !unwind_read_stack(unwinder, *sp + g_place + (state->architecture == UNWIND_ARM64 ? 8 : -8), sp) ||
        !unwind_read_stack(unwinder, *value + GO_G_STACK_TOP, value))
        return UNWIND_UNREADABLE;
    *sp = *value - *sp;
    return UNWIND_STEPPED;
}

// The sampled code may have used the register of the running g for something else. So it is believed only if
// it leads to a thread whose system stack starts at this very frame. Leaves the goroutine in UNWIND_EXTRA.
UNWIND_INLINE enum unwind_result unwind_find_goroutine(struct unwinder *unwinder, struct unwind_state *state,
                                                       __u64 current_g_field)
{
    __u64 *sp = &state->registers[UNWIND_SP], *value = &state->registers[UNWIND_CFA];
    __u64 *found = &state->registers[UNWIND_EXTRA];
    if (!unwind_read_stack(unwinder, state->go_g + GO_G_THREAD, found) ||
        !unwind_read_stack(unwinder, *found + GO_M_SYSTEM_G, value) ||
        !unwind_read_stack(unwinder, *found + current_g_field, found) ||
        !unwind_read_stack(unwinder, *value + GO_G_SAVED_SP, value))
        return UNWIND_UNREADABLE;
    if (*value - *sp > GO_MOST_PUSHED_BYTES)
        return UNWIND_UNSUPPORTED;
    state->known |= 1U << UNWIND_EXTRA;
    state->spilled &= ~(1U << UNWIND_EXTRA);
    return unwind_read_stack(unwinder, *found + GO_G_SAVED_SP, sp) ? UNWIND_STEPPED : UNWIND_UNREADABLE;
}

// Moves the stack pointer to where the goroutine left it, and makes the rule an ordinary one that goes on
// from there. Until then, the rule's cfa_addend is the last argument of one of the functions above. Any other
// rule is left as it is.
UNWIND_INLINE enum unwind_result
unwind_leave_system_stack(struct unwinder *unwinder, struct unwind_state *state, struct unwind_rule *rule)
{
    if (!unwind_leaves_system_stack(rule))
        return UNWIND_STEPPED;
    __u32 kind = rule->kind;
    __u64 argument = (__u16)rule->cfa_addend;
    rule->kind = UNWIND_KIND_STEP;
    rule->cfa_addend = 0;
    if (kind == UNWIND_KIND_GO_GROWS_STACK && !(state->known >> UNWIND_EXTRA & 1))
        return UNWIND_REACHED_ROOT;
    if (!(state->known >> UNWIND_SP & 1))
        return UNWIND_UNSUPPORTED;
    return kind == UNWIND_KIND_GO_CALLS_C ? unwind_find_caller_of_c(unwinder, state, argument)
                                          : unwind_find_goroutine(unwinder, state, argument);
}
