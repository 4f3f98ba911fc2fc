// Finds symbols in a runtime's file, and says when it cannot be walked. A table of symbols is read whole, and
// only for a file that seems to hold a runtime.
#include "symbols/runtimes/runtime_file.h"

#include <pthread.h>

#include "base/error.h"
#include "base/interner.h"
#include "symbols/elf/symbol_table.h"

enum {
    MOST_SYMBOLS = 1 << 20,
    LONGEST_WANTED_NAME = 256,
    MOST_REFUSALS = 100
};

void runtime_find_symbols(const struct elf_file *file, uint32_t table_type, const char *const *names,
                          size_t count, GElf_Sym *found)
{
    struct symbol_table table = symbol_table_find(file, table_type);
    if (!table.count || table.count > MOST_SYMBOLS)
        return;
    SCOPED_MEMORY GElf_Sym *symbols = allocate(table.count, sizeof *symbols);
    SCOPED_MEMORY char *text = elf_file_read_section(file, table.strings);
    if (!text || !symbol_table_read(&table, 0, table.count, symbols))
        return;
    // Names in C++ have long beginnings in common, so lengths are compared first.
    SCOPED_MEMORY size_t *lengths = allocate(count, sizeof *lengths);
    for (size_t wanted = 0; wanted < count; wanted++)
        lengths[wanted] = strlen(names[wanted]);
    for (const GElf_Sym *symbol = symbols; symbol < symbols + table.count; symbol++) {
        if (symbol->st_shndx == SHN_UNDEF || symbol->st_name >= table.strings->header.sh_size)
            continue;
        size_t length = strnlen(text + symbol->st_name, LONGEST_WANTED_NAME);
        for (size_t wanted = 0; wanted < count; wanted++)
            if (length == lengths[wanted] && memcmp(text + symbol->st_name, names[wanted], length) == 0)
                found[wanted] = *symbol;
    }
}

struct segment runtime_place_in_file(const struct elf_file *file, const GElf_Sym *symbol)
{
    struct segment place;
    if (!symbol->st_value || !elf_file_loaded_from(file, symbol->st_value, &place))
        return (struct segment){0};
    place.size = symbol->st_size;
    return place;
}

bool runtime_refuse(const struct elf_file *file, const char *what, const char *readable)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct interner said;
    SCOPED_MEMORY char *line = format_string(
        "'%s' is %s, so its stacks have only native frames; ktally reads %s", file->path, what, readable);
    pthread_mutex_lock(&lock);
    uint32_t count = interner_count(&said);
    if (count < MOST_REFUSALS && interner_add(&said, line, strlen(line)) == count)
        warning("%s", line);
    pthread_mutex_unlock(&lock);
    return false;
}
