// Finds the runtime that has made a process's generated code. A stack that starts in that code cannot tell.
#pragma once

#include "symbols/runtimes/runtime_info.h"

// Returns NULL if the process has none that can be walked. The caller frees the result. `base` is as in
// struct runtime.
struct runtime_info *jit_runtime_find(uint32_t pid, uint64_t *base);
