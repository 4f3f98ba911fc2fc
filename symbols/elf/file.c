// libelf does the parsing. This file checks sizes and offsets before libelf allocates or reads by them.
#include "symbols/elf/file.h"

#include <fcntl.h>
#include <pthread.h>

#include "base/read_trouble.h"
#include "base/safe_open.h"

enum {
    PROGRAM_HEADER_LIMIT = 256,
    SECTION_NAMES_LIMIT = 4 << 20,
    NOTES_LIMIT = 64 << 10,
    NOTE_AREA_LIMIT = 32
};

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static bool holds(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    uint64_t file_size = (uint64_t)file->status.st_size;
    return offset <= file_size && size <= file_size - offset;
}

static bool read_exactly(const struct elf_file *file, uint64_t offset, void *bytes, size_t size)
{
    return holds(file, offset, size) && read_at(file->fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

// Refuses a file with extended section numbering. libelf allocates for every section at once, and with that
// numbering a sparse file can claim billions. Only object files, which never run, need it.
static bool has_plain_header(struct elf_file *file)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } raw;
    if (!read_exactly(file, 0, &raw, sizeof raw) || memcmp(&raw, ELFMAG, SELFMAG) != 0)
        return false;
    if (raw.wide.e_ident[EI_CLASS] == ELFCLASS32)
        return raw.narrow.e_shnum || !raw.narrow.e_shoff;
    return raw.wide.e_shnum || !raw.wide.e_shoff;
}

static void read_program_headers(struct elf_file *file)
{
    if (file->header.e_phnum > PROGRAM_HEADER_LIMIT)
        return;
    GElf_Phdr header;
    for (int index = 0; index < file->header.e_phnum && gelf_getphdr(file->elf, index, &header); index++) {
        array_push(&file->program_headers, header);
        if (header.p_type == PT_LOAD && (header.p_flags & PF_X))
            array_push(&file->code, (struct segment){header.p_vaddr, header.p_offset, header.p_filesz});
    }
}

static bool has_contents(const struct elf_section *section)
{
    return section->header.sh_type != SHT_NOBITS && section->header.sh_size;
}

static bool is_readable(const struct elf_file *file, const struct elf_section *section, uint64_t limit)
{
    return section && has_contents(section) && section->header.sh_size <= limit &&
           holds(file, section->header.sh_offset, section->header.sh_size) &&
           !(section->header.sh_flags & SHF_COMPRESSED);
}

static void read_sections(struct elf_file *file)
{
    for (size_t index = 0; index < file->header.e_shnum; index++) {
        struct elf_section section = {.handle = elf_getscn(file->elf, index), .name = ""};
        if (!section.handle || !gelf_getshdr(section.handle, &section.header))
            break;
        array_push(&file->sections, section);
    }
    size_t names = file->header.e_shstrndx;
    if (names >= file->sections.count ||
        !is_readable(file, &file->sections.items[names], SECTION_NAMES_LIMIT))
        return;
    array_each (section, &file->sections)
        section->name = elf_strptr(file->elf, names, section->header.sh_name) ?: "";
}

void format_build_id(char text[BUILD_ID_TEXT_SIZE], const uint8_t *bytes, size_t size)
{
    text[0] = '\0';
    for (size_t index = 0; index < size && size <= BUILD_ID_TEXT_SIZE / 2; index++)
        snprintf(text + 2 * index, 3, "%02x", bytes[index]);
}

static void search_notes(struct elf_file *file, uint64_t offset, uint64_t size, uint64_t alignment)
{
    if (file->build_id[0] || size > NOTES_LIMIT || !holds(file, offset, size))
        return;
    Elf_Data *notes =
        elf_getdata_rawchunk(file->elf, (int64_t)offset, size, alignment == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
    GElf_Nhdr note;
    size_t next = 0, name, description;
    while (notes && (next = gelf_getnote(notes, next, &note, &name, &description))) {
        const uint8_t *bytes = notes->d_buf;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(bytes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            format_build_id(file->build_id, bytes + description, note.n_descsz);
    }
}

// Sections are searched first, because a debug file's program headers describe the file that it was split
// from.
static void read_build_id(struct elf_file *file)
{
    size_t areas = 0;
    array_each (section, &file->sections)
        if (section->header.sh_type == SHT_NOTE && areas++ < NOTE_AREA_LIMIT)
            search_notes(file, section->header.sh_offset, section->header.sh_size,
                         section->header.sh_addralign);
    array_each (header, &file->program_headers)
        if (header->p_type == PT_NOTE && areas++ < NOTE_AREA_LIMIT)
            search_notes(file, header->p_offset, header->p_filesz, header->p_align);
}

static bool read_headers(struct elf_file *file, int fd)
{
    file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (file->fd < 0 || fstat(file->fd, &file->status) != 0 || !has_plain_header(file))
        return false;
    file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
    if (!file->elf || !gelf_getehdr(file->elf, &file->header))
        return false;
    read_program_headers(file);
    read_sections(file);
    read_build_id(file);
    return true;
}

struct elf_file *elf_file_open(int fd, const char *path)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_libelf);

    SCOPED_ELF_FILE struct elf_file *file = allocate(1, sizeof *file);
    file->path = copy_string(path ?: "");
    return NOTING_TROUBLE(file->path, read_headers(file, fd)) ? TAKE(file) : NULL;
}

struct elf_file *elf_file_open_path(int root_fd, const char *path)
{
    SCOPED_FD int fd = open_regular_file(root_fd, path);
    return fd < 0 ? NULL : elf_file_open(fd, path);
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    cleanup_fd(&file->fd);
    array_free(&file->program_headers);
    array_each (section, &file->sections)
        free(section->unpacked);
    array_free(&file->sections);
    array_free(&file->code);
    free(file->path);
    free(file);
}

void elf_file_stop_reading(struct elf_file *file)
{
    if (!file)
        return;
    elf_cntl(file->elf, ELF_C_FDDONE);
    cleanup_fd(&file->fd);
}

void elf_file_resume_reading(struct elf_file *file, int fd)
{
    elf_file_stop_reading(file);
    file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

bool elf_file_changed(const struct elf_file *file)
{
    struct stat now;
    return NOTING_TROUBLE(file->path, fstat(file->fd, &now)) != 0 || now.st_size != file->status.st_size ||
           now.st_mtim.tv_sec != file->status.st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != file->status.st_mtim.tv_nsec;
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
    array_each (section, &file->sections)
        if (has_contents(section) && strcmp(section->name, name) == 0)
            return section;
    return NULL;
}

const struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
    array_each (section, &file->sections)
        if (has_contents(section) && section->header.sh_type == type)
            return section;
    return NULL;
}

const struct elf_section *elf_file_linked_section(const struct elf_file *file,
                                                  const struct elf_section *section)
{
    if (!section || section->header.sh_link >= file->sections.count)
        return NULL;
    const struct elf_section *linked = &file->sections.items[section->header.sh_link];
    return has_contents(linked) ? linked : NULL;
}

const GElf_Phdr *elf_file_program_header(const struct elf_file *file, uint32_t type)
{
    array_each (header, &file->program_headers)
        if (header->p_type == type)
            return header;
    return NULL;
}

Elf_Data *elf_file_data(const struct elf_file *file, const struct elf_section *section)
{
    return is_readable(file, section, ELF_SECTION_LIMIT)
               ? NOTING_TROUBLE(file->path, elf_getdata(section->handle, NULL))
               : NULL;
}

void *elf_file_read(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    if (size > ELF_SECTION_LIMIT || !holds(file, offset, size))
        return NULL;
    SCOPED_MEMORY char *bytes = reallocate(NULL, size + 1, 1);
    bytes[size] = '\0';
    return read_exactly(file, offset, bytes, size) ? TAKE(bytes) : NULL;
}

void *elf_file_read_section(const struct elf_file *file, const struct elf_section *section)
{
    if (!is_readable(file, section, ELF_SECTION_LIMIT))
        return NULL;
    return elf_file_read(file, section->header.sh_offset, section->header.sh_size);
}

bool elf_file_loaded_from(const struct elf_file *file, uint64_t address, struct segment *rest)
{
    array_each (header, &file->program_headers) {
        uint64_t distance = address - header->p_vaddr;
        if (header->p_type == PT_LOAD && distance < header->p_filesz) {
            *rest = (struct segment){address, header->p_offset + distance, header->p_filesz - distance};
            return true;
        }
    }
    return false;
}

bool elf_file_peek(const struct elf_file *file, uint64_t address, void *bytes, size_t size)
{
    struct segment rest;
    return elf_file_loaded_from(file, address, &rest) && size <= rest.size &&
           read_exactly(file, rest.offset, bytes, size);
}

bool elf_file_is_code(const struct elf_file *file, uint64_t address, uint64_t size)
{
    array_each (segment, &file->code) {
        uint64_t distance = address - segment->address;
        if (distance < segment->size && size <= segment->size - distance)
            return true;
    }
    return false;
}

uint64_t elf_section_unpacked_size(const struct elf_file *file, const struct elf_section *section)
{
    bool is_gnu_style = strncmp(section->name, ".zdebug", strlen(".zdebug")) == 0;
    if (!is_gnu_style && !(section->header.sh_flags & SHF_COMPRESSED))
        return section->header.sh_size;
    uint8_t header[16];
    if (!read_exactly(file, section->header.sh_offset, header, sizeof header))
        return UINT64_MAX;
    // Both kinds of header have the size as their second field.
    struct byte_reader reader = elf_file_reader(file, header, sizeof header);
    reader.big_endian |= is_gnu_style;
    skip_bytes(&reader, is_gnu_style ? 4 : elf_file_word_size(file));
    uint64_t size = read_unsigned(&reader, is_gnu_style ? 8 : elf_file_word_size(file));
    return size > section->header.sh_size ? size : section->header.sh_size;
}
