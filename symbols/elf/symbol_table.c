// libelf reads only whole sections, so this file reads the bytes and has libelf put them in our byte order.
#include "symbols/elf/symbol_table.h"

#include <sys/param.h>

#include "base/read_trouble.h"

enum {
    FIRST_NAME_READ = 256
};

static bool is_usable(const struct elf_file *file, const struct elf_section *section)
{
    uint64_t file_size = (uint64_t)file->status.st_size;
    return section && section->header.sh_size <= MIN(file_size, ELF_SECTION_LIMIT) &&
           section->header.sh_offset <= file_size - section->header.sh_size &&
           !(section->header.sh_flags & SHF_COMPRESSED);
}

static size_t entry_size(const struct elf_file *file)
{
    return elf_file_word_size(file) == 4 ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
}

struct symbol_table symbol_table_find(const struct elf_file *file, uint32_t type)
{
    const struct elf_section *symbols = file ? elf_file_section_of_type(file, type) : NULL;
    const struct elf_section *strings = elf_file_linked_section(file, symbols);
    if (!symbols || !is_usable(file, symbols) || !is_usable(file, strings))
        return (struct symbol_table){0};
    return (struct symbol_table){file, symbols, strings, symbols->header.sh_size / entry_size(file)};
}

static bool read_part(const struct elf_file *file, const struct elf_section *section, uint64_t offset,
                      void *bytes, size_t size)
{
    return read_at(file->fd, bytes, size, (off_t)(section->header.sh_offset + offset)) == (ssize_t)size;
}

// Goes backwards, so that no entry is overwritten before it has been read.
static void widen(GElf_Sym *symbols, size_t count)
{
    while (count--) {
        Elf32_Sym narrow;
        memcpy(&narrow, (char *)symbols + count * sizeof narrow, sizeof narrow);
        symbols[count] = (GElf_Sym){narrow.st_name,  narrow.st_info,  narrow.st_other,
                                    narrow.st_shndx, narrow.st_value, narrow.st_size};
    }
}

bool symbol_table_read(const struct symbol_table *table, size_t first, size_t count, GElf_Sym *symbols)
{
    if (first >= table->count || count > table->count - first)
        return false;
    const struct elf_file *file = table->file;
    size_t size = entry_size(file);
    Elf_Data data = {.d_buf = symbols, .d_type = ELF_T_SYM, .d_version = EV_CURRENT, .d_size = count * size};
    if (!read_part(file, table->symbols, first * size, symbols, data.d_size) ||
        !gelf_xlatetom(file->elf, &data, &data, file->header.e_ident[EI_DATA]))
        return false;
    if (size != sizeof *symbols)
        widen(symbols, count);
    return true;
}

bool symbol_table_read_name(const struct symbol_table *table, uint32_t offset, size_t limit,
                            text_buffer *text)
{
    if (!table->strings || offset >= table->strings->header.sh_size)
        return false;
    size_t start = text->count, available = table->strings->header.sh_size - offset;
    for (size_t done = 0; done < limit; done = text->count - start) {
        size_t size = MIN(available - done, MAX(done, FIRST_NAME_READ));
        // The byte after them stays zero, which ends a string that the table leaves open.
        char *part = array_extend(text, size + 1);
        if (!read_part(table->file, table->strings, offset + done, part, size))
            break;
        size_t length = strlen(part);
        text->count = start + done + length;
        if ((length < size || !size) && done + length < limit) {
            text->count++;
            return true;
        }
    }
    text->count = start;
    return false;
}
