// Runs the backward pass, and then the forward pass, which checks it and goes where it could not.
#include "symbols/code/infer.h"

#include <sys/param.h>

#include "symbols/code/backward.h"
#include "symbols/code/calls.h"
#include "symbols/code/findings.h"
#include "symbols/code/trial.h"

enum {
    LONGEST_FILLER = 8 // in lines
};

static void reach_forward(struct inference *inference, int32_t index, const struct code_frame *frame,
                          enum finding_trust trust)
{
    struct finding *finding = &inference->findings[index];
    if (finding->forward_trust) {
        bool is_settled = finding->backward_trust || finding->forward_trust == TRUST_DOUBTED;
        if (is_settled || agree(&finding->forward, frame))
            return;
        trust = TRUST_DOUBTED;
    } else if (finding->backward_trust) {
        if (agree(&finding->backward, frame))
            trust = MAX(trust, TRUST_GUESSED);
        else if (finding->backward_trust == TRUST_SURE)
            return;
        else if (trust != TRUST_SURE)
            trust = TRUST_DOUBTED;
    }
    finding->forward = *frame;
    finding->forward_trust = (uint8_t)trust;
    array_push(&inference->pending, index);
}

// gcc puts one nop before a cold part that begins with a landing pad, whose offset in it must not be zero.
static bool precedes_landing_pad(const struct inference *inference, int32_t call)
{
    const uint8_t nop = 0x90;
    return !inference->window.is_arm64 && inference->window.bytes[line_at(inference, call)->end] == nop;
}

// If the call returned, the next line would call this same function again, with no branch to end that.
static bool precedes_endless_recursion(const struct inference *inference, int32_t call)
{
    const struct code_line *next = line_at(inference, call + 1);
    if (next->instruction.flow != FLOW_CALL || next->target == NO_LINE || next->target > call)
        return false;
    int32_t first = call;
    while (first > next->target && line_at(inference, first - 1)->instruction.flow == FLOW_NEXT)
        first--;
    return first == next->target;
}

static void pass_call_forward(struct inference *inference, int32_t call)
{
    const struct finding *before = &inference->findings[call], *after = before + 1;
    if (after->forward_trust || line_at(inference, call + 1)->is_called)
        return;
    bool is_confirmed = after->backward_trust && agree(&after->backward, &before->forward);
    if (!is_confirmed && call_leaves_arguments(inference, call, &before->forward))
        return;
    bool returns;
    if (after->backward_trust)
        returns = !is_bare(inference, &after->backward) || is_bare(inference, &before->forward);
    else
        returns = callee_returns(inference, call) ||
                  (!call_seems_final(inference, call) && !precedes_landing_pad(inference, call) &&
                   !precedes_endless_recursion(inference, call) && !trial_finds_start(inference, call + 1) &&
                   trial_bears_out(inference, call + 1, &before->forward, PROOF_BY_CALL));
    if (!returns)
        return;
    // What follows may be the cold part of another function, which saved rbx in a frame of the same size.
    struct code_frame frame = before->forward;
    bool is_sure = callee_returns(inference, call);
    if (!is_sure && !after->backward_trust && !inference->window.is_arm64 && !frame.saved[CODE_EXTRA])
        frame.saved[CODE_EXTRA] = FRAME_UNKNOWN;
    reach_forward(inference, call + 1, &frame,
                  MIN(before->forward_trust, is_sure ? TRUST_SURE : TRUST_GUESSED));
}

static void step_forward(struct inference *inference, int32_t index)
{
    const struct code_line *line = line_at(inference, index);
    struct finding *finding = &inference->findings[index];
    struct code_frame after = finding->forward;
    code_frame_step(&after, &line->instruction);
    // Only code without a caller, such as a new thread's, drops the frame pointer and never returns.
    if (after.saved[CODE_FP] == FRAME_UNKNOWN && !finding->forward.saved[CODE_FP] &&
        !finding->backward_trust) {
        finding->forward_trust = TRUST_DOUBTED;
        return;
    }
    if (!is_possible(inference, &after))
        return;
    if (line->instruction.flow != FLOW_CALL && line->target != NO_LINE)
        reach_forward(inference, line->target, &after, finding->forward_trust);
    if (!instruction_goes_on(&line->instruction) || index + 1 == line_count(inference))
        return;
    if (line->instruction.flow != FLOW_CALL)
        reach_forward(inference, index + 1, &after, finding->forward_trust);
    else if (is_branched_to(inference, index + 1))
        array_push(&inference->postponed, index);
    else
        pass_call_forward(inference, index);
}

static void follow_forward(struct inference *inference, int32_t first, const struct code_frame *frame)
{
    reach_forward(inference, first, frame, line_at(inference, first)->is_called ? TRUST_SURE : TRUST_GUESSED);
    while (inference->pending.count || inference->postponed.count) {
        if (inference->pending.count)
            step_forward(inference, inference->pending.items[--inference->pending.count]);
        else
            pass_call_forward(inference, inference->postponed.items[--inference->postponed.count]);
    }
}

// The indirect jumps of the function that the forward pass has got to. A line that nothing else leads to may
// be a case of their tables.
struct switches {
    const struct code_frame *frame; // at the latest that has a frame
    bool may_have_frame;
};

static bool precedes_function(const struct inference *inference, int32_t index)
{
    int32_t next = index + 1;
    while (next < MIN(line_count(inference), index + LONGEST_FILLER) &&
           line_at(inference, next)->instruction.flow == FLOW_TRAP)
        next++;
    return trial_finds_start(inference, next);
}

// Returns the frame of a line that nothing before it leads to, or NULL.
static const struct code_frame *first_frame(const struct inference *inference, int32_t index,
                                            const struct code_frame *entry, struct switches switches)
{
    const struct code_line *line = line_at(inference, index);
    const struct finding *finding = &inference->findings[index];
    if (line->is_suspect)
        return NULL;
    if (line->is_called && finding->backward_trust != TRUST_SURE)
        return entry;
    if (finding->backward_trust)
        return switches.frame && agree(switches.frame, &finding->backward) &&
                       memcmp(switches.frame->saved, finding->backward.saved, sizeof entry->saved) == 0
                   ? switches.frame
                   : &finding->backward;
    if (index && (line[-1].instruction.flow < FLOW_CALL || line[-1].is_suspect))
        return NULL;
    if (trial_finds_start(inference, index))
        return entry;
    if (switches.frame && trial_bears_out(inference, index, switches.frame, PROOF_FIRM))
        return switches.frame;
    bool only_passes_on =
        is_indirect_jump(line) && !switches.may_have_frame && precedes_function(inference, index);
    return (line->follows_filler || only_passes_on) && !is_branched_to(inference, index) ? entry : NULL;
}

static void infer_forward(struct inference *inference)
{
    const struct code_frame entry = entry_frame(inference);
    struct switches switches = {.may_have_frame = true};
    for (int32_t index = 0; index < line_count(inference); index++) {
        const struct code_line *line = line_at(inference, index);
        struct finding *finding = &inference->findings[index];
        const struct code_frame *first =
            finding->forward_trust ? NULL : first_frame(inference, index, &entry, switches);
        if (first)
            follow_forward(inference, index, first);
        if (finding->forward_trust <= TRUST_DOUBTED) {
            switches.may_have_frame |= line->instruction.flow < FLOW_TRAP;
        } else if (is_bare(inference, &finding->forward)) {
            finding->starts_function = first || line->is_called;
            if (finding->starts_function)
                switches = (struct switches){0};
        } else if (is_indirect_jump(line)) {
            switches = (struct switches){&finding->forward, true};
        }
    }
}

void inference_run(struct inference *inference, const struct code_window *window)
{
    inference->window = *window;
    memset(inference->callee_signs, 0, sizeof inference->callee_signs);
    code_listing_read(&inference->lines, window);
    free(inference->findings);
    inference->findings = allocate(inference->lines.count + 1, sizeof *inference->findings);
    infer_backward(inference);
    infer_forward(inference);
}

void inference_free(struct inference *inference)
{
    array_free(&inference->lines);
    array_free(&inference->pending);
    array_free(&inference->postponed);
    free(inference->findings);
    inference->findings = NULL;
}
