// Finds a frame's line. A frame that has called another has saved its instruction. The innermost one keeps it
// in r15, which the loop's callees may have put on the stack in turn. The JIT's code keeps it nowhere.
#pragma once

#include "bpf/runtimes/php_walk.h"

enum {
    INSTRUCTION_REGISTER = 0 // r15, which is also the first in a rule's `kept`
};
#define NO_WORD (1ULL << 32)

static __always_inline bool is_in_php_loop(const struct script_walk *walk, __u64 frame)
{
    const struct php_layout *layout = php_layout(walk);
    __u64 offset = offset_in_runtime(walk, frame);
    return offset - layout->loop[0].offset < layout->loop[0].size ||
           offset - layout->loop[1].offset < layout->loop[1].size;
}

// Each turn looks at one native frame, from the leaf to the innermost loop. The outermost function that saved
// the register has the loop's value. Where it did so is known only if its caller is one of PHP's own.
static long follow_register(__u32 turn __attribute__((unused)), struct unwind_context *context)
{
    struct script_walk *walk = &context->unwinder->script;
    struct php_register_search *search = &php_of(walk)->search;
    __u64 word = search->word++;
    OPAQUE(word);
    if (word >= MAX_ROW_WORDS || word >= walk->native_end)
        return 1;
    __u64 frame = context->lane->row.words[word];
    if (frame_in_kernel(frame))
        return 0;
    if (frame_kind(frame) == FRAME_RUNTIME) {
        const struct runtime_frame *own = &walk->frames[search->runtime_frame % MAX_FRAMES];
        // A precise event's address is in the row, but is no part of the stack.
        if (own->word != word)
            return 0;
        search->runtime_frame++;
        if (search->saved_in_word == word - 1)
            search->address += own->sp;
        else if (search->saved_in_word != NO_WORD)
            search->address = 0;
        search->saved_in_word = NO_WORD;
        search->has_met_loop = is_in_php_loop(walk, frame);
        if (search->has_met_loop)
            return 1;
    } else if (frame_kind(frame) != FRAME_NATIVE) {
        return 1;
    }
    __u64 place = cached_kept(context->unwinder, frame) % (1 << UNWIND_KEPT_BITS);
    if (place == UNWIND_KEPT_IN_PLACE)
        return 0;
    search->is_saved = true;
    search->saved_in_word = place ? word : NO_WORD;
    // So far this is relative to the caller's stack pointer, which is a word above the return address.
    search->address = place ? (place - UNWIND_KEPT_IN_PLACE - 1) * sizeof(__u64) : 0;
    return 0;
}

static __always_inline void seek_innermost_loop(struct lane *lane, struct unwinder *unwinder)
{
    php_of(&unwinder->script)->search =
        (struct php_register_search){.word = settings.layout.first_frame_index, .saved_in_word = NO_WORD};
    struct unwind_context context = {lane, unwinder};
    bpf_loop(MAX_FRAMES, follow_register, &context, 0);
}

// Of the function that was read last.
static __always_inline bool is_own_instruction(struct script_walk *walk, __u64 address)
{
    __u64 offset = address - function_word(walk, php_layout(walk)->function_instructions);
    __u32 count = function_word(walk, php_layout(walk)->function_instruction_count);
    return offset % PHP_INSTRUCTION_BYTES == 0 && offset / PHP_INSTRUCTION_BYTES < count;
}

// For the innermost frame, after seek_innermost_loop. Returns 0 if the instruction is not known.
__noinline __u64 find_running_instruction(struct unwinder *unwinder)
{
    if (!unwinder)
        return 0;
    struct script_walk *walk = &unwinder->script;
    const struct php_register_search *search = &php_of(walk)->search;
    if (!search->has_met_loop)
        return 0;
    __u64 sampled = unwinder->state.registers[INSTRUCTION_REGISTER];
    if (search->is_saved && !search->address)
        return sampled;
    __u64 running = search->is_saved ? read_script_word(walk, search->address) : sampled;
    // Otherwise the loop is entering or leaving a callee, and has saved the caller's instruction.
    return is_own_instruction(walk, running) ? running : php_of(walk)->frame.instruction;
}

// For the function that was read last. Returns 0 if the instruction is not one of its own.
__noinline __u32 find_php_line(struct script_walk *walk, __u64 instruction)
{
    return walk && is_own_instruction(walk, instruction)
               ? (__u32)read_script_word(walk, instruction + PHP_INSTRUCTION_LINE)
               : 0;
}
