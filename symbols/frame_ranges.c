#include "symbols/frame_ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum {
    ENCODING_FORMAT = 0x0f,
    ENCODING_BASE = 0xf0,
    AUGMENTATION_LIMIT = 16
};

// libdw splits the section into entries, but does not say which addresses an entry covers.
struct frame_section {
    const struct elf_file *file;
    Elf_Data *data;
    uint64_t address;
    bool is_eh_frame;
};

static uint64_t read_encoded(const struct elf_file *file, struct byte_reader *reader, unsigned encoding)
{
    switch (encoding & ENCODING_FORMAT) {
    case DW_EH_PE_absptr:
        return read_unsigned(reader, elf_file_word_size(file));
    case DW_EH_PE_uleb128:
        return read_leb128(reader);
    case DW_EH_PE_udata4:
        return read_unsigned(reader, 4);
    case DW_EH_PE_sdata4:
        return read_signed(reader, 4);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return read_unsigned(reader, 8);
    default:
        reader->overrun = true;
        return 0;
    }
}

// `here` is the address of the reader's next byte.
static uint64_t read_address(const struct elf_file *file, struct byte_reader *reader, unsigned encoding,
                             uint64_t here)
{
    uint64_t address = read_encoded(file, reader, encoding);
    if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
        address += here;
    else if (encoding & ENCODING_BASE)
        reader->overrun = true;
    return elf_file_word_size(file) == 4 ? (uint32_t)address : address;
}

static unsigned address_encoding(const struct frame_section *section, Dwarf_Off cie_offset)
{
    Dwarf_CFI_Entry entry;
    Dwarf_Off next;
    if (dwarf_next_cfi(section->file->header.e_ident, section->data, section->is_eh_frame, cie_offset, &next,
                       &entry) != 0 ||
        !dwarf_cfi_cie_p(&entry))
        return DW_EH_PE_omit;
    if (entry.cie.augmentation[0] != 'z')
        return DW_EH_PE_absptr;
    struct byte_reader reader =
        elf_file_reader(section->file, entry.cie.augmentation_data, entry.cie.augmentation_data_size);
    for (size_t index = 1; index < AUGMENTATION_LIMIT && entry.cie.augmentation[index]; index++) {
        char letter = entry.cie.augmentation[index];
        unsigned encoding = strchr("LPR", letter) ? (unsigned)read_unsigned(&reader, 1) : 0;
        if (letter == 'R')
            return reader.overrun ? DW_EH_PE_omit : encoding;
        if (letter == 'P')
            read_encoded(section->file, &reader, encoding);
    }
    return DW_EH_PE_absptr;
}

static void add_range(const struct frame_section *section, const Dwarf_FDE *fde, unsigned encoding,
                      struct range_map *map, uint32_t value)
{
    struct byte_reader reader = elf_file_reader(section->file, fde->start, (size_t)(fde->end - fde->start));
    uint64_t here = section->address + (uint64_t)(fde->start - (const uint8_t *)section->data->d_buf);
    uint64_t start = read_address(section->file, &reader, encoding, here);
    uint64_t size = read_encoded(section->file, &reader, encoding);
    // Linkers leave the entries of discarded functions in place, at address 0.
    const struct segment *code = start ? segment_holding(&section->file->code, start) : NULL;
    if (!reader.overrun && code && size <= code->size - (start - code->address))
        range_map_add(map, start, size, value);
}

static int compare_starts(const void *left, const void *right)
{
    const struct range *first = left, *second = right;
    return (first->start > second->start) - (first->start < second->start);
}

static void add_ranges(const struct frame_section *section, struct range_map *map, uint32_t value)
{
    size_t first = map->ranges.count;
    Dwarf_Off known_cie = (Dwarf_Off)-1, next;
    unsigned encoding = DW_EH_PE_omit;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0; dwarf_next_cfi(section->file->header.e_ident, section->data,
                                              section->is_eh_frame, offset, &next, &entry) == 0;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry))
            continue;
        if (entry.fde.CIE_pointer != known_cie) {
            known_cie = entry.fde.CIE_pointer;
            encoding = address_encoding(section, known_cie);
        }
        add_range(section, &entry.fde, encoding, map, value);
    }
    if (map->ranges.count > first)
        qsort(map->ranges.items + first, map->ranges.count - first, sizeof(struct range), compare_starts);
}

static bool locate_eh_frame(const struct elf_file *file, struct segment *place)
{
    const struct elf_section *section = elf_file_section(file, ".eh_frame");
    if (section) {
        *place =
            (struct segment){section->header.sh_addr, section->header.sh_offset, section->header.sh_size};
        return true;
    }
    // Without section headers, the search table's header points the way: a version, three encodings,
    // then the address.
    const GElf_Phdr *table = elf_file_program_header(file, PT_GNU_EH_FRAME);
    uint8_t header[12];
    if (!table || !elf_file_peek(file, table->p_vaddr, header, sizeof header))
        return false;
    struct byte_reader reader = elf_file_reader(file, header + 4, sizeof header - 4);
    uint64_t address = read_address(file, &reader, header[1], table->p_vaddr + 4);
    return !reader.overrun && elf_file_loaded_from(file, address, place);
}

void frame_ranges_from_eh_frame(const struct elf_file *file, struct range_map *map, uint32_t value)
{
    struct segment place;
    if (!locate_eh_frame(file, &place))
        return;
    SCOPED_MEMORY void *bytes = elf_file_read(file, place.offset, place.size);
    Elf_Data data = {.d_buf = bytes, .d_size = place.size};
    if (bytes)
        add_ranges(&(struct frame_section){file, &data, place.address, true}, map, value);
}

void frame_ranges_from_debug_frame(const struct elf_file *file, Elf_Data *frames, struct range_map *map,
                                   uint32_t value)
{
    add_ranges(&(struct frame_section){file, frames, 0, false}, map, value);
}
