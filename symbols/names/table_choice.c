// Chooses a file's symbol tables. The first full table that names any function is used, and .dynsym is added
// to it.
#include "symbols/names/table_choice.h"

#include "symbols/elf/debug_file.h"

enum {
    LARGE_EXPORTS_SIZE = 256 << 10
};

struct symbol_table table_at(enum table_place place, const struct elf_file *program,
                             const struct debug_files *files)
{
    const struct elf_file *holder = place == TABLE_SEPARATE   ? files->separate
                                    : place == TABLE_EMBEDDED ? files->embedded
                                                              : program;
    return symbol_table_find(holder, place == TABLE_EXPORTS ? SHT_DYNSYM : SHT_SYMTAB);
}

static struct function_counts read_table(enum table_place place, const struct elf_file *program,
                                         const struct debug_files *files, const struct table_reader *reader)
{
    struct symbol_table table = table_at(place, program, files);
    return table.count ? reader->read_elf(reader->context, &table, place) : (struct function_counts){0};
}

// Whether .dynsym may name functions that the full table lacks. A full .symtab repeats .dynsym, so a large
// .dynsym is not worth reading then.
static bool may_lack_exports(struct function_counts counts, const struct elf_file *program)
{
    const struct elf_section *exports = elf_file_section_of_type(program, SHT_DYNSYM);
    return exports && (exports->header.sh_size < LARGE_EXPORTS_SIZE ||
                       counts.global < exports->header.sh_size / sizeof(Elf64_Sym) / 2);
}

struct debug_files tables_choose(const struct elf_file *program, int root_fd,
                                 const struct table_reader *reader)
{
    struct debug_files files = {0};
    struct function_counts counts = read_table(TABLE_OWN, program, &files, reader);
    if (!counts.all) {
        files.separate = debug_file_open(program, root_fd);
        counts = read_table(TABLE_SEPARATE, program, &files, reader);
    }
    if (!counts.all) {
        files.embedded = debug_file_open_embedded(program);
        counts = files.embedded ? read_table(TABLE_EMBEDDED, program, &files, reader)
                                : reader->read_go(reader->context);
    }
    if (may_lack_exports(counts, program))
        read_table(TABLE_EXPORTS, program, &files, reader);
    return files;
}

void debug_files_close(struct debug_files *files)
{
    elf_file_close(TAKE(files->separate));
    elf_file_close(TAKE(files->embedded));
}
