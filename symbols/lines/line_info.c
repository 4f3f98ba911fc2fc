// Finds the lines and the inlined functions at an address. An address leads to a compilation unit. The unit's
// line table gives the line, and its scopes give the functions.
#include "symbols/lines/line_info.h"

#include <dwarf.h>

#include "base/interner.h"
#include "base/range_map.h"
#include "base/shared_name.h"
#include "symbols/lines/dwarf_file.h"
#include "symbols/lines/go_lines.h"
#include "symbols/lines/unit_lines.h"
#include "symbols/names/demangle.h"
#include "symbols/names/live_code.h"
#include "symbols/names/live_function.h"

enum {
    NESTING_LIMIT = 256,
    LONGEST_CHAIN = 17,    // as in libdw
    RANGE_LIMIT = 16 << 20 // needed because many DWARF entries can point to one long list of ranges
};
#define NO_SCOPE UINT32_MAX

// A function's code, or one inlined copy of it.
struct scope {
    Dwarf_Die die;
    uint32_t inlined_in;
};

// A compilation unit. Its lines and scopes are read when an address first falls in it.
struct unit {
    Dwarf_Die die;
    bool has_scopes;
    uint64_t discarded_end; // copied from the unit's struct unit_lines
    struct range_map scope_ranges;
};

struct line_info {
    struct dwarf_file file;
    const struct symbol_file *symbols;
    struct symbol_file *own_symbols; // NULL if `symbols` is the caller's
    struct live_code code;
    struct byte_reader line_table;
    struct interner program_offsets; // units may share a line program
    ARRAY(struct unit_lines) programs;
    ARRAY(struct unit) units;
    struct range_map unit_ranges;       // each unit's ranges, in the file's order and never settled
    struct range_map first_unit_ranges; // the same, where the earliest unit wins
    ARRAY(struct scope) scopes;
    size_t ranges_read;
    struct go_table go;     // empty unless there is Go code that the DWARF leaves out
    line_frame_list frames; // the last answer, which owns its file names
};

// Adds the DWARF entry's address ranges to `map`, and returns whether it has any code. Discarded code may
// seem to lie below `discarded_end`, so a range there counts only if it is exactly one live function.
static bool add_ranges(struct line_info *lines, Dwarf_Die *die, uint64_t discarded_end, struct range_map *map,
                       size_t value)
{
    size_t count = map->ranges.count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0;
         lines->ranges_read < RANGE_LIMIT && (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;
         lines->ranges_read++)
        if (live_code_holds(&lines->code, start, end - start) &&
            (start >= discarded_end || is_live_function(lines->symbols, start, end - start)))
            range_map_add(map, start, end - start, (uint32_t)value);
    return map->ranges.count > count;
}

// Several units may cover one address. The earliest is preferred, because linkers keep the first copy of an
// inline function and may point the other units at it.
static void read_units(struct line_info *lines)
{
    struct unit unit = {0};
    uint8_t type;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(lines->file.dwarf, cu, &cu, NULL, &type, &unit.die, NULL) == 0;)
        if ((type == DW_UT_compile || type == DW_UT_skeleton) &&
            add_ranges(lines, &unit.die, 0, &lines->unit_ranges, lines->units.count))
            array_push(&lines->units, unit);
    for (size_t index = lines->unit_ranges.ranges.count; index-- > 0;)
        array_push(&lines->first_unit_ranges.ranges, lines->unit_ranges.ranges.items[index]);
    range_map_settle(&lines->first_unit_ranges);
}

// Children are added after their parent, so the innermost scope wins.
static void read_scopes(struct line_info *lines, struct unit *unit, Dwarf_Die *parent, uint32_t around,
                        int depth)
{
    Dwarf_Die die;
    if (depth == NESTING_LIMIT || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        uint32_t inner = around;
        if (tag == DW_TAG_subprogram || (tag == DW_TAG_inlined_subroutine && around != NO_SCOPE)) {
            uint64_t discarded_end = tag == DW_TAG_subprogram ? unit->discarded_end : 0;
            bool has_code = add_ranges(lines, &die, discarded_end, &unit->scope_ranges, lines->scopes.count);
            // An inlined copy may state no code of its own and still hold others.
            bool is_scope = has_code || tag == DW_TAG_inlined_subroutine;
            inner = is_scope ? (uint32_t)lines->scopes.count : NO_SCOPE;
            if (is_scope)
                array_push(&lines->scopes, (struct scope){die, tag == DW_TAG_subprogram ? NO_SCOPE : around});
        }
        read_scopes(lines, unit, &die, inner, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void open_go_table(struct line_info *lines)
{
    lines->go = go_table_open(lines->file.program);
    struct go_function function;
    if (go_table_function(&lines->go, lines->go.function_count / 2, &function) &&
        range_map_find(&lines->first_unit_ranges, function.start))
        go_table_free(&lines->go);
}

static struct line_info *open_sources(int fd, const char *path, int root_fd, bool in_parts)
{
    SCOPED_LINE_INFO struct line_info *lines = allocate(1, sizeof *lines);
    if (dwarf_file_open(&lines->file, fd, path, root_fd, in_parts)) {
        lines->code = live_code_of(lines->file.program);
        lines->line_table = line_table_read(lines->file.separate ?: lines->file.program);
        read_units(lines);
    }
    if (lines->file.program)
        open_go_table(lines);
    if (!in_parts)
        go_table_fetch_all(&lines->go);
    return lines->units.count || lines->go.function_count ? TAKE(lines) : NULL;
}

struct line_info *line_info_open(int fd, const char *path, int root_fd)
{
    SCOPED_LINE_INFO struct line_info *lines = open_sources(fd, path, root_fd, false);
    if (!lines)
        return NULL;
    lines->symbols = lines->own_symbols = symbol_file_load(fd, path, root_fd);
    return dwarf_file_stop_reading(&lines->file) && lines->symbols ? TAKE(lines) : NULL;
}

// Finding each address once fetches all that finding it again will need.
struct line_info *line_info_open_for(const struct wanted_lines *wanted, int fd, const char *path, int root_fd)
{
    SCOPED_LINE_INFO struct line_info *lines = open_sources(fd, path, root_fd, true);
    if (!lines)
        return NULL;
    lines->symbols = wanted->symbols;
    for (size_t index = 0, count; index < wanted->count; index++)
        line_info_find(lines, wanted->addresses[index], &count);
    return dwarf_file_stop_reading(&lines->file) ? TAKE(lines) : NULL;
}

static void clear_frames(struct line_info *lines)
{
    array_each (frame, &lines->frames)
        free((char *)frame->file);
    lines->frames.count = 0;
}

void line_info_close(struct line_info *lines)
{
    if (!lines)
        return;
    clear_frames(lines);
    array_free(&lines->frames);
    array_each (unit, &lines->units)
        range_map_free(&unit->scope_ranges);
    array_each (program, &lines->programs)
        unit_lines_free(program);
    array_free(&lines->programs);
    interner_free(&lines->program_offsets);
    array_free(&lines->units);
    array_free(&lines->scopes);
    range_map_free(&lines->unit_ranges);
    range_map_free(&lines->first_unit_ranges);
    symbol_file_free(lines->own_symbols);
    go_table_free(&lines->go);
    dwarf_file_close(&lines->file);
    free(lines);
}

// An attribute may be found through a chain of other entries, which can lie in other units.
static void fetch_origins(struct line_info *lines, Dwarf_Die die)
{
    Dwarf_Attribute link;
    for (int step = 0; step < LONGEST_CHAIN; step++) {
        if ((!dwarf_attr(&die, DW_AT_abstract_origin, &link) &&
             !dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &die))
            return;
        dwarf_file_fetch_unit(&lines->file, &die);
    }
}

static const char *text_attribute(struct line_info *lines, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    const char *text = dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
    return sparse_section_fetch_text(&lines->file.strings, text);
}

static bool number_attribute(Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

// In C, a linkage name is only an assembler label, such as glibc's __GI_abort.
static const char *function_name(struct line_info *lines, Dwarf_Die *die)
{
    fetch_origins(lines, *die);
    const char *linkage =
        text_attribute(lines, die, DW_AT_linkage_name) ?: text_attribute(lines, die, DW_AT_MIPS_linkage_name);
    return linkage && is_mangled(linkage) ? linkage : text_attribute(lines, die, DW_AT_name) ?: linkage;
}

static struct line_frame place(struct line_info *lines, struct unit *unit, uint64_t file_number,
                               uint64_t line)
{
    // This comes first, because libdw uses the folder too when it lists the files.
    const char *folder = text_attribute(lines, &unit->die, DW_AT_comp_dir);
    Dwarf_Files *files;
    const char *file = dwarf_getsrcfiles(&unit->die, &files, NULL) == 0
                           ? dwarf_filesrc(files, file_number, NULL, NULL)
                           : NULL;
    if (!file)
        return (struct line_frame){0};
    bool is_relative = file[0] != '/' && folder && folder[0] == '/';
    return (struct line_frame){.file = is_relative ? format_string("%s/%s", folder, file) : copy_string(file),
                               .line = (uint32_t)line};
}

static struct line_frame place_of_call(struct line_info *lines, struct unit *unit, Dwarf_Die *inlined)
{
    Dwarf_Word file, line = 0;
    if (!number_attribute(inlined, DW_AT_call_file, &file))
        return (struct line_frame){0};
    number_attribute(inlined, DW_AT_call_line, &line);
    return place(lines, unit, file, line);
}

static void add_frames(struct line_info *lines, struct unit *unit, uint64_t address,
                       const struct line_row *row)
{
    if (!unit->has_scopes) {
        dwarf_file_fetch_unit(&lines->file, &unit->die);
        read_scopes(lines, unit, &unit->die, NO_SCOPE, 0);
        range_map_settle(&unit->scope_ranges);
        unit->has_scopes = true;
    }
    const struct range *innermost = range_map_find(&unit->scope_ranges, address);
    struct line_frame frame = place(lines, unit, row->file, row->line);
    for (uint32_t index = innermost ? innermost->value : NO_SCOPE; index != NO_SCOPE;) {
        struct scope *scope = &lines->scopes.items[index];
        frame.function = function_name(lines, &scope->die);
        index = scope->inlined_in;
        if (index != NO_SCOPE) {
            array_push(&lines->frames, frame);
            frame = place_of_call(lines, unit, &scope->die);
        }
    }
    if (innermost || frame.file)
        array_push(&lines->frames, frame);
}

// A unit's ranges may be those of discarded code, so its lines decide whether it holds the address.
static bool try_unit(struct line_info *lines, const struct range *range, uint64_t address)
{
    struct unit *unit = &lines->units.items[range->value];
    Dwarf_Word offset;
    if (!number_attribute(&unit->die, DW_AT_stmt_list, &offset))
        return false;
    uint32_t program = interner_add(&lines->program_offsets, &offset, sizeof offset);
    if (program == lines->programs.count) {
        dwarf_file_fetch_lines(&lines->file, offset);
        array_push(&lines->programs, unit_lines_read(lines->line_table, offset, &lines->code));
    }
    unit->discarded_end = lines->programs.items[program].discarded_end;
    const struct line_row *row = unit_lines_find(&lines->programs.items[program], address);
    if (row)
        add_frames(lines, unit, address, row);
    return row;
}

static void find_frames(struct line_info *lines, uint64_t address)
{
    const struct range *first = range_map_find(&lines->first_unit_ranges, address);
    if (!first || try_unit(lines, first, address))
        return;
    array_each (range, &lines->unit_ranges.ranges)
        if (address - range->start < range->size && try_unit(lines, range, address))
            return;
}

const struct line_frame *line_info_find(struct line_info *lines, uint64_t address, size_t *count)
{
    clear_frames(lines);
    struct symbol symbol;
    go_lines_find(&lines->go, address, &lines->frames);
    if (!lines->frames.count &&
        (!symbol_file_find(lines->symbols, address, &symbol) || !is_shared_name(symbol.name)))
        find_frames(lines, address);
    *count = lines->frames.count;
    return lines->frames.items;
}
