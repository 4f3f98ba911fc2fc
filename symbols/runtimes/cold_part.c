// Finds the cold part of a function that has no symbol for it. The part's call frame information comes
// straight after the function's. So would that of the next function, but only the part jumps into the middle
// of the function.
#include "symbols/runtimes/cold_part.h"

#include "base/memory.h"

enum {
    LARGEST_PART_BYTES = 1 << 20,
    JUMP = 0xe9,
    JUMP_BYTES = 5
};

// Compilers give an entry's start as a distance of 32 bits, and its size likewise.
static struct segment code_described_next(const struct elf_file *file, uint64_t address)
{
    const struct elf_section *section = elf_file_section(file, ".eh_frame");
    SCOPED_MEMORY uint8_t *bytes = section ? elf_file_read_section(file, section) : NULL;
    if (!bytes)
        return (struct segment){0};
    struct byte_reader reader = elf_file_reader(file, bytes, section->header.sh_size);
    for (bool is_next = false; !reader.overrun;) {
        uint64_t size = read_unsigned(&reader, sizeof(uint32_t));
        struct byte_reader entry = reader;
        if (!skip_bytes(&reader, size) || !read_unsigned(&entry, sizeof(uint32_t)))
            continue;
        uint64_t start = section->header.sh_addr + (uint64_t)(entry.next - bytes);
        start += read_signed(&entry, sizeof(uint32_t));
        if (is_next)
            return (struct segment){.address = start, .size = read_unsigned(&entry, sizeof(uint32_t))};
        is_next = start == address;
    }
    return (struct segment){0};
}

static bool jumps_into(const struct elf_file *file, struct segment part, struct segment function)
{
    SCOPED_MEMORY uint8_t *code = elf_file_read(file, part.offset, part.size);
    for (uint64_t end = JUMP_BYTES; code && end <= part.size; end++) {
        struct byte_reader jump = elf_file_reader(file, code + end - JUMP_BYTES, JUMP_BYTES);
        if (read_unsigned(&jump, 1) != JUMP)
            continue;
        uint64_t offset = part.address + end + read_signed(&jump, sizeof(uint32_t)) - function.address;
        if (offset && offset < function.size)
            return true;
    }
    return false;
}

struct segment cold_part_of(const struct elf_file *file, struct segment function)
{
    struct segment part = code_described_next(file, function.address), rest;
    if (part.size > LARGEST_PART_BYTES || !elf_file_loaded_from(file, part.address, &rest))
        return (struct segment){0};
    part.offset = rest.offset;
    return jumps_into(file, part, function) ? part : (struct segment){0};
}
