// Makes libelf hand out bytes of ours as a section's contents.
#pragma once

#include "symbols/elf/file.h"

// The file frees the bytes. libelf must have given out the section's data already. It keeps that twice, as it
// is and converted, and which of them libdw reads depends on its version.
static inline void elf_section_lend(const struct elf_file *file, const struct elf_section *section,
                                    void *bytes, size_t size)
{
    file->sections.items[section - file->sections.items].unpacked = bytes;
    Elf_Data *forms[] = {elf_getdata(section->handle, NULL), elf_rawdata(section->handle, NULL)};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        forms[i]->d_buf = bytes;
        forms[i]->d_size = size;
        forms[i]->d_type = ELF_T_BYTE;
    }
}
