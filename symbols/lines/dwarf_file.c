// Guards libdw against files that would make it use too much memory, read out of bounds or open other files.
#include "symbols/lines/dwarf_file.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fnmatch.h>
#include <sys/param.h>

#include "base/read_trouble.h"
#include "symbols/elf/debug_file.h"
#include "symbols/elf/packed_section.h"
#include "symbols/lines/unit_index.h"

enum {
    UNIT_HEAD_BYTES = 4096, // enough for a unit's header and first entry
    LONGEST_LENGTH_FIELD = 12,
    MOST_UNPACKED_FOR_TYPES = 64 << 20 // about a third of a second
};

static bool has_dwarf(const struct elf_file *file)
{
    return elf_file_section(file, ".debug_info") || elf_file_section(file, ".zdebug_info");
}

static bool is_needed(const struct elf_section *section)
{
    static const char *const needed[] = {"debug_info",   "debug_types",    "debug_abbrev",      "debug_line",
                                         "debug_str",    "debug_line_str", "debug_str_offsets", "debug_addr",
                                         "debug_ranges", "debug_rnglists", "debugaltlink"};
    for (size_t index = 0; index < COUNT_OF(needed); index++)
        if (strcmp(strstr(section->name, "debug"), needed[index]) == 0)
            return true;
    return false;
}

// libdw reads and unpacks every section that it knows, unless the section seems to have no contents. Those
// that say where variables are often take a third of the DWARF.
static bool hide(const struct elf_section *section)
{
    GElf_Shdr header = section->header;
    header.sh_type = SHT_NOBITS;
    return gelf_update_shdr(section->handle, &header);
}

// Hides the debug sections that lines do not need. Returns false if the others are too large.
static bool choose_sections(const struct elf_file *file)
{
    uint64_t room = DWARF_SIZE_LIMIT;
    array_each (section, &file->sections) {
        if (!strstr(section->name, "debug") || (!is_needed(section) && hide(section)))
            continue;
        uint64_t size = elf_section_unpacked_size(file, section);
        if (size > room)
            return false;
        room -= size;
    }
    return true;
}

// libdw would read past the end of a string section that does not end with a zero. Call this after libdw has
// unpacked the sections.
static bool strings_are_terminated(const struct elf_file *file)
{
    array_each (section, &file->sections) {
        bool has_strings =
            fnmatch("*debug*_str", section->name, 0) == 0 && section->header.sh_type != SHT_NOBITS;
        const Elf_Data *data = has_strings ? elf_getdata(section->handle, NULL) : NULL;
        if (data && data->d_buf && data->d_size && ((const char *)data->d_buf)[data->d_size - 1])
            return false;
    }
    return true;
}

static Dwarf *begin_dwarf(const struct elf_file *file)
{
    // libdw would pass over a section that libelf cannot unpack.
    array_each (section, &file->sections)
        if (strstr(section->name, "debug") && is_needed(section) &&
            (section->header.sh_flags & SHF_COMPRESSED))
            elf_section_unpack(file, section, DWARF_SIZE_LIMIT);
    Dwarf *dwarf = NOTING_TROUBLE(file->path, dwarf_begin_elf(file->elf, DWARF_C_READ, NULL));
    if (!dwarf || (!elf_file_changed(file) && strings_are_terminated(file)))
        return dwarf;
    dwarf_end(dwarf);
    return NULL;
}

// Left to itself, libdw would open whatever path the link names, unchecked and outside the process's root.
static bool attach_shared(struct dwarf_file *file, int root_fd)
{
    const char *name;
    const void *id;
    ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(file->dwarf, &name, &id);
    if (id_size <= 0)
        return id_size == 0;
    char build_id[BUILD_ID_TEXT_SIZE];
    format_build_id(build_id, id, (size_t)id_size);
    file->shared = debug_file_open_shared(file->separate ?: file->program, name, build_id, root_fd);
    file->shared_dwarf = file->shared && choose_sections(file->shared) ? begin_dwarf(file->shared) : NULL;
    if (!file->shared_dwarf || dwelf_dwarf_gnu_debugaltlink(file->shared_dwarf, &name, &id) != 0)
        return false;
    dwarf_setalt(file->dwarf, file->shared_dwarf);
    return true;
}

// Each unit and each line program begins with its length. Returns the offset of its end.
static uint64_t record_end(struct sparse_section *section, uint64_t offset)
{
    sparse_section_fetch(section, offset, LONGEST_LENGTH_FIELD);
    struct byte_reader reader = elf_file_reader(section->file, section->bytes, section->size);
    skip_bytes(&reader, offset);
    uint64_t length = read_unsigned(&reader, 4);
    skip_bytes(&reader, length == DWARF3_LENGTH_64_BIT ? read_unsigned(&reader, 8) : length);
    return length ? (uint64_t)(reader.next - section->bytes) : section->size;
}

static void open_in_parts(struct dwarf_file *file, const struct elf_file *holder)
{
    file->info = sparse_section_open(holder, ".debug_info");
    file->lines = sparse_section_open(holder, ".debug_line");
    file->strings = sparse_section_open(holder, ".debug_str");
    sparse_section_fetch(&file->strings, file->strings.size - 1, 1); // for strings_are_terminated
    for (uint64_t offset = 0; offset < file->info.size; offset = record_end(&file->info, offset)) {
        array_push(&file->unit_places, (struct unit_place){.offset = offset});
        sparse_section_fetch(&file->info, offset, UNIT_HEAD_BYTES);
    }
}

void dwarf_file_fetch_unit(struct dwarf_file *file, const Dwarf_Die *die)
{
    if (!sparse_section_holds(&file->info, die->addr))
        return;
    struct unit_place *unit = file->unit_places.items;
    for (size_t candidates = file->unit_places.count; candidates > 1; candidates -= candidates / 2)
        if (file->info.bytes + unit[candidates / 2].offset <= (const uint8_t *)die->addr)
            unit += candidates / 2;
    if (!unit->is_fetched)
        sparse_section_fetch(&file->info, unit->offset, record_end(&file->info, unit->offset) - unit->offset);
    unit->is_fetched = true;
}

void dwarf_file_fetch_lines(struct dwarf_file *file, uint64_t offset)
{
    if (offset < file->lines.size)
        sparse_section_fetch(&file->lines, offset, record_end(&file->lines, offset) - offset);
}

bool dwarf_file_stop_reading(struct dwarf_file *file)
{
    bool is_right = !elf_file_changed(file->separate ?: file->program) && !file->info.has_failed &&
                    !file->lines.has_failed && !file->strings.has_failed;
    elf_file_stop_reading(file->program);
    elf_file_stop_reading(file->separate);
    elf_file_stop_reading(file->shared);
    return is_right;
}

// Returns the file that holds the DWARF, or NULL.
static const struct elf_file *open_holder(struct dwarf_file *file, int fd, const char *path, int root_fd)
{
    *file = (struct dwarf_file){.program = elf_file_open(fd, path)};
    if (!file->program)
        return NULL;
    if (!has_dwarf(file->program))
        file->separate = debug_file_open(file->program, root_fd);
    const struct elf_file *holder = file->separate ?: file->program;
    return has_dwarf(holder) ? holder : NULL;
}

bool dwarf_file_open(struct dwarf_file *file, int fd, const char *path, int root_fd, bool in_parts)
{
    const struct elf_file *holder = open_holder(file, fd, path, root_fd);
    if (!holder || !choose_sections(holder))
        return false;
    if (in_parts)
        open_in_parts(file, holder);
    file->dwarf = begin_dwarf(holder);
    return file->dwarf && attach_shared(file, root_fd);
}

static bool is_packed(const struct elf_section *section)
{
    return section && (section->header.sh_flags & SHF_COMPRESSED || section->name[1] == 'z');
}

// Returns the bytes that begin_dwarf would unpack, besides those of `excepted`.
static uint64_t bytes_to_unpack(const struct elf_file *file, const struct elf_section *excepted)
{
    uint64_t sum = 0;
    array_each (section, &file->sections)
        if (section != excepted && strstr(section->name, "debug") && is_needed(section) && is_packed(section))
            sum += elf_section_unpacked_size(file, section);
    return sum;
}

bool dwarf_file_open_for_types(struct dwarf_file *file, const struct elf_file *program, uint64_t address,
                               bool needs_later_units)
{
    const struct elf_file *holder = open_holder(file, program->fd, program->path, -1);
    if (!holder)
        return false;
    const struct elf_section *info = elf_file_section(holder, ".debug_info");
    const struct elf_section *lines = elf_file_section(holder, ".debug_line");
    struct unit_span unit = unit_index_find(holder, address);
    file->wanted_unit = unit.start;
    if (!choose_sections(holder))
        return false;
    uint64_t wanted = is_packed(info) ? MIN(needs_later_units ? UINT64_MAX : unit.end,
                                            elf_section_unpacked_size(holder, info))
                                      : 0;
    if (wanted + bytes_to_unpack(holder, info) > MOST_UNPACKED_FOR_TYPES ||
        (is_packed(info) && !elf_section_unpack_start(holder, info, wanted)) ||
        (is_packed(lines) && !hide(lines)))
        return false;
    open_in_parts(file, holder);
    file->dwarf = begin_dwarf(holder);
    return file->dwarf && attach_shared(file, -1);
}

void dwarf_file_close(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    dwarf_end(file->shared_dwarf);
    sparse_section_free(&file->info);
    sparse_section_free(&file->lines);
    sparse_section_free(&file->strings);
    array_free(&file->unit_places);
    elf_file_close(file->shared);
    elf_file_close(file->separate);
    elf_file_close(file->program);
}
