// Takes out of a BPF program the instructions that make no difference.
#pragma once

#include "loader/kernel/instructions.h"

// Erases each calculation whose result is never used.
void erase_unused_results(struct bpf_insn *code, size_t count);

// Closes the gaps that erased instructions have left. It fills in `new_indexes`, which must have room for
// count + 1: where each instruction is now, or where the next is if it is gone. The last is the new count.
void close_gaps(struct bpf_insn *code, size_t count, __u32 *new_indexes);
