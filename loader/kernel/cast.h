// Links the helpers of maps/cast.h. libbpf could link bpf_rdonly_cast by itself, but would read all of the
// kernel's types again to do so, and knows no type by the kernel's number (see loader/kernel/used_types.h).
#pragma once

#include <bpf/btf.h>
#include <linux/bpf.h>

// Until this is called, programs are told that there is no cast.
void cast_find(const struct btf *kernel);

void cast_link(struct bpf_insn *code, size_t count);
