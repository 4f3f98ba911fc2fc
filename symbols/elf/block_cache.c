// Caches blocks of an ELF file. A block starts at the read that brought it in, and replaces the block that
// was unused for longest.
#include "symbols/elf/block_cache.h"

#include <sys/param.h>

enum {
    BLOCK_BYTES = 4096
};

static bool holds(const struct cached_block *block, uint64_t offset, uint64_t size)
{
    return block->bytes && offset - block->offset <= block->size &&
           size <= block->size - (offset - block->offset);
}

static struct cached_block *find_block(struct block_cache *cache, const struct elf_file *file,
                                       uint64_t offset, uint64_t size)
{
    struct cached_block *oldest = cache->blocks;
    for (struct cached_block *block = cache->blocks; block < cache->blocks + CACHED_BLOCKS; block++) {
        if (holds(block, offset, size))
            return block;
        if (block->last_use < oldest->last_use)
            oldest = block;
    }
    free(oldest->bytes);
    oldest->offset = offset;
    oldest->size = MAX(size, MIN(BLOCK_BYTES, (uint64_t)file->status.st_size - offset));
    oldest->bytes = elf_file_read(file, offset, oldest->size);
    return oldest;
}

struct byte_reader block_cache_read(struct block_cache *cache, const struct elf_file *file, uint64_t offset,
                                    uint64_t size)
{
    struct cached_block *block = find_block(cache, file, offset, size);
    if (!block->bytes)
        return (struct byte_reader){.overrun = true};
    block->last_use = ++cache->uses;
    return elf_file_reader(file, block->bytes + (offset - block->offset), size);
}

void block_cache_free(struct block_cache *cache)
{
    for (size_t index = 0; index < CACHED_BLOCKS; index++)
        free(cache->blocks[index].bytes);
    *cache = (struct block_cache){0};
}
