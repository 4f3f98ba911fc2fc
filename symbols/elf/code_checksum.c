// Hashes blocks of the executable segments with XXH3.
#include "symbols/elf/code_checksum.h"

#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/read_trouble.h"

enum {
    BLOCK_SIZE = 64 << 10,
    BLOCK_LIMIT = 128
};

static uint64_t hash_segment(const struct elf_file *file, const struct segment *segment, uint64_t hash)
{
    SCOPED_MEMORY uint8_t *block = allocate(BLOCK_SIZE, 1);
    uint64_t blocks = MAX(BLOCK_LIMIT / file->code.count, 1);
    uint64_t stride = MAX(segment->size / blocks, BLOCK_SIZE);
    // A segment may begin with the ELF header. That is skipped, because it says where the section headers
    // are, which stripping changes.
    uint64_t position = segment->offset ? 0 : sizeof(Elf64_Ehdr);
    for (hash += segment->size; position < segment->size && blocks--; position += stride) {
        ssize_t size = read_at(file->fd, block, MIN(segment->size - position, BLOCK_SIZE),
                               (off_t)(segment->offset + position));
        if (size <= 0)
            break;
        hash = XXH3_64bits_withSeed(block, (size_t)size, hash);
    }
    return hash;
}

uint32_t code_checksum(const struct elf_file *file)
{
    uint64_t hash = 0;
    array_each (segment, &file->code)
        hash = hash_segment(file, segment, hash);
    return (uint32_t)hash ?: 1;
}
