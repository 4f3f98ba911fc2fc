// Lends libelf an untouched buffer in place of the section's data, and fills it block by block.
#include "symbols/elf/sparse_section.h"

#include <sys/param.h>

#include "base/read_trouble.h"
#include "symbols/elf/lent_data.h"

enum {
    BLOCK_BYTES = 4096
};

// libelf is told for a moment that the section is empty, so that it reads none of it.
static Elf_Data *empty_data(const struct elf_section *section)
{
    GElf_Shdr header = section->header, empty = header;
    empty.sh_size = 0;
    Elf_Data *data = gelf_update_shdr(section->handle, &empty) ? elf_getdata(section->handle, NULL) : NULL;
    return gelf_update_shdr(section->handle, &header) ? data : NULL;
}

struct sparse_section sparse_section_open(const struct elf_file *file, const char *name)
{
    const struct elf_section *section = elf_file_section(file, name);
    if (!section || section->header.sh_type != SHT_PROGBITS || (section->header.sh_flags & SHF_COMPRESSED))
        return (struct sparse_section){0};
    uint64_t offset = section->header.sh_offset, size = section->header.sh_size;
    uint64_t file_size = (uint64_t)file->status.st_size;
    Elf_Data *data = size <= file_size && offset <= file_size - size ? empty_data(section) : NULL;
    if (!data)
        return (struct sparse_section){0};
    elf_section_lend(file, section, allocate(size, 1), size);
    return sparse_section_over(file, data->d_buf, offset, size);
}

struct sparse_section sparse_section_over(const struct elf_file *file, void *bytes, uint64_t offset,
                                          uint64_t size)
{
    return (struct sparse_section){file, bytes, offset, size, allocate(size / BLOCK_BYTES + 1, sizeof(bool)),
                                   false};
}

void sparse_section_free(struct sparse_section *section)
{
    free(section->is_fetched);
    *section = (struct sparse_section){0};
}

void sparse_section_fetch(struct sparse_section *section, uint64_t start, uint64_t size)
{
    if (start >= section->size)
        return;
    uint64_t end_block = (start + MIN(size, section->size - start) + BLOCK_BYTES - 1) / BLOCK_BYTES;
    for (uint64_t block = start / BLOCK_BYTES; block < end_block; block++) {
        uint64_t from = block * BLOCK_BYTES;
        while (block < end_block && !section->is_fetched[block])
            section->is_fetched[block++] = true;
        size_t length = MIN(block * BLOCK_BYTES, section->size) - from;
        if (length && read_at(section->file->fd, section->bytes + from, length,
                              (off_t)(section->offset + from)) != (ssize_t)length)
            section->has_failed = true;
    }
}

const char *sparse_section_fetch_text(struct sparse_section *section, const char *text)
{
    if (!sparse_section_holds(section, text))
        return text;
    uint64_t at = (uint64_t)((const uint8_t *)text - section->bytes);
    for (; at < section->size; at += BLOCK_BYTES - at % BLOCK_BYTES) {
        sparse_section_fetch(section, at, 1);
        if (memchr(section->bytes + at, 0, MIN(BLOCK_BYTES - at % BLOCK_BYTES, section->size - at)))
            break;
    }
    return text;
}
