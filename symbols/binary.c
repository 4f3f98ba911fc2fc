// Searches for the file that a profile sampled. The search tries --symfs, the file's own path, the folders of
// build IDs, the process, and then debuginfod.
#include "symbols/binary.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/safe_open.h"
#include "symbols/elf/code_checksum.h"
#include "symbols/elf/debug_file.h"
#include "symbols/elf/debuginfod.h"
#include "symbols/elf/embedded.h"

struct search {
    const struct wanted_binary *wanted;
    const char *build_id; // "" unless it is safe to put into a path and a URL
    int symfs_fd, process_root_fd;
    struct elf_file *found;
    int found_root_fd;
    bool was_fetched;
    char *mismatch; // says why the first file that was found is not the sampled one
};

static void search_free(struct search *search)
{
    cleanup_fd(&search->symfs_fd);
    cleanup_fd(&search->process_root_fd);
    elf_file_close(search->found);
    free(search->mismatch);
}

// Keeps the file as the result if it is the wanted one. Closes `fd` in either case.
static bool consider(struct search *search, int fd, const char *path, const char *shown_root)
{
    SCOPED_FD int opened = fd;
    SCOPED_ELF_FILE struct elf_file *file = opened >= 0 ? elf_file_open(opened, path) : NULL;
    if (!file)
        return false;
    bool same_id = strcmp(file->build_id, search->wanted->build_id) == 0;
    if (same_id && file->code.count && code_checksum(file) == search->wanted->checksum)
        search->found = TAKE(file);
    else if (!search->mismatch)
        search->mismatch = format_string("'%s%s' is not the file that was sampled: its %s differs",
                                         shown_root, path, same_id ? "code" : "build ID");
    return search->found;
}

static bool try_path(struct search *search, int root_fd, const char *path)
{
    int fd = open_regular_file(root_fd, path);
    if (!consider(search, fd >= 0 ? fd : embedded_file_open_path(root_fd, path), path,
                  root_fd >= 0 && root_fd == search->symfs_fd ? search->wanted->symfs : ""))
        return false;
    search->found_root_fd = root_fd;
    return true;
}

static bool try_build_id_folders(struct search *search, int root_fd)
{
    static const char *const folders[] = {"", "/usr/lib", "/usr/lib/debug"};
    for (size_t i = 0; *search->build_id && i < COUNT_OF(folders); i++) {
        SCOPED_MEMORY char *path =
            format_string("%s/.build-id/%.2s/%s", folders[i], search->build_id, search->build_id + 2);
        if (try_path(search, root_fd, path))
            return true;
    }
    return false;
}

static bool try_symfs(struct search *search)
{
    SCOPED_MEMORY char *at_top = format_string("/%s", basename(search->wanted->path));
    return search->symfs_fd >= 0 &&
           (try_path(search, search->symfs_fd, search->wanted->path) ||
            try_path(search, search->symfs_fd, at_top) || try_build_id_folders(search, search->symfs_fd));
}

// A running process still holds its program after that was replaced on disk, and it sees its container's
// files.
static bool try_process(struct search *search)
{
    const struct wanted_binary *wanted = search->wanted;
    SCOPED_MEMORY char *root = format_string("/proc/%u/root", wanted->pid);
    SCOPED_MEMORY char *program = format_string("/proc/%u/exe", wanted->pid);
    SCOPED_MEMORY char *mismatch = TAKE(search->mismatch);
    search->process_root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool found =
        search->process_root_fd >= 0 && (try_path(search, search->process_root_fd, wanted->path) ||
                                         consider(search, open_regular_file(-1, program), wanted->path, ""));
    // The pid may belong to another process by now, so a mismatch among its files is not worth reporting.
    free(search->mismatch);
    search->mismatch = TAKE(mismatch);
    return found;
}

static bool search_everywhere(struct search *search)
{
    const char *path = search->wanted->path;
    if (try_symfs(search) || try_path(search, -1, path) || try_build_id_folders(search, -1) ||
        try_process(search))
        return true;
    search->was_fetched = consider(search, fetch_executable(search->build_id), path, "debuginfod:");
    if (search->was_fetched)
        return true;
    static const char remedy[] =
        "give a folder that holds the sampled build with --symfs, or set DEBUGINFOD_URLS";
    return search->mismatch ? fail("%s; %s", search->mismatch, remedy)
                            : fail("cannot read '%s'; %s", path, remedy);
}

// Returns the user who could have written the DWARF, or NO_AUTHOR if that is not one known user. The paths in
// DWARF are only as trustworthy as the owners of the files that it came from.
static uid_t author_of(const struct search *search, int root_fd)
{
    if (search->was_fetched)
        return NO_AUTHOR;
    uid_t owner = search->found->status.st_uid;
    if (elf_file_section(search->found, ".debug_info"))
        return owner;
    SCOPED_ELF_FILE struct elf_file *debug = debug_file_open(search->found, root_fd);
    return debug && debug->status.st_uid == owner ? owner : NO_AUTHOR;
}

static struct binary *load_found(struct search *search)
{
    SCOPED_BINARY struct binary *binary = allocate(1, sizeof *binary);
    int root_fd = search->symfs_fd >= 0 ? search->symfs_fd : search->found_root_fd;
    uid_t author = author_of(search, root_fd);
    struct elf_file *file = binary->file = TAKE(search->found);
    debug_file_fetcher = fetch_debug_file;
    binary->symbols = symbol_file_load(file->fd, file->path, root_fd);
    binary->lines = line_info_open(file->fd, file->path, root_fd);
    debug_file_fetcher = NULL;
    binary->texts = (struct line_texts){.symfs_fd = take_fd(&search->symfs_fd),
                                        .build_id = file->build_id,
                                        .author = author,
                                        .built = search->was_fetched ? 0 : file->status.st_mtime};
    if (binary->symbols && !elf_file_changed(file))
        return TAKE(binary);
    fail("'%s' changed while it was being read; try again", file->path);
    return NULL;
}

struct binary *binary_find(const struct wanted_binary *wanted)
{
    size_t id_length = strlen(wanted->build_id);
    bool is_id = id_length > 2 && id_length < BUILD_ID_TEXT_SIZE &&
                 strspn(wanted->build_id, "0123456789abcdef") == id_length;
    SCOPED(search_free)
    struct search search = {.wanted = wanted,
                            .build_id = is_id ? wanted->build_id : "",
                            .symfs_fd =
                                wanted->symfs ? open(wanted->symfs, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1,
                            .process_root_fd = -1,
                            .found_root_fd = -1};
    search_everywhere(&search);
    return search.found ? load_found(&search) : NULL;
}

void binary_free(struct binary *binary)
{
    if (!binary)
        return;
    cleanup_fd(&binary->texts.symfs_fd);
    line_texts_free(&binary->texts);
    line_info_close(binary->lines);
    symbol_file_free(binary->symbols);
    elf_file_close(binary->file);
    free(binary);
}
