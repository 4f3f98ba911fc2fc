// Fits BPF programs to a run's settings as libbpf loads them, which leaves only the code that the run uses.
//
// The verifier also removes code that constants rule out. But it keeps the instructions that read them, so a
// sample would still touch their pages, and it analyses all the code first, which slows every start.
#pragma once

#include <bpf/libbpf.h>

// Call this before opening any object. Returns false, with errno set, if there is no memory.
bool specialise_register(void);

// Call this once the programs to load are chosen. libbpf finds the tracepoint or iterator that a section
// names only for programs that it prepares by itself. Returns false, with errno set, if the kernel lacks one.
bool specialise_find_hooks(struct bpf_object *object);
