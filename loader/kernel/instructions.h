// What the steps of loader/kernel/specialise.h need to know of BPF's instructions. Each step keeps the
// program's length, and erases an instruction by making it a jump to the next one.
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#define ERASED_INSTRUCTION ((struct bpf_insn){.code = BPF_JMP | BPF_JA})

static inline bool is_erased(const struct bpf_insn *instruction)
{
    return instruction->code == (BPF_JMP | BPF_JA) && instruction->off == 0;
}

// A load of a 64-bit number or of an address takes two places.
static inline bool is_wide(const struct bpf_insn *instruction)
{
    return instruction->code == (BPF_LD | BPF_IMM | BPF_DW);
}

static inline bool is_arithmetic(const struct bpf_insn *instruction)
{
    return BPF_CLASS(instruction->code) == BPF_ALU || BPF_CLASS(instruction->code) == BPF_ALU64;
}

static inline bool is_call(const struct bpf_insn *instruction)
{
    return instruction->code == (BPF_JMP | BPF_CALL);
}

static inline bool is_exit(const struct bpf_insn *instruction)
{
    return instruction->code == (BPF_JMP | BPF_EXIT);
}

// Its `off` counts from the next instruction.
static inline bool is_jump(const struct bpf_insn *instruction)
{
    return (BPF_CLASS(instruction->code) == BPF_JMP || BPF_CLASS(instruction->code) == BPF_JMP32) &&
           !is_call(instruction) && !is_exit(instruction);
}

static inline bool is_conditional_jump(const struct bpf_insn *instruction)
{
    return is_jump(instruction) && BPF_OP(instruction->code) != BPF_JA;
}

// Says whether it calls one of the program's functions, or takes its address. Its `imm` then counts from the
// next place.
static inline bool refers_to_function(const struct bpf_insn *instruction)
{
    return (is_call(instruction) && instruction->src_reg == BPF_PSEUDO_CALL) ||
           (is_wide(instruction) && instruction->src_reg == BPF_PSEUDO_FUNC);
}
