// Looks among a process's mappings for the runtime that made its generated code. Only the mapped files that
// are named like a runtime are opened.
#include "loader/sources/jit_runtime.h"

#include <fcntl.h>
#include <string.h>

#include "base/safe_open.h"
#include "loader/kernel/process.h"

struct code_mapping {
    unsigned long start, end, offset, inode;
    const char *path;
};

// Cuts up a line of /proc/PID/maps. Returns false unless a file's code is mapped there.
static bool read_code_mapping(char *line, struct code_mapping *mapping)
{
    char *rest = line;
    mapping->start = strtoul(strsep(&rest, "-"), NULL, 16);
    mapping->end = strtoul(strsep(&rest, " ") ?: "", NULL, 16);
    bool is_code = strchr(strsep(&rest, " ") ?: "", 'x');
    mapping->offset = strtoul(strsep(&rest, " ") ?: "", NULL, 16);
    strsep(&rest, " ");
    mapping->inode = strtoul(strsep(&rest, " ") ?: "", NULL, 10);
    char *path = rest ? strchr(rest, '/') : NULL;
    if (!is_code || !path)
        return false;
    *(strstr(path, " (deleted)\n") ?: strchrnul(path, '\n')) = '\0';
    mapping->path = path;
    return true;
}

static int open_mapped_file(int folder, const struct code_mapping *mapping)
{
    SCOPED_MEMORY char *name = format_string("map_files/%lx-%lx", mapping->start, mapping->end);
    SCOPED_FD int handle = process_open_entry(folder, name, O_PATH);
    if (handle >= 0)
        return file_handle_open(handle);
    // That needs a capability, without which the path must do.
    SCOPED_FD int root = process_open_entry(folder, "root", O_PATH);
    SCOPED_FD int fd = root >= 0 ? open_regular_file(root, mapping->path) : -1;
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == mapping->inode ? take_fd(&fd) : -1;
}

static struct runtime_info *runtime_at(int folder, const struct code_mapping *mapping)
{
    SCOPED_FD int fd = open_mapped_file(folder, mapping);
    SCOPED_ELF_FILE struct elf_file *file = elf_file_open(fd, mapping->path);
    SCOPED_MEMORY struct runtime_info *info = file ? runtime_info_of(file) : NULL;
    if (!info || info->runtime.loop_offset - mapping->offset >= mapping->end - mapping->start)
        return NULL;
    SCOPED_FD int memory = process_open_entry(folder, "mem", O_RDONLY);
    return runtime_info_read_process(info, file, memory, mapping->start - mapping->offset) ? TAKE(info)
                                                                                           : NULL;
}

struct runtime_info *jit_runtime_find(uint32_t pid, uint64_t *base)
{
    SCOPED_FD int folder = process_open_folder(pid);
    SCOPED_FD int fd = process_open_entry(folder, "maps", O_RDONLY);
    SCOPED_FILE FILE *maps = fd >= 0 ? fdopen(fd, "r") : NULL;
    if (!maps)
        return NULL;
    take_fd(&fd);
    SCOPED_MEMORY char *line = NULL;
    SCOPED_MEMORY struct runtime_info *found = NULL;
    struct code_mapping mapping;
    for (size_t size = 0; getline(&line, &size, maps) > 0;) {
        if (!read_code_mapping(line, &mapping) || !language_of_runtime(mapping.path))
            continue;
        SCOPED_MEMORY struct runtime_info *runtime = runtime_at(folder, &mapping);
        // One that steps through its code comes first, since its stacks end without it.
        if (!runtime || (found && !runtime->runtime.steps_through_code))
            continue;
        free(found);
        found = TAKE(runtime);
        *base = mapping.start - mapping.offset;
    }
    return TAKE(found);
}
