// Fuzzes the reading of names and lines from an ELF file: symbol tables, PLTs, Go's table, embedded debug
// data and DWARF. It also fuzzes the finding of such a file inside another, and of an interpreter in it.
#include <sys/param.h>

#include "symbols/elf/embedded.h"
#include "symbols/lines/line_info.h"
#include "symbols/names/name_reader.h"
#include "symbols/runtimes/runtime_info.h"
#include "tests/fuzz/fuzz.h"

static void look_up(const struct symbol_file *file, struct line_info *lines, uint64_t address)
{
    struct symbol symbol;
    if (symbol_file_find(file, address, &symbol)) {
        expect(address - symbol.start < symbol.size);
        expect(!symbol.name || strlen(symbol.name));
    }
    size_t count = 0;
    const struct line_frame *frames = lines ? line_info_find(lines, address, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        free(format_string("%s %s", frames[i].function ?: "", frames[i].file ?: ""));
}

static void read_on_demand(int fd, const uint64_t *addresses, size_t count)
{
    struct name_reader *reader = name_reader_open(fd, "program", -1);
    SCOPED(found_names_free) struct found_names found = {0};
    if (reader && name_reader_read(reader, fd, -1, addresses, count, &found)) {
        SCOPED_ELF_FILE struct elf_file *program = elf_file_open(fd, "program");
        struct symbol_file *partial = symbol_file_new_partial(program);
        symbol_file_learn(partial, &found);
        struct line_info *lines =
            line_info_open_for(&(struct wanted_lines){partial, addresses, count}, fd, "program", -1);
        for (size_t index = 0; index < count; index++)
            look_up(partial, lines, addresses[index]);
        line_info_close(lines);
        symbol_file_free(partial);
    }
    name_reader_free(reader);
}

// The input's end stands for an archive's header, and comes before the whole input.
static void read_embedded(const uint8_t *bytes, size_t size)
{
    enum {
        START = 4096
    };
    size_t header_size = MIN(size, START);
    SCOPED_MEMORY uint8_t *archive = allocate(START + size, 1);
    memcpy(archive + START - header_size, bytes + size - header_size, header_size);
    memcpy(archive + START, bytes, size);
    SCOPED_FD int fd = file_of(archive, START + size);
    struct embedded_file found = embedded_file_around(fd, "archive", START);
    expect(!found.copy || (found.start == START && (size_t)found.copy->status.st_size <= size));
    elf_file_close(found.copy);
}

FUZZ(bytes, size)
{
    read_embedded(bytes, size);
    SCOPED_FD int fd = file_of(bytes, size);
    SCOPED_ELF_FILE struct elf_file *elf = elf_file_open(fd, "python");
    SCOPED_MEMORY struct runtime_info *info = elf ? runtime_info_of(elf) : NULL;
    expect(!info || info->runtime.steps_through_code ||
           runtime_info_is_in_loop(info, info->runtime.loop_offset));
    struct symbol_file *file = symbol_file_load(fd, "program", -1);
    if (!file)
        return;
    expect(symbol_file_checksum(file));
    SCOPED_LINE_INFO struct line_info *lines = line_info_open(fd, "program", -1);
    SCOPED_ARRAY ARRAY(uint64_t) ascending = {0};
    for (uint64_t offset = 0, address; offset < size; offset += 13) {
        if (!symbol_file_address(file, offset, &address))
            continue;
        look_up(file, lines, address);
        if (!ascending.count || address > ascending.items[ascending.count - 1])
            array_push(&ascending, address);
    }
    read_on_demand(fd, ascending.items, ascending.count);
    symbol_file_free(file);
}
