// Recognises the stubs in a procedure linkage table by their instructions. Their order proves nothing:
// it differs from the relocations' order wherever there are indirect functions.
#pragma once

#include "symbols/elf/file.h"

struct plt_stub {
    uint64_t start, size;
    uint64_t slot; // the address of the GOT entry that it jumps through
};

typedef ARRAY(struct plt_stub) plt_stub_list;

bool is_plt_section(const struct elf_section *section);

// Understands x86-64, i386 and arm64, and finds nothing in other files.
void plt_stubs_find(const struct elf_file *file, plt_stub_list *stubs);

// Whether the instruction at this address is `adrp x16, page`, with which arm64's stubs begin.
bool arm64_page_in_x16(uint64_t instruction, uint64_t address, uint64_t *page);
