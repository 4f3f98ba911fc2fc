// Picks from the kernel's types those that a BPF object uses. For each type that it relocates, libbpf
// searches all of the kernel's, which would be a third of ktally's start.
#pragma once

#include <bpf/btf.h>

// Returns the types of `kernel` that have a name from `object`, with all that they hold by value, or NULL
// with errno set. Layouts are kept, but pointers point to void and the types get new numbers, so a program
// must not use bpf_core_type_id_kernel() or bpf_core_type_matches().
struct btf *used_types(const struct btf *kernel, const struct btf *object);
