// Finds an ELF file inside a larger file. A file can be mapped only if it starts on a page, so it is found by
// its magic number, whatever holds it.
#include "symbols/elf/embedded.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/sendfile.h>

#include "base/read_trouble.h"
#include "base/safe_open.h"

enum {
    SMALLEST_PAGE = 4 << 10,
    LARGEST_PAGE = 64 << 10,
    EMBEDDED_SIZE_LIMIT = 512 << 20,
    HEADERS_TRIED_LIMIT = 16,
    ZIP_HEADER_SIZE = 30,
    ZIP_SIZES_OFFSET = 26,
    ZIP_HEADER_LIMIT = ZIP_HEADER_SIZE + 2 * UINT16_MAX
};

static bool starts_elf(int fd, uint64_t offset)
{
    char magic[SELFMAG];
    return read_at(fd, magic, SELFMAG, (off_t)offset) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

// In a zip archive, a file follows a header that ends with two sizes, its name, and padding.
static char *name_at(int fd, uint64_t start)
{
    size_t size = (size_t)MIN(start, ZIP_HEADER_LIMIT);
    SCOPED_MEMORY uint8_t *bytes = allocate(size + 1, 1);
    bool was_read = read_at(fd, bytes, size, (off_t)(start - size)) == (ssize_t)size;
    for (size_t distance = ZIP_HEADER_SIZE; was_read && distance <= size; distance++) {
        const uint8_t *header = bytes + size - distance;
        struct byte_reader sizes = {.next = header + ZIP_SIZES_OFFSET, .end = header + ZIP_HEADER_SIZE};
        uint64_t name_size = read_unsigned(&sizes, 2);
        if (memcmp(header, "PK\3\4", 4) == 0 &&
            ZIP_HEADER_SIZE + name_size + read_unsigned(&sizes, 2) == distance)
            return format_string("%.*s", (int)name_size, header + ZIP_HEADER_SIZE);
    }
    return format_string("%#" PRIx64, start);
}

// How far the headers that have been copied say that the file reaches.
static uint64_t stated_size(const struct elf_file *file)
{
    uint64_t size = file->header.e_shoff + (uint64_t)file->header.e_shnum * file->header.e_shentsize;
    array_each (header, &file->program_headers)
        size = MAX(size, header->p_offset + header->p_filesz);
    array_each (section, &file->sections)
        if (section->header.sh_type != SHT_NOBITS)
            size = MAX(size, section->header.sh_offset + section->header.sh_size);
    return size;
}

// Makes the copy `size` bytes long, if the larger file has that many, and opens it.
static struct elf_file *extend_copy(int copy, int fd, uint64_t start, uint64_t size, const char *path)
{
    off_t from = (off_t)start + lseek(copy, 0, SEEK_END),
          end = (off_t)(start + MIN(size, EMBEDDED_SIZE_LIMIT));
    while (from < end && sendfile(copy, fd, &from, (size_t)(end - from)) > 0)
        continue;
    return elf_file_open(copy, path);
}

static bool has_code_at(const struct elf_file *file, uint64_t offset)
{
    array_each (segment, &file->code)
        if (offset + LARGEST_PAGE > segment->offset && offset < segment->offset + segment->size)
            return true;
    return false;
}

// The first part says where the section headers are, and those say where the file ends. `code` is an offset
// at which the file must have code, or NULL.
static struct elf_file *copy_out(int fd, uint64_t start, const char *path, const uint64_t *code)
{
    SCOPED_FD int copy = memfd_create("embedded", MFD_CLOEXEC);
    SCOPED_ELF_FILE struct elf_file *head = extend_copy(copy, fd, start, SMALLEST_PAGE, path);
    if (!head || (code && !has_code_at(head, *code - start)))
        return NULL;
    SCOPED_ELF_FILE struct elf_file *most = extend_copy(copy, fd, start, stated_size(head), path);
    return most ? extend_copy(copy, fd, start, stated_size(most), path) : NULL;
}

struct embedded_file embedded_file_around(int fd, const char *path, uint64_t offset)
{
    SCOPED_ELF_FILE struct elf_file *whole = elf_file_open(fd, path);
    uint64_t start = whole && has_code_at(whole, offset) ? 0 : offset - offset % SMALLEST_PAGE;
    for (int tried = 0; start && offset - start < EMBEDDED_SIZE_LIMIT && tried < HEADERS_TRIED_LIMIT;
         start -= SMALLEST_PAGE) {
        if (!starts_elf(fd, start))
            continue;
        tried++;
        SCOPED_MEMORY char *name = name_at(fd, start);
        SCOPED_MEMORY char *whole_path = format_string("%s" EMBEDDED_SEPARATOR "%s", path, name);
        struct elf_file *copy = copy_out(fd, start, whole_path, &offset);
        if (copy)
            return (struct embedded_file){start, copy};
    }
    return (struct embedded_file){0};
}

int embedded_file_open_path(int root_fd, const char *path)
{
    const char *separator = strstr(path, EMBEDDED_SEPARATOR);
    if (!separator)
        return -1;
    SCOPED_MEMORY char *outer = format_string("%.*s", (int)(separator - path), path);
    SCOPED_FD int fd = open_regular_file(root_fd, outer);
    off_t size = lseek(fd, 0, SEEK_END);
    for (off_t start = SMALLEST_PAGE; start < MIN(size, UINT32_MAX); start += SMALLEST_PAGE) {
        SCOPED_MEMORY char *name = starts_elf(fd, (uint64_t)start) ? name_at(fd, (uint64_t)start) : NULL;
        if (!name || strcmp(name, separator + strlen(EMBEDDED_SEPARATOR)) != 0)
            continue;
        SCOPED_ELF_FILE struct elf_file *copy = copy_out(fd, (uint64_t)start, path, NULL);
        return copy ? take_fd(&copy->fd) : -1;
    }
    return -1;
}
