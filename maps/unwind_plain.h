// A shorter form of unwind_step, for the *plain* rules that compilers give nearly every frame. Such a frame
// ends at a fixed distance from the stack pointer or the frame pointer, and holds its return address.
//
// It takes a step only where unwind_step would take the same one, and leaves every other case to that.
#pragma once

#include "maps/unwind_step.h"

enum {
    UNWIND_IN_FRAME = UNWIND_CFA | UNWIND_LOAD
};

UNWIND_INLINE bool unwind_is_plain_source(__u32 number, __u32 source, __s32 offset)
{
    return source == UNWIND_IN_FRAME || source == UNWIND_LOST || (source == number && offset == 0);
}

UNWIND_INLINE bool unwind_rule_is_plain(const struct unwind_rule *rule)
{
    return rule->kind == UNWIND_KIND_STEP && !(rule->flags | rule->cfa_index | rule->cfa_addend) &&
           (rule->cfa_base == UNWIND_SP || rule->cfa_base == UNWIND_FP) && rule->pc_base == UNWIND_IN_FRAME &&
           unwind_is_plain_source(UNWIND_FP, rule->fp_base, rule->fp_offset) &&
           unwind_is_plain_source(UNWIND_EXTRA, rule->extra_base, rule->extra_offset);
}

// A plain step keeps this true.
UNWIND_INLINE bool unwind_state_is_plain(const struct unwind_state *state)
{
    return state->architecture != UNWIND_I386 && (state->known & ~state->spilled) >> UNWIND_SP;
}

// The includer defines this. It is like unwind_read_stack, but may fail for any word that is not at hand.
static inline bool unwind_peek_stack(struct unwinder *unwinder, __u64 address, __u64 *value);

// Finds the frame's end and its return address, and changes nothing. False if unwind_step must decide.
UNWIND_INLINE bool unwind_find_plain_caller(struct unwinder *unwinder, const struct unwind_state *state,
                                            const struct unwind_rule *rule, __u64 *cfa, __u64 *pc)
{
    __u64 sp = state->registers[UNWIND_SP], base = sp;
    if (rule->cfa_base == UNWIND_FP) {
        base = state->registers[UNWIND_FP];
        if (!(state->known >> UNWIND_FP & 1) ||
            ((state->spilled >> UNWIND_FP & 1) && !unwind_peek_stack(unwinder, base, &base)))
            return false;
    }
    *cfa = base + (__u64)(__s64)rule->cfa_offset;
    if (*cfa <= sp || *cfa % sizeof(__u64) ||
        !unwind_peek_stack(unwinder, *cfa + (__u64)(__s64)rule->pc_offset, pc))
        return false;
    *pc &= state->pc_mask;
    return *pc != 0;
}

UNWIND_INLINE void unwind_follow_plainly(struct unwind_state *state, const __u32 number, __u32 source,
                                         __s32 offset, __u64 cfa)
{
    if (source == UNWIND_IN_FRAME) {
        state->registers[number] = cfa + (__u64)(__s64)offset;
        state->known |= 1U << number;
        state->spilled |= 1U << number;
    } else if (source == UNWIND_LOST) {
        state->known &= ~(1U << number);
    }
}

// Moves to the caller that was found. After the last such step, call unwind_end_plain_steps.
UNWIND_INLINE void unwind_take_plain_step(struct unwind_state *state, const struct unwind_rule *rule,
                                          __u64 cfa, __u64 pc)
{
    __u32 step = state->steps++ % UNWIND_TRAIL_LENGTH;
    state->trail_kept[step] = rule->kept;
    state->trail_pc_places[step] = cfa + (__u64)(__s64)rule->pc_offset;
    state->registers[UNWIND_SP] = cfa;
    state->pc = pc;
    unwind_follow_plainly(state, UNWIND_FP, rule->fp_base, rule->fp_offset, cfa);
    unwind_follow_plainly(state, UNWIND_EXTRA, rule->extra_base, rule->extra_offset, cfa);
}

UNWIND_INLINE void unwind_end_plain_steps(struct unwind_state *state)
{
    state->registers[UNWIND_CFA] = state->registers[UNWIND_SP];
    state->known &= 1U << UNWIND_FP | 1U << UNWIND_EXTRA | 1U << UNWIND_SP;
    state->spilled &= state->known;
    state->pc_is_exact = 0;
}
