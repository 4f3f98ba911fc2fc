// Finds which registers are still needed at each instruction, by going over the program backwards until
// nothing changes.
#include "loader/kernel/dead_code.h"

#include "base/cleanup.h"
#include "base/memory.h"

typedef __u16 register_set;

enum {
    ARGUMENTS = 1 << BPF_REG_1 | 1 << BPF_REG_2 | 1 << BPF_REG_3 | 1 << BPF_REG_4 | 1 << BPF_REG_5,
    RESULT = 1 << BPF_REG_0
};

// A function that nothing refers to would be refused, so its address counts as used.
static bool only_calculates(const struct bpf_insn *instruction)
{
    return is_arithmetic(instruction) || (is_wide(instruction) && !refers_to_function(instruction));
}

// Gives the registers that are needed before the instruction. `needed` starts with its own set, and has those
// of the other instructions around it.
static register_set needed_before(const struct bpf_insn *instruction, const register_set *needed)
{
    register_set target = 1 << instruction->dst_reg, source = 1 << instruction->src_reg;
    register_set operand = BPF_SRC(instruction->code) == BPF_X ? source : 0, after = needed[1];
    if (is_exit(instruction))
        return RESULT;
    if (is_call(instruction))
        return (after & ~RESULT) | ARGUMENTS;
    if (is_jump(instruction))
        return needed[1 + instruction->off] |
               (is_conditional_jump(instruction) ? after | target | operand : 0);
    if (only_calculates(instruction) && !(after & target))
        return after;
    if (is_arithmetic(instruction))
        return (BPF_OP(instruction->code) == BPF_MOV ? after & ~target : after) | operand;
    if (is_wide(instruction))
        return after & ~target;
    switch (BPF_CLASS(instruction->code)) {
    case BPF_LDX:
        return (after & ~target) | source;
    case BPF_ST:
        return after | target;
    case BPF_STX:
        return after | target | source | (BPF_MODE(instruction->code) == BPF_ATOMIC ? RESULT : 0);
    default: // the second half of a wide instruction
        return after;
    }
}

void erase_unused_results(struct bpf_insn *code, size_t count)
{
    SCOPED_MEMORY register_set *needed = allocate(count + 1, sizeof *needed);
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = count; i-- > 0;) {
            register_set before = needed_before(&code[i], &needed[i]);
            has_changed |= before != needed[i];
            needed[i] = before;
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (!only_calculates(&code[i]) || needed[i + 1] >> code[i].dst_reg & 1)
            continue;
        if (is_wide(&code[i]))
            code[i + 1] = ERASED_INSTRUCTION;
        code[i] = ERASED_INSTRUCTION;
    }
}

// Going backwards also finds a jump over nothing but such jumps.
static void erase_jumps_over_nothing(struct bpf_insn *code, size_t count)
{
    for (size_t i = count, next_kept = count; i-- > 0;) {
        if (is_jump(&code[i]) && !is_conditional_jump(&code[i]) && code[i].off >= 0 &&
            i + 1 + code[i].off <= next_kept)
            code[i] = ERASED_INSTRUCTION;
        else
            next_kept = i;
    }
}

void close_gaps(struct bpf_insn *code, size_t count, __u32 *new_indexes)
{
    erase_jumps_over_nothing(code, count);
    new_indexes[0] = 0;
    for (size_t i = 0; i < count; i++)
        new_indexes[i + 1] = new_indexes[i] + !is_erased(&code[i]);
    for (size_t i = 0; i < count; i++) {
        struct bpf_insn moved = code[i];
        if (is_erased(&moved))
            continue;
        if (is_jump(&moved))
            moved.off = (__s16)(new_indexes[i + 1 + moved.off] - new_indexes[i + 1]);
        else if (refers_to_function(&moved))
            moved.imm = (__s32)(new_indexes[i + 1 + moved.imm] - new_indexes[i + 1]);
        code[new_indexes[i]] = moved;
    }
}
