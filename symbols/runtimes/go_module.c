// Finds Go's record of a program's layout. The record has no mark, so it is known by its shape, and then by
// its agreement with the table's header.
#include "symbols/runtimes/go_module.h"

#include <sys/param.h>

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

// The words of the runtime's moduledata. A slice is a pointer, a length and a capacity.
enum module_word {
    HEADER,
    NAMES_SLICE,
    UNITS_SLICE = NAMES_SLICE + 3,
    FILES_SLICE = UNITS_SLICE + 3,
    RUNS_SLICE = FILES_SLICE + 3,
    FUNCTIONS_SLICE = RUNS_SLICE + 3,
    INDEX_SLICE = FUNCTIONS_SLICE + 3,
    LAST_PC = 21,
    TEXT,
    FUNCTION_DATA_GO_1_18 = 38,
    FUNCTION_DATA_GO_1_20 = 40,
    MODULE_WORDS
};

// The words of its pcHeader that follow the first eight bytes. Each slice but the last has an offset there.
enum header_word {
    FUNCTION_COUNT,
    FIRST_OFFSET = 3,
    HEADER_WORDS = FIRST_OFFSET + 5
};

enum {
    SLICE_WORDS = 3,
    RELOCATION_WORDS = 3,
    CHUNK_WORDS = RELOCATION_WORDS << 11,
    CANDIDATE_LIMIT = 8,
    SMALLEST_FUNCTION_RECORD = 40
};

struct chunk {
    uint64_t words[CHUNK_WORDS];
    size_t count;
};

// Reads as many of the section's words as fit, starting with the one numbered `first`.
static bool read_chunk(const struct elf_file *file, const struct elf_section *section, uint64_t first,
                       struct chunk *chunk)
{
    size_t word_size = elf_file_word_size(file);
    uint64_t total = MIN(section->header.sh_size, ELF_SECTION_LIMIT) / word_size;
    chunk->count = first < total ? MIN(total - first, CHUNK_WORDS) : 0;
    SCOPED_MEMORY void *bytes =
        elf_file_read(file, section->header.sh_offset + first * word_size, chunk->count * word_size);
    if (!bytes)
        return false;
    struct byte_reader reader = elf_file_reader(file, bytes, chunk->count * word_size);
    for (size_t index = 0; index < chunk->count; index++)
        chunk->words[index] = read_unsigned(&reader, word_size);
    return chunk->count;
}

// This holds whether or not the pointers are left to relocations.
static bool has_module_shape(const uint64_t *words)
{
    for (size_t slice = NAMES_SLICE; slice <= INDEX_SLICE; slice += SLICE_WORDS)
        if (words[slice + 1] - 1 >= ELF_SECTION_LIMIT || words[slice + 1] != words[slice + 2])
            return false;
    return words[INDEX_SLICE] == words[FUNCTIONS_SLICE] && words[INDEX_SLICE + 1] > 1 &&
           words[INDEX_SLICE + 1] - 1 <= words[FUNCTIONS_SLICE + 1] / SMALLEST_FUNCTION_RECORD;
}

// Some linkers, such as lld, write a position-independent file's pointers only in its relocations.
static void relocate(const struct elf_file *file, uint64_t address, uint64_t *words)
{
    const struct elf_section *section =
        elf_file_section(file, ".rela.dyn") ?: elf_file_section(file, ".rela");
    SCOPED_MEMORY struct chunk *chunk = allocate(1, sizeof *chunk);
    for (uint64_t first = 0; section && read_chunk(file, section, first, chunk); first += CHUNK_WORDS) {
        for (size_t at = 0; at + RELOCATION_WORDS <= chunk->count; at += RELOCATION_WORDS) {
            uint64_t index = (chunk->words[at] - address) / elf_file_word_size(file);
            if (index < MODULE_WORDS)
                words[index] = chunk->words[at + 2];
        }
    }
}

static bool read_module(const struct elf_file *file, const uint64_t *words, struct go_module *module)
{
    uint8_t header[8 + HEADER_WORDS * sizeof(uint64_t)];
    if (!elf_file_peek(file, words[HEADER], header, sizeof header))
        return false;
    struct byte_reader reader = elf_file_reader(file, header, sizeof header);
    uint64_t magic = read_unsigned(&reader, 4), fields[HEADER_WORDS];
    skip_bytes(&reader, 2);
    unsigned instruction_size = (unsigned)read_unsigned(&reader, 1);
    size_t word_size = read_unsigned(&reader, 1);
    if ((magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20) || word_size != elf_file_word_size(file))
        return false;
    for (size_t index = 0; index < HEADER_WORDS; index++)
        fields[index] = read_unsigned(&reader, word_size);
    for (size_t part = 0; FIRST_OFFSET + part < HEADER_WORDS; part++) {
        uint64_t offset = fields[FIRST_OFFSET + part];
        if (offset > ELF_SECTION_LIMIT || (part && offset < fields[FIRST_OFFSET + part - 1]) ||
            words[NAMES_SLICE + part * SLICE_WORDS] != words[HEADER] + offset)
            return false;
    }
    *module = (struct go_module){
        .format = magic == MAGIC_GO_1_18 ? GO_1_18 : GO_1_20,
        .header = words[HEADER],
        .end = words[FUNCTIONS_SLICE] + words[FUNCTIONS_SLICE + 1],
        .names = words[NAMES_SLICE],
        .units = words[UNITS_SLICE],
        .files = words[FILES_SLICE],
        .runs = words[RUNS_SLICE],
        .functions = words[FUNCTIONS_SLICE],
        .text = words[TEXT],
        .text_end = words[LAST_PC],
        .function_data = words[magic == MAGIC_GO_1_18 ? FUNCTION_DATA_GO_1_18 : FUNCTION_DATA_GO_1_20],
        .function_count = words[INDEX_SLICE + 1] - 1,
        .instruction_size = instruction_size,
    };
    return module->function_count == fields[FUNCTION_COUNT] && module->header < module->end;
}

bool go_module_find(const struct elf_file *file, struct go_module *module)
{
    // The record has had a section to itself since Go 1.26.
    const struct elf_section *section =
        elf_file_section(file, ".go.module") ?: elf_file_section(file, ".noptrdata");
    if (!section)
        return false;
    SCOPED_MEMORY struct chunk *chunk = allocate(1, sizeof *chunk);
    size_t candidates = 0;
    for (uint64_t first = 0; read_chunk(file, section, first, chunk);
         first += CHUNK_WORDS - MODULE_WORDS + 1) {
        for (size_t at = 0; at + MODULE_WORDS <= chunk->count; at++) {
            if (!has_module_shape(chunk->words + at))
                continue;
            uint64_t words[MODULE_WORDS];
            memcpy(words, chunk->words + at, sizeof words);
            if (!words[HEADER])
                relocate(file, section->header.sh_addr + (first + at) * elf_file_word_size(file), words);
            if (read_module(file, words, module))
                return true;
            if (++candidates == CANDIDATE_LIMIT)
                return false;
        }
    }
    return false;
}
