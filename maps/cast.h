// Two helpers that no kernel has. loader/kernel/cast.c replaces each call of one as the program is loaded.
// Together they give an address the type of a mapping, so that BPF can load its members without a call.
#pragma once

enum {
    HELPER_VMA_TYPE = 0x6b740000, // () gives the number of struct vm_area_struct, or 0 if there is no cast
    HELPER_CAST // (address, type) is the kernel's bpf_rdonly_cast, which came with Linux 6.2
};
