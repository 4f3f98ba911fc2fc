// Searches for a program's debug files. Every candidate is checked against the program first, since the wrong
// debug file would give wrong names.
#include "symbols/elf/debug_file.h"

#include "base/safe_open.h"

#include "base/read_trouble.h"
#include <lzma.h>
#include <sys/mman.h>

#define DEBUG_ROOT "/usr/lib/debug"

enum {
    CHUNK_SIZE = 64 << 10,
    CRC_SIZE_LIMIT = 1 << 30,
    CRC_QUICK_SIZE = 64 << 20,
    EMBEDDED_SIZE_LIMIT = 64 << 20,
    XZ_MEMORY_LIMIT = 128 << 20
};

_Thread_local int (*debug_file_fetcher)(const char *build_id);

static const struct elf_section *next_code_section(const struct elf_file *file, size_t *index)
{
    while (*index < file->sections.count) {
        const struct elf_section *section = &file->sections.items[(*index)++];
        if ((section->header.sh_flags & SHF_EXECINSTR) && section->header.sh_size)
            return section;
    }
    return NULL;
}

// Compares where the two files' code lies. Equal build IDs prove too little, since an ID can be set by hand
// and survives tools that rewrite code.
static bool same_layout(const struct elf_file *program, const struct elf_file *debug)
{
    if (program->header.e_machine != debug->header.e_machine ||
        program->header.e_entry != debug->header.e_entry)
        return false;
    if (!program->sections.count)
        return true;
    for (size_t in_program = 0, in_debug = 0;;) {
        const struct elf_section *ours = next_code_section(program, &in_program);
        const struct elf_section *theirs = next_code_section(debug, &in_debug);
        if (!ours || !theirs)
            return ours == theirs;
        if (ours->header.sh_addr != theirs->header.sh_addr || ours->header.sh_size != theirs->header.sh_size)
            return false;
    }
}

static bool has_crc(const struct elf_file *debug, uint32_t expected)
{
    // Where build IDs have already matched, the CRC is not worth a long wait.
    if (debug->build_id[0] && debug->status.st_size > CRC_QUICK_SIZE)
        return true;
    if (debug->status.st_size > CRC_SIZE_LIMIT)
        return false;
    SCOPED_MEMORY uint8_t *chunk = allocate(CHUNK_SIZE, 1);
    uint32_t crc = 0;
    for (off_t offset = 0; offset < debug->status.st_size;) {
        ssize_t size = read_at(debug->fd, chunk, CHUNK_SIZE, offset);
        if (size <= 0)
            return false;
        crc = lzma_crc32(chunk, (size_t)size, crc);
        offset += size;
    }
    return crc == expected;
}

static struct elf_file *open_in_root(const struct elf_file *program, int root_fd, const char *path,
                                     const uint32_t *crc)
{
    SCOPED_ELF_FILE struct elf_file *debug = elf_file_open_path(root_fd, path);
    if (!debug || strcmp(program->build_id, debug->build_id) != 0 || !same_layout(program, debug))
        return NULL;
    bool is_program = is_same_file(&debug->status, &program->status);
    return !is_program && (!crc || has_crc(debug, *crc)) ? TAKE(debug) : NULL;
}

static struct elf_file *open_candidate(const struct elf_file *program, int root_fd, const char *path,
                                       const uint32_t *crc)
{
    struct elf_file *debug = root_fd >= 0 ? open_in_root(program, root_fd, path, crc) : NULL;
    return debug ?: open_in_root(program, -1, path, crc);
}

static char *path_beside(const char *prefix, const struct elf_file *file, const char *subfolder,
                         const char *name)
{
    const char *last_slash = strrchr(file->path, '/');
    int folder_length = last_slash ? (int)(last_slash + 1 - file->path) : 0;
    return format_string("%s%.*s%s%s", prefix, folder_length, file->path, subfolder, name);
}

static struct elf_file *open_by_link(const struct elf_file *program, int root_fd)
{
    const struct elf_section *link = elf_file_section(program, ".gnu_debuglink");
    SCOPED_MEMORY char *name = elf_file_read_section(program, link);
    if (!name || strchr(name, '/') || strlen(name) + 1 + 4 > link->header.sh_size)
        return NULL;
    struct byte_reader tail = elf_file_reader(program, name + link->header.sh_size - 4, 4);
    uint32_t crc = (uint32_t)read_unsigned(&tail, 4);

    static const struct {
        const char *before, *after;
    } places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_ROOT, ""}};
    struct elf_file *debug = NULL;
    for (size_t index = 0; index < COUNT_OF(places) && !debug; index++) {
        SCOPED_MEMORY char *candidate = path_beside(places[index].before, program, places[index].after, name);
        debug = open_candidate(program, root_fd, candidate, &crc);
    }
    return debug;
}

static char *build_id_path(const char *build_id)
{
    return format_string(DEBUG_ROOT "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
}

static struct elf_file *fetch(const char *build_id)
{
    SCOPED_FD int fd = debug_file_fetcher ? debug_file_fetcher(build_id) : -1;
    SCOPED_ELF_FILE struct elf_file *file = fd < 0 ? NULL : elf_file_open(fd, NULL);
    return file && strcmp(file->build_id, build_id) == 0 ? TAKE(file) : NULL;
}

struct elf_file *debug_file_open(const struct elf_file *program, int root_fd)
{
    struct elf_file *debug = open_by_link(program, root_fd);
    if (debug || !program->build_id[0])
        return debug;
    SCOPED_MEMORY char *candidate = build_id_path(program->build_id);
    debug = open_candidate(program, root_fd, candidate, NULL);
    if (debug)
        return debug;
    SCOPED_ELF_FILE struct elf_file *fetched = fetch(program->build_id);
    return fetched && same_layout(program, fetched) ? TAKE(fetched) : NULL;
}

static struct elf_file *open_with_id(int root_fd, const char *path, const char *build_id)
{
    SCOPED_ELF_FILE struct elf_file *file = elf_file_open_path(root_fd, path);
    if (file && strcmp(file->build_id, build_id) == 0)
        return TAKE(file);
    return root_fd >= 0 ? open_with_id(-1, path, build_id) : NULL;
}

struct elf_file *debug_file_open_shared(const struct elf_file *debug, const char *name, const char *build_id,
                                        int root_fd)
{
    if (!build_id[0])
        return NULL;
    SCOPED_MEMORY char *by_name = name[0] == '/' ? copy_string(name) : path_beside("", debug, "", name);
    SCOPED_MEMORY char *by_id = build_id_path(build_id);
    return open_with_id(root_fd, by_name, build_id) ?: open_with_id(root_fd, by_id, build_id) ?: fetch(build_id);
}

static bool decompress_xz(const uint8_t *bytes, size_t size, int output_fd)
{
    SCOPED(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    SCOPED_MEMORY uint8_t *chunk = allocate(CHUNK_SIZE, 1);
    lzma_ret result = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0);
    stream.next_in = bytes;
    stream.avail_in = size;
    while (result == LZMA_OK && stream.total_out <= EMBEDDED_SIZE_LIMIT) {
        stream.next_out = chunk;
        stream.avail_out = CHUNK_SIZE;
        result = lzma_code(&stream, LZMA_FINISH);
        size_t produced = CHUNK_SIZE - stream.avail_out;
        if (write(output_fd, chunk, produced) != (ssize_t)produced)
            return false;
    }
    return result == LZMA_STREAM_END;
}

struct elf_file *debug_file_open_embedded(const struct elf_file *program)
{
    const struct elf_section *section = elf_file_section(program, ".gnu_debugdata");
    SCOPED_MEMORY uint8_t *compressed = elf_file_read_section(program, section);
    if (!compressed)
        return NULL;
    SCOPED_FD int fd = memfd_create("debugdata", MFD_CLOEXEC);
    return fd >= 0 && decompress_xz(compressed, section->header.sh_size, fd) ? elf_file_open(fd, NULL) : NULL;
}
