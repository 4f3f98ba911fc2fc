// Works out what a BPF program does with its constants, so that it need not read them when it runs.
#pragma once

#include "loader/kernel/instructions.h"

// The contents of a map that can no longer change.
struct constants {
    int map_fd;
    size_t size;
    void *bytes;
};

// Turns each read of a constant into a number, each sum of numbers into its result, and each test of numbers
// into a plain jump or nothing. Then it erases what can no longer be reached, whole functions too. The
// program must be linked, and may use the instructions of `-mcpu=v3`.
void fold_constants(struct bpf_insn *code, size_t count, const struct constants *maps, size_t map_count);
