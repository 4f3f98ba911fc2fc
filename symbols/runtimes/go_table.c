// Reads Go's table of functions. Every offset in the table is checked before it is used, since the file may
// be damaged or hostile.
#include "symbols/runtimes/go_table.h"

#include <sys/param.h>

#include "symbols/elf/sparse_section.h"

// The layout of the runtime's functab and _func.
enum {
    INDEX_ENTRY_SIZE = 8,
    NAME_FIELD = 4,
    STACK_DEPTH_FIELD = 16, // followed by the columns of files and lines
    EXTRA_COLUMN_COUNT_FIELD = 28,
    FIRST_FILE_FIELD = 32,
    RECORD_SIZE_GO_1_18 = 40,
    RECORD_SIZE_GO_1_20 = 44,
    FLAGS_FROM_END = 3,
    DATA_COUNT_FROM_END = 1,
    // The record is followed by the places of its extra columns, and then by those of its data.
    INLINED_CALL_COLUMN = 2,
    INLINED_CALL_DATA = 3,
    FLAG_TOP_FRAME = 1,
    FLAG_SP_WRITE = 2,
    FLAG_ASSEMBLY = 4
};

// The layouts of its inlinedCall.
static const struct call_layout {
    uint8_t size, name_field, call_site_field;
} call_layouts[] = {[GO_1_18] = {20, 12, 16}, [GO_1_20] = {16, 4, 8}};

enum {
    LONGEST_STRETCH = 10,
    TEXT_LIMIT = 16 << 10
};

// What is in memory of the table, and of the data that describes inlined calls.
struct go_window {
    struct sparse_section table, data;
};

// Returns a reader of at most `wanted` bytes at a place in the part, which is loaded at `address`. The part
// is taken to be as large as the table: nothing says where the data ends, but there is less of it.
static struct byte_reader fetch(const struct go_table *table, struct sparse_section *part, uint64_t address,
                                uint64_t place, size_t wanted)
{
    struct segment rest;
    if (!part->bytes && elf_file_loaded_from(table->file, address, &rest)) {
        size_t size = MIN(MIN(rest.size, table->module.end - table->module.header),
                          (uint64_t)table->file->status.st_size);
        *part = sparse_section_over(table->file, reallocate(NULL, size + 1, 1), rest.offset, size);
    }
    sparse_section_fetch(part, place, wanted);
    return place < part->size && !part->has_failed
               ? elf_file_reader(table->file, part->bytes + place, MIN(wanted, part->size - place))
               : elf_file_reader(table->file, "", 0);
}

static struct byte_reader reader_at(const struct go_table *table, uint64_t address, size_t wanted)
{
    return fetch(table, &table->window->table, table->module.header, address - table->module.header, wanted);
}

static struct byte_reader data_at(const struct go_table *table, uint64_t place, size_t wanted)
{
    return fetch(table, &table->window->data, table->module.function_data, place, wanted);
}

static uint32_t number_at(const struct go_table *table, uint64_t address, size_t size)
{
    struct byte_reader reader = reader_at(table, address, size);
    return (uint32_t)read_unsigned(&reader, size);
}

static uint64_t start_of(const struct go_table *table, size_t index)
{
    return table->module.text + number_at(table, table->module.functions + index * INDEX_ENTRY_SIZE, 4);
}

struct go_table go_table_open(const struct elf_file *file)
{
    struct go_table table = {.file = file};
    if (!go_module_find(file, &table.module))
        return (struct go_table){0};
    table.function_count = table.module.function_count;
    table.window = allocate(1, sizeof *table.window);
    // The index ends where the code does, unless a linker has moved parts of the code apart.
    if (start_of(&table, table.function_count) != table.module.text_end)
        go_table_free(&table);
    go_table_rest(&table);
    return table;
}

void go_table_free(struct go_table *table)
{
    go_table_rest(table);
    free(table->window);
    *table = (struct go_table){0};
}

void go_table_fetch_all(const struct go_table *table)
{
    if (!table->window)
        return;
    reader_at(table, table->module.header, SIZE_MAX);
    data_at(table, 0, SIZE_MAX);
}

void go_table_rest(const struct go_table *table)
{
    if (!table->window)
        return;
    free(table->window->table.bytes);
    free(table->window->data.bytes);
    sparse_section_free(&table->window->table);
    sparse_section_free(&table->window->data);
}

// The text is one of those that lie between `start` and `end`, each with a zero after it.
static const char *text_at(const struct go_table *table, uint64_t start, uint64_t end, uint32_t place)
{
    if (place >= end - start || (place && number_at(table, start + place - 1, 1)))
        return NULL;
    for (size_t wanted = TEXT_LIMIT >> 6; wanted <= TEXT_LIMIT; wanted *= 8) {
        struct byte_reader reader = reader_at(table, start + place, MIN(wanted, end - start - place));
        if (memchr(reader.next, 0, (size_t)(reader.end - reader.next)))
            return (const char *)reader.next;
    }
    return NULL;
}

static const char *name_at(const struct go_table *table, uint32_t place)
{
    return text_at(table, table->module.names, table->module.units, place);
}

const char *go_table_inlined(const struct go_table *table, const struct go_function *function, int32_t number,
                             uint64_t *call_site)
{
    const struct call_layout *layout = &call_layouts[table->module.format];
    struct byte_reader name =
        data_at(table, function->inlined_calls + (uint64_t)(uint32_t)number * layout->size, layout->size);
    struct byte_reader site = name;
    skip_bytes(&name, layout->name_field);
    skip_bytes(&site, layout->call_site_field);
    *call_site = function->start + read_unsigned(&site, 4);
    return site.overrun ? NULL : name_at(table, (uint32_t)read_unsigned(&name, 4));
}

const char *go_table_file(const struct go_table *table, const struct go_function *function, int32_t number)
{
    const struct go_module *module = &table->module;
    uint64_t entry = module->units + ((uint64_t)function->first_file + (uint32_t)number) * 4;
    return entry < module->files ? text_at(table, module->files, module->runs, number_at(table, entry, 4))
                                 : NULL;
}

size_t go_table_seek(const struct go_table *table, uint64_t address)
{
    size_t found = 0;
    for (size_t end = table->function_count; found + 1 < end;) {
        size_t middle = found + (end - found) / 2;
        if (start_of(table, middle) <= address)
            found = middle;
        else
            end = middle;
    }
    return found;
}

static void read_record(const struct go_table *table, uint64_t record, struct go_function *function)
{
    uint64_t end = record + (table->module.format == GO_1_18 ? RECORD_SIZE_GO_1_18 : RECORD_SIZE_GO_1_20);
    uint32_t flags = number_at(table, end - FLAGS_FROM_END, 1);
    function->is_outermost = flags & FLAG_TOP_FRAME;
    function->writes_sp = flags & FLAG_SP_WRITE;
    function->is_assembly = flags & FLAG_ASSEMBLY;
    function->first_file = number_at(table, record + FIRST_FILE_FIELD, 4);
    for (size_t column = GO_STACK_DEPTH; column <= GO_LINE; column++)
        function->columns[column] = number_at(table, record + STACK_DEPTH_FIELD + column * 4, 4);
    uint64_t extra_columns = number_at(table, record + EXTRA_COLUMN_COUNT_FIELD, 4);
    if (extra_columns > INLINED_CALL_COLUMN)
        function->columns[GO_INLINED_CALL] = number_at(table, end + (uint64_t)INLINED_CALL_COLUMN * 4, 4);
    function->inlined_calls = number_at(table, end - DATA_COUNT_FROM_END, 1) > INLINED_CALL_DATA
                                  ? number_at(table, end + (extra_columns + INLINED_CALL_DATA) * 4, 4)
                                  : UINT32_MAX;
    function->name = name_at(table, number_at(table, record + NAME_FIELD, 4));
}

bool go_table_function(const struct go_table *table, size_t index, struct go_function *function)
{
    if (index >= table->function_count)
        return false;
    const struct go_module *module = &table->module;
    uint64_t start = start_of(table, index), end = start_of(table, index + 1);
    uint64_t record =
        module->functions + number_at(table, module->functions + index * INDEX_ENTRY_SIZE + 4, 4);
    if (end <= start || module->text + number_at(table, record, 4) != start ||
        !elf_file_is_code(table->file, start, end - start))
        return false;
    *function = (struct go_function){.index = index, .start = start, .size = (uint32_t)(end - start)};
    read_record(table, record, function);
    // An entry without stack depths is C code that was linked in, and may span many functions.
    return function->name && function->columns[GO_STACK_DEPTH];
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
    return go_table_function(table, go_table_seek(table, address), function) &&
           address - function->start < function->size;
}

void go_table_narrow_gap(const struct go_table *table, uint64_t address, uint64_t *start, uint64_t *end)
{
    if (!table->function_count)
        return;
    size_t index = go_table_seek(table, address);
    const uint64_t bounds[] = {start_of(table, index), start_of(table, index + 1)};
    for (const uint64_t *bound = bounds; bound < bounds + COUNT_OF(bounds); bound++) {
        if (*bound <= address)
            *start = MAX(*start, *bound);
        else
            *end = MIN(*end, *bound);
    }
}

// Each stretch is a pair of numbers: the zigzag-coded change of the value, which starts at -1, and a length.
// Only the first may have no change.
bool go_next_stretch(const struct go_table *table, const struct go_function *function, enum go_column column,
                     struct go_stretch *stretch)
{
    bool is_first = !stretch->next;
    if (is_first)
        *stretch = (struct go_stretch){
            .end = function->start, .value = -1, .next = table->module.runs + function->columns[column]};
    struct byte_reader reader = reader_at(table, stretch->next, LONGEST_STRETCH);
    const uint8_t *first_byte = reader.next;
    uint32_t change = (uint32_t)read_leb128(&reader);
    uint64_t length = (uint64_t)(uint32_t)read_leb128(&reader) * table->module.instruction_size;
    stretch->next += (uint64_t)(reader.next - first_byte);
    stretch->value = (int32_t)((uint32_t)stretch->value + ((change >> 1) ^ -(change & 1)));
    stretch->start = stretch->end;
    stretch->end += length;
    return function->columns[column] && (change || is_first) && length && !reader.overrun &&
           stretch->end - function->start <= function->size;
}
