// Works out how one instruction changes a frame, forwards or backwards, from what its decoder found.
#include "symbols/code/frame.h"

struct code_frame code_frame_at_entry(bool is_arm64)
{
    return (struct code_frame){.points = {is_arm64 ? 0 : -CODE_WORD, FRAME_UNKNOWN, FRAME_UNKNOWN}};
}

static int32_t moved(int32_t place, int64_t distance)
{
    int32_t sum;
    return place == FRAME_UNKNOWN || __builtin_add_overflow(place, distance, &sum) ? FRAME_UNKNOWN : sum;
}

static int32_t place_of(const struct code_frame *frame, unsigned base, int64_t offset)
{
    return base == CODE_OTHER ? FRAME_UNKNOWN : moved(frame->points[base], offset);
}

static void overwrite(struct code_frame *frame, unsigned number)
{
    frame->points[number] = FRAME_UNKNOWN;
    if (number != CODE_SP && !frame->saved[number])
        frame->saved[number] = FRAME_UNKNOWN;
}

static void clobber(struct code_frame *frame, const struct code_instruction *instruction)
{
    for (unsigned rest = instruction->clobbered; rest; rest &= rest - 1)
        overwrite(frame, (unsigned)__builtin_ctz(rest));
}

static void lose_bases(struct code_frame *frame)
{
    frame->points[CODE_SP] = frame->points[CODE_FP] = frame->points[CODE_EXTRA] = FRAME_UNKNOWN;
}

// Only an epilogue loads the frame pointer from the stack, and that shows where the stack pointer is.
static void recover_sp(struct code_frame *frame, const struct code_instruction *instruction)
{
    if (instruction->access != ACCESS_LOAD || instruction->base != CODE_SP ||
        frame->points[CODE_SP] != FRAME_UNKNOWN || frame->points[CODE_FP] != frame->saved[CODE_FP])
        return;
    for (int index = 0; index < 2; index++)
        if (instruction->accessed[index] == CODE_FP)
            frame->points[CODE_SP] =
                moved(frame->points[CODE_FP], -(int64_t)instruction->offset - index * CODE_WORD);
}

// Each of these handles one register that an instruction loads or stores. `slot` is FRAME_UNKNOWN unless the
// word that is accessed lies in the frame.
typedef void register_transfer(struct code_frame *frame, bool is_load, unsigned number, int32_t slot);

// Once saved, a register may be spilled and reloaded like any other.
static void transfer(struct code_frame *frame, bool is_load, unsigned number, int32_t slot)
{
    if (is_load) {
        overwrite(frame, number);
        if (slot != FRAME_UNKNOWN && frame->saved[number] == slot)
            frame->saved[number] = 0;
    } else if (slot != FRAME_UNKNOWN && !frame->saved[number]) {
        frame->saved[number] = slot;
    }
}

static void transfer_back(struct code_frame *frame, bool is_load, unsigned number, int32_t slot)
{
    if (is_load && !frame->saved[number])
        frame->saved[number] = slot;
    else if (!is_load && slot != FRAME_UNKNOWN && frame->saved[number] == slot)
        frame->saved[number] = 0;
}

static inline void transfer_each(struct code_frame *frame, const struct code_instruction *instruction,
                                 register_transfer *handle)
{
    int32_t slot = place_of(frame, instruction->base, instruction->offset);
    for (int index = 0; index < 2; index++, slot = moved(slot, CODE_WORD))
        if (instruction->accessed[index] != CODE_OTHER)
            handle(frame, instruction->access == ACCESS_LOAD, instruction->accessed[index],
                   slot < 0 && !frame->above_kept_sp ? slot : FRAME_UNKNOWN);
}

void code_frame_step(struct code_frame *frame, const struct code_instruction *instruction)
{
    if (!frame->above_kept_sp)
        recover_sp(frame, instruction);
    else if (instruction->reloads_sp)
        lose_bases(frame);
    int32_t result = place_of(frame, instruction->source, instruction->amount);
    if (instruction->access)
        transfer_each(frame, instruction, transfer);
    clobber(frame, instruction);
    if (!instruction->moves)
        return;
    overwrite(frame, instruction->destination);
    // A frame's base register points to its saved value. Any other pointer may differ from one path to the
    // next.
    if (instruction->destination == CODE_SP ||
        (result == frame->saved[instruction->destination] && !frame->above_kept_sp))
        frame->points[instruction->destination] = result;
}

void code_frame_step_back(struct code_frame *frame, const struct code_instruction *instruction)
{
    int32_t sp = frame->points[CODE_SP];
    if (instruction->reloads_sp && code_frame_base(frame) == CODE_SP && !frame->above_kept_sp &&
        sp >= -INT16_MAX) {
        lose_bases(frame);
        frame->above_kept_sp = -sp;
        frame->points[CODE_SP] = moved(0, -(int64_t)instruction->offset);
        return;
    }
    if (frame->above_kept_sp && instruction->access == ACCESS_STORE &&
        place_of(frame, instruction->base, instruction->offset) == 0)
        lose_bases(frame);
    int32_t source = FRAME_UNKNOWN;
    if (instruction->moves) {
        source = moved(frame->points[instruction->destination], -(int64_t)instruction->amount);
        overwrite(frame, instruction->destination);
    }
    clobber(frame, instruction);
    for (int index = 0; index < 2 && instruction->access == ACCESS_LOAD; index++)
        if (instruction->accessed[index] != CODE_OTHER)
            frame->points[instruction->accessed[index]] = FRAME_UNKNOWN;
    if (source != FRAME_UNKNOWN && instruction->source != CODE_OTHER)
        frame->points[instruction->source] = source;
    if (instruction->access)
        transfer_each(frame, instruction, transfer_back);
    // A value cannot be in a part of the frame that has not been made yet.
    for (unsigned number = CODE_FP; number < CODE_OTHER; number++)
        if (!frame->above_kept_sp && frame->saved[number] && frame->saved[number] < frame->points[CODE_SP])
            frame->saved[number] = FRAME_UNKNOWN;
}
