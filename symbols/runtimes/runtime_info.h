// Recognises a file that holds a runtime, and finds out what its walker needs. See maps/script.h.
#pragma once

#include "symbols/runtimes/language.h"

enum {
    SMALLEST_RUNTIME_BYTES = 1 << 20
};

// Returns NULL unless the file holds a runtime that can be walked, and the caller frees the result. If
// the file holds one that cannot, this says why in a warning.
struct runtime_info *runtime_info_of(const struct elf_file *file);

// Reads what only a running process can tell. `memory_fd` is its /proc/PID/mem, or -1.
bool runtime_info_read_process(struct runtime_info *info, const struct elf_file *file, int memory_fd,
                               uint64_t base);

// `offset` is in the file.
bool runtime_info_is_in_loop(const struct runtime_info *info, uint64_t offset);
