// A shorter form of unwind_step, for the *plain* rules that compilers give nearly every frame. Such a frame
// ends at a fixed distance from the stack pointer or the frame pointer, and holds its return address.
//
// It takes a step only where unwind_step would take the same one, and leaves every other case to that.
#pragma once

#include "maps/unwind_step.h"

// Where a plain frame has its caller's value of a register: this, or so many words below the frame's end.
enum {
    PLAIN_UNCHANGED = 0,
    PLAIN_LOST = 0xff,
    NOT_PLAIN = 0x100
};

enum plain_base {
    PLAIN_FROM_SP,
    PLAIN_FROM_FP,
    PLAIN_ROOT // The frame has no caller.
};

struct plain_rule {
    __u16 cfa_offset;
    __u16 kept;
    __u8 base; // an enum plain_base
    __u8 pc_place, fp_place, extra_place;
};

UNWIND_INLINE __u32 unwind_plain_place(__u32 number, __u32 source, __s32 offset)
{
    __u32 below = -(__u32)offset;
    if (source == (UNWIND_CFA | UNWIND_LOAD))
        return below % sizeof(__u64) || below / sizeof(__u64) - 1 >= PLAIN_LOST - 1 ? NOT_PLAIN
                                                                                    : below / sizeof(__u64);
    return source == UNWIND_LOST ? PLAIN_LOST : source == number && !offset ? PLAIN_UNCHANGED : NOT_PLAIN;
}

// Returns false, and changes nothing, if the rule has no plain form.
UNWIND_INLINE bool unwind_make_plain(const struct unwind_rule *rule, struct plain_rule *plain)
{
    if (rule->kind == UNWIND_KIND_ROOT && !rule->flags) {
        *plain = (struct plain_rule){.kept = rule->kept, .base = PLAIN_ROOT};
        return true;
    }
    if (rule->kind != UNWIND_KIND_STEP || rule->flags | rule->cfa_index | rule->cfa_addend ||
        (rule->cfa_base != UNWIND_SP && rule->cfa_base != UNWIND_FP) || (__u32)rule->cfa_offset >> 16 ||
        rule->pc_base != (UNWIND_CFA | UNWIND_LOAD))
        return false;
    __u32 pc = unwind_plain_place(UNWIND_REGISTERS, rule->pc_base, rule->pc_offset),
          fp = unwind_plain_place(UNWIND_FP, rule->fp_base, rule->fp_offset),
          extra = unwind_plain_place(UNWIND_EXTRA, rule->extra_base, rule->extra_offset);
    if ((pc | fp | extra) & NOT_PLAIN)
        return false;
    *plain = (struct plain_rule){rule->cfa_offset,
                                 rule->kept,
                                 rule->cfa_base == UNWIND_FP ? PLAIN_FROM_FP : PLAIN_FROM_SP,
                                 pc,
                                 fp,
                                 extra};
    return true;
}

// A plain step keeps this true.
UNWIND_INLINE bool unwind_state_is_plain(const struct unwind_state *state)
{
    return state->architecture != UNWIND_I386 && (state->known & ~state->spilled) >> UNWIND_SP;
}

UNWIND_INLINE void unwind_follow_plainly(struct unwind_state *state, const __u32 number, __u64 place,
                                         __u64 cfa)
{
    if (place == PLAIN_LOST) {
        state->known &= ~(1U << number);
    } else if (place != PLAIN_UNCHANGED) {
        state->registers[number] = cfa - place * sizeof(__u64);
        state->known |= 1U << number;
        state->spilled |= 1U << number;
    }
}

// Moves to the caller. Returns false, and changes nothing, at the root or if unwind_step must decide. After
// the last step, call unwind_end_plain_steps.
UNWIND_INLINE bool unwind_take_plain_step(struct unwinder *unwinder, struct unwind_state *state,
                                          const struct plain_rule *rule)
{
    __u64 cfa = state->registers[UNWIND_SP], pc;
    if (rule->base != PLAIN_FROM_SP) {
        cfa = state->registers[UNWIND_FP];
        if (rule->base == PLAIN_ROOT || !(state->known >> UNWIND_FP & 1) ||
            ((state->spilled >> UNWIND_FP & 1) && !unwind_read_stack(unwinder, cfa, &cfa)))
            return false;
    }
    cfa += rule->cfa_offset;
    __u64 pc_place = cfa - rule->pc_place * sizeof(__u64);
    if (cfa <= state->registers[UNWIND_SP] || cfa % sizeof(__u64) ||
        !unwind_read_stack(unwinder, pc_place, &pc) || !(pc &= state->pc_mask))
        return false;
    __u32 step = state->steps++ % UNWIND_TRAIL_LENGTH;
    state->trail_kept[step] = rule->kept;
    state->trail_pc_places[step] = pc_place;
    state->registers[UNWIND_SP] = cfa;
    state->pc = pc;
    unwind_follow_plainly(state, UNWIND_FP, rule->fp_place, cfa);
    unwind_follow_plainly(state, UNWIND_EXTRA, rule->extra_place, cfa);
    return true;
}

UNWIND_INLINE void unwind_end_plain_steps(struct unwind_state *state)
{
    state->registers[UNWIND_CFA] = state->registers[UNWIND_SP];
    state->known &= 1U << UNWIND_FP | 1U << UNWIND_EXTRA | 1U << UNWIND_SP;
    state->spilled &= state->known;
    state->pc_is_exact = 0;
}
