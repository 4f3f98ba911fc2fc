// libelf unpacks zlib. Many builds of it lack zstd, so that is always done here.
#include "symbols/elf/packed_section.h"

#include <zlib.h>
#include <zstd.h>

#include "base/read_trouble.h"
#include "symbols/elf/lent_data.h"

enum {
    COMPRESSED_BY_ZSTD = 2 // ELFCOMPRESS_ZSTD, which older C libraries do not define
};

// Replaces the section's data with the first `size` bytes of its contents, and clears its flag, as
// elf_compress does. Only zlib's can be cut short.
static bool unpack_here(const struct elf_file *file, const struct elf_section *section, GElf_Shdr header,
                        bool is_zstd, size_t size)
{
    Elf_Data *data = elf_getdata(section->handle, NULL);
    size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT), packed_size = data->d_size - skipped;
    const uint8_t *packed = (const uint8_t *)data->d_buf + skipped;
    SCOPED_MEMORY void *bytes = reallocate(NULL, size + 1, 1);
    uLongf filled = size;
    if (is_zstd)
        filled = ZSTD_decompress(bytes, size, packed, packed_size);
    else if (uncompress(bytes, &filled, packed, packed_size) == Z_DATA_ERROR)
        return false;
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    header.sh_size = size;
    if (filled != size || !gelf_update_shdr(section->handle, &header))
        return false;
    elf_section_lend(file, section, TAKE(bytes), size);
    return true;
}

static bool unpack(const struct elf_file *file, const struct elf_section *section, GElf_Shdr header,
                   size_t most_bytes)
{
    GElf_Chdr packing;
    if (!gelf_getchdr(section->handle, &packing) || packing.ch_size > most_bytes)
        return false;
    return packing.ch_type == COMPRESSED_BY_ZSTD
               ? unpack_here(file, section, header, true, (size_t)packing.ch_size)
               : elf_compress(section->handle, 0, 0) >= 0;
}

static Elf_Data *unpacked_data(const struct elf_file *file, const struct elf_section *section,
                               size_t most_bytes)
{
    // libelf's own header says whether the section is still packed.
    GElf_Shdr header;
    if (!section || elf_section_unpacked_size(file, section) > most_bytes ||
        !gelf_getshdr(section->handle, &header) ||
        ((header.sh_flags & SHF_COMPRESSED) && !unpack(file, section, header, most_bytes)))
        return NULL;
    // This fails, and changes nothing, if the section has been unpacked already.
    if (strncmp(section->name, ".zdebug", strlen(".zdebug")) == 0)
        elf_compress_gnu(section->handle, 0, 0);
    Elf_Data *data = elf_getdata(section->handle, NULL);
    return data && data->d_buf && data->d_type == ELF_T_BYTE ? data : NULL;
}

Elf_Data *elf_section_unpack(const struct elf_file *file, const struct elf_section *section,
                             size_t most_bytes)
{
    return NOTING_TROUBLE(file->path, unpacked_data(file, section, most_bytes));
}

bool elf_section_unpack_start(const struct elf_file *file, const struct elf_section *section, size_t size)
{
    GElf_Chdr packing;
    if (section->header.sh_size > ELF_SECTION_LIMIT || !gelf_getchdr(section->handle, &packing))
        return false;
    if (packing.ch_type != ELFCOMPRESS_ZLIB || size >= packing.ch_size)
        return elf_section_unpack(file, section, ELF_SECTION_LIMIT);
    return unpack_here(file, section, section->header, false, size);
}
