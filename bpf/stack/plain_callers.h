// Appends callers for as long as nothing unusual happens: each rule is plain and cached, each return address
// is in the block of stack that has been read, and each caller is in the same native mapping. That is so for
// most frames, and takes a third of the instructions of a turn of bpf/stack/unwind.h.
#pragma once

#include "bpf/stack/append.h"

enum {
    MOST_PLAIN_CALLERS = 12 // The verifier follows each turn of the loop.
};

static __always_inline bool has_plain_rule(const struct cached_rule *cached, __u64 frame)
{
    return cached->key == (frame | RULE_IS_PLAIN);
}

// Returns the caller's frame, or 0 if it has done nothing.
static __always_inline __u64 append_plain_caller(struct lane *lane, struct unwinder *unwinder, __u64 frame)
{
    const struct cached_rule *cached = rule_slot(unwinder, frame);
    OPAQUE(cached); // Otherwise the compiler works the address out again for each member.
    const struct mapping *mapping = &lane->last_mapping;
    __u64 cfa, pc, words = unwinder->words;
    OPAQUE(words);
    if (!has_plain_rule(cached, frame) || words >= MAX_ROW_WORDS || words >= unwinder->word_limit ||
        !unwind_find_plain_caller(unwinder, &unwinder->state, &cached->rule, &cfa, &pc) ||
        pc <= mapping->start || pc > mapping->end)
        return 0;
    lane->row.words[words] = frame = frame_in_mapping(mapping, pc - 1);
    unwinder->words = words + 1;
    unwind_take_plain_step(&unwinder->state, &cached->rule, cfa, pc);
    return frame;
}

// Leaves the unwinder as the same number of turns would have. A return probe's trampoline is in anonymous
// memory, so it ends the run too.
__noinline int append_plain_callers(struct lane *lane, struct unwinder *unwinder)
{
    if (!lane || !unwinder)
        return 0;
    __u64 first_frame = lane->last_mapping.first_frame, first_word = unwinder->words, frame = unwinder->frame;
    if (!first_frame || frame_kind(first_frame) != FRAME_NATIVE || last_mapping_is_copy(lane) ||
        unwinder->state.frames_in_doubt || !unwind_state_is_plain(&unwinder->state))
        return 0;
#pragma nounroll
    for (__u32 i = 0; i < MOST_PLAIN_CALLERS && (frame = append_plain_caller(lane, unwinder, frame)); i++)
        unwinder->frame = frame;
    if (unwinder->words == first_word)
        return 0;
    unwinder->frame_index = unwinder->words - 1;
    unwind_end_plain_steps(&unwinder->state);
    unwinder->state.is_vouched_for = unwinder->state.frames_in_run = 0;
    if (settings.collects.scripts)
        unwinder->script.is_handed_back = false;
    return 0;
}
