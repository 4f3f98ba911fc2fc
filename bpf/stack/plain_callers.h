// Appends callers for as long as nothing unusual happens: each rule is plain and cached, and each caller is
// in the same native mapping. That is so for most frames, and takes a quarter of the instructions of a turn
// of bpf/stack/unwind.h.
#pragma once

#include "bpf/count/count.h"
#include "bpf/stack/append.h"

enum {
    MOST_PLAIN_CALLERS = 12, // The verifier follows each turn of the loop.
    MOST_FETCHED_RULES = 32
};

enum plain_outcome {
    PLAIN_REFUSED, // No step was taken.
    PLAIN_STEPPED, // The last caller is still to be appended.
    PLAIN_APPENDED,
    PLAIN_ENDED // at the root
};

// The row still holds the last stack, whose callers are likely to come again. This loads their rules, so that
// those miss the cache side by side and not one after the other. The result only keeps the loads from being
// removed.
__noinline int fetch_likely_rules(struct lane *lane, struct unwinder *unwinder)
{
    if (!lane || !unwinder)
        return 0;
    __u64 first = settings.layout.first_frame_index, end = head_of(&lane->row)->words, frames = 0;
#pragma nounroll
    for (__u64 word = first; word < first + MOST_FETCHED_RULES && word != end; word++)
        frames |= plain_slot(unwinder, lane->row.words[word])->frame;
    return (int)frames;
}

static __always_inline bool may_step_plainly(const struct unwinder *unwinder)
{
    return frame_kind(unwinder->frame) == FRAME_NATIVE && !unwinder->state.frames_in_doubt &&
           unwind_state_is_plain(&unwinder->state);
}

// The return addresses whose frames need no look-up are those that lie less than this far into
// lane->last_mapping. A return probe's trampoline is in anonymous memory, and so is never among them.
static __always_inline __u64 plain_reach(const struct lane *lane)
{
    const struct mapping *mapping = &lane->last_mapping;
    return mapping->end && mapping->first_frame && frame_kind(mapping->first_frame) == FRAME_NATIVE &&
                   !last_mapping_is_copy(lane)
               ? mapping->end - mapping->start
               : 0;
}

// `rule` is that of unwinder->frame. Returns an enum plain_outcome.
__noinline int append_plain_callers(struct lane *lane, struct unwinder *unwinder,
                                    const struct plain_rule *rule)
{
    if (!lane || !unwinder || !rule)
        return PLAIN_REFUSED;
    unwinder->plain_reach = plain_reach(lane);
    int outcome = PLAIN_REFUSED;
#pragma nounroll
    for (__u32 i = 0; i < MOST_PLAIN_CALLERS && unwind_take_plain_step(unwinder, &unwinder->state, rule);
         i++) {
        __u64 words = unwinder->words, offset = unwinder->state.pc - 1 - lane->last_mapping.start;
        OPAQUE(words);
        outcome = PLAIN_STEPPED;
        if (offset >= unwinder->plain_reach || words >= MAX_ROW_WORDS || words >= unwinder->word_limit)
            break;
        __u64 frame = lane->last_mapping.first_frame + offset;
        lane->row.words[words] = unwinder->frame = frame;
        unwinder->words = words + 1;
        outcome = PLAIN_APPENDED;
        const struct cached_plain_rule *cached = plain_slot(unwinder, frame);
        if (cached->frame != frame)
            break;
        rule = &cached->rule;
    }
    if (outcome == PLAIN_REFUSED)
        return rule->base == PLAIN_ROOT ? PLAIN_ENDED : outcome;
    unwinder->frame_index = unwinder->words - 1;
    unwind_end_plain_steps(&unwinder->state);
    unwinder->state.is_vouched_for = unwinder->state.frames_in_run = 0;
    if (settings.collects.scripts)
        unwinder->script.is_handed_back = false;
    return rule->base == PLAIN_ROOT ? PLAIN_ENDED : outcome;
}
