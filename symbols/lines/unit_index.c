// Searches .debug_aranges. The index has a record for each unit that has code: a header with the unit's
// offset, and ranges of addresses.
#include "symbols/lines/unit_index.h"

#include "symbols/elf/packed_section.h"

enum {
    REST_OF_HEADER = 6, // the sizes of an address and of a segment, and padding
    VERSION = 2
};

static bool has_address(struct byte_reader ranges, size_t word, uint64_t address)
{
    while (!ranges.overrun) {
        uint64_t start = read_unsigned(&ranges, word), size = read_unsigned(&ranges, word);
        // Discarded code is said to be at 0.
        if (start && address - start < size)
            return true;
    }
    return false;
}

struct unit_span unit_index_find(const struct elf_file *file, uint64_t address)
{
    struct unit_span span = {0, UINT64_MAX};
    const Elf_Data *data =
        elf_section_unpack(file, elf_file_section(file, ".debug_aranges"), ELF_SECTION_LIMIT);
    if (!data)
        return span;
    bool is_found = false;
    for (struct byte_reader index = elf_file_reader(file, data->d_buf, data->d_size);;) {
        uint64_t length = read_unsigned(&index, 4);
        struct byte_reader record = index;
        skip_bytes(&index, length);
        record.end = index.next;
        uint64_t version = read_unsigned(&record, 2), unit = read_unsigned(&record, 4);
        if (index.overrun || version != VERSION || !skip_bytes(&record, REST_OF_HEADER))
            return span;
        if (is_found && unit > span.start)
            return (struct unit_span){span.start, unit};
        if (!is_found && has_address(record, elf_file_word_size(file), address)) {
            span.start = unit;
            is_found = true;
        }
    }
}
