// A source file is read once, from under --symfs, from its own path or from debuginfod, and is then kept.
#include "symbols/lines/line_text.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/languages.h"
#include "base/read_trouble.h"
#include "base/safe_open.h"
#include "base/text.h"
#include "symbols/elf/debuginfod.h"

enum {
    LARGEST_FILE = 16 << 20,
    MOST_BYTES_HELD = 64 << 20
};

static bool has_source_extension(const char *path)
{
    static const char *const extensions[] = {
        "c",   "h",   "cc", "cpp", "cxx", "c++", "hh",  "hpp", "hxx", "h++", "tcc", "inc",   "inl",
        "ipp", "def", "s",  "asm", "rs",  "go",  "zig", "d",   "f",   "f90", "f95", "f03",   "for",
        "m",   "mm",  "cu", "y",   "l",   "adb", "ads", "nim", "ml",  "hs",  "pas", "swift", "pyx"};
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < COUNT_OF(extensions); i++)
        if (strcasecmp(dot + 1, extensions[i]) == 0)
            return true;
    return false;
}

// Whether the user may enter each folder of the path, which must have no links, and read the file at its end.
// Access through a group is not counted.
static bool can_read(uid_t user, const char *real_path, const struct stat *file)
{
    SCOPED_MEMORY char *names = copy_string(real_path);
    SCOPED_FD int place = open("/", O_PATH | O_CLOEXEC);
    struct stat status = {0};
    char *rest;
    for (char *name = strtok_r(names, "/", &rest); name && place >= 0; name = strtok_r(NULL, "/", &rest)) {
        int next = openat(place, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        cleanup_fd(&place);
        place = next;
        if (place < 0 || fstat(place, &status) != 0)
            return false;
        if (user != 0 && status.st_uid != user &&
            !(status.st_mode & (S_ISDIR(status.st_mode) ? S_IXOTH : S_IROTH)))
            return false;
    }
    return is_same_file(&status, file);
}

// Returns "" if the path is not known.
static char *real_path_of(int fd)
{
    SCOPED_MEMORY char *link = format_string("/proc/self/fd/%d", fd);
    char path[PATH_MAX] = {0};
    return copy_string(readlink(link, path, sizeof path - 1) > 0 ? path : "");
}

// A file that everyone can read reveals nothing. One that only the author can read must also be named like
// source code, because the owner of a program need not be the one who made it.
static bool reveals_nothing(int fd, const struct stat *status, uid_t author)
{
    errno = 0;
    SCOPED_MEMORY char *path = real_path_of(fd);
    return *path && can_read(has_source_extension(path) ? author : NO_AUTHOR, path, status);
}

// A check that could not be made must not be blamed on the file.
static const char *refuse(const char *path, const char *reason)
{
    return note_read_trouble(path) ? "could not be read" : reason;
}

static const char *read_lines(struct line_texts *texts, struct line_text *file, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0) {
        note_descriptor_trouble(fd);
        return "could not be read";
    }
    if (status.st_size > LARGEST_FILE || texts->bytes_held > MOST_BYTES_HELD)
        return "is too large";
    size_t size = (size_t)status.st_size;
    SCOPED_MEMORY char *content = allocate(size + 1, 1);
    if (read_at(fd, content, size, 0) != (ssize_t)size)
        return "could not be read";
    if (strlen(content) != size)
        return "is not text";
    for (char *rest = content + byte_order_mark_length(content); rest && *rest;) {
        char *line = strsep(&rest, "\n");
        line[strcspn(line, "\r")] = '\0';
        for (char *tab = line; (tab = strchr(tab, '\t'));)
            *tab = ' ';
        array_push(&file->line_starts, (uint32_t)(line - content));
    }
    texts->bytes_held += size + file->line_starts.count * sizeof(uint32_t);
    file->content = TAKE(content);
    return NULL;
}

static const char *read_local(struct line_texts *texts, struct line_text *file, int root_fd, const char *path)
{
    SCOPED_FD int fd = open_regular_file(root_fd, path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return refuse(path, errno == EACCES ? "may not be read" : "was not found");
    if (!reveals_nothing(fd, &status, texts->author))
        return refuse(path, "is private, and not known to belong to the program");
    if (root_fd < 0 && status.st_mtime > texts->built)
        return "is newer than the program (--symfs / shows it anyway)";
    return read_lines(texts, file, fd);
}

static struct line_text read_source_file(struct line_texts *texts, const char *path)
{
    struct line_text file = {0};
    if (texts->symfs_fd >= 0 && !read_local(texts, &file, texts->symfs_fd, path))
        return file;
    file.why_not = read_local(texts, &file, -1, path);
    SCOPED_FD int fetched = file.why_not ? fetch_source_file(texts->build_id, path) : -1;
    if (fetched >= 0)
        file.why_not = read_lines(texts, &file, fetched);
    return file;
}

// Whoever names a folder with --symfs vouches for the scripts in it, but nobody can vouch for all of /.
static bool is_vouched_for(int root_fd, int fd)
{
    struct stat folder, root;
    SCOPED_MEMORY char *path = real_path_of(fd);
    return root_fd >= 0 && fstat(root_fd, &folder) == 0 && stat("/", &root) == 0 &&
           !is_same_file(&folder, &root) && language_of_source(path);
}

// A profile does not say whose script it was, so nobody's own rights count.
static const char *read_script(struct line_text *file, int root_fd, const char *path, uint64_t run_ns)
{
    SCOPED_FD int fd = open_regular_file(root_fd, path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return refuse(path, errno == EACCES ? "may not be read" : "was not found");
    if (!reveals_nothing(fd, &status, NO_AUTHOR) && !is_vouched_for(root_fd, fd))
        return refuse(path, "is private (--symfs with its folder shows a script anyway)");
    // An installer may set the time of modification back, but not the time of change.
    if (MAX(timespec_ns(status.st_mtim), timespec_ns(status.st_ctim)) > run_ns)
        return "is newer than the run (--symfs / shows it anyway)";
    return read_lines(&(struct line_texts){0}, file, fd);
}

// Returns the rest of a path that leads through the folder, or else NULL.
static const char *path_within(int folder_fd, const char *path)
{
    SCOPED_MEMORY char *folder = real_path_of(folder_fd);
    size_t length = strlen(folder);
    return length && strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length : NULL;
}

struct line_text line_text_of_script(const char *path, const char *symfs, uint64_t run_ns,
                                     bool is_from_elsewhere)
{
    struct line_text file = {0};
    SCOPED_FD int symfs_fd = symfs ? open(symfs, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    const char *rest = symfs_fd >= 0 ? path_within(symfs_fd, path) : NULL;
    // A copy is newer than the run, however faithful it is.
    if (symfs_fd >= 0 && !rest && !read_script(&file, symfs_fd, path, UINT64_MAX))
        return file;
    if (rest)
        file.why_not = read_script(&file, symfs_fd, rest, run_ns);
    else if (*path != '/')
        file.why_not = "is relative to a folder that is not known (give that with --symfs)";
    else if (is_from_elsewhere)
        file.why_not = "is on another host (give a copy with --symfs)";
    else
        file.why_not = read_script(&file, -1, path, run_ns);
    return file;
}

void line_text_free(struct line_text *file)
{
    free(file->content);
    array_free(&file->line_starts);
}

const char *line_text_at(const struct line_text *file, uint64_t number)
{
    return number && number <= file->line_starts.count ? file->content + file->line_starts.items[number - 1]
                                                       : NULL;
}

const struct line_text *line_texts_file(struct line_texts *texts, const char *path)
{
    uint32_t id = interner_add(&texts->paths, path, strlen(path));
    if (id == texts->files.count)
        array_push(&texts->files, read_source_file(texts, path));
    return &texts->files.items[id];
}

const char *line_texts_line(struct line_texts *texts, const char *path, uint32_t number, const char **why_not)
{
    const struct line_text *file = line_texts_file(texts, path);
    *why_not = file->why_not ?: "is shorter than the one that was compiled";
    const char *line = line_text_at(file, number);
    return line ? line + strspn(line, " ") : NULL;
}

void line_texts_free(struct line_texts *texts)
{
    array_each (file, &texts->files)
        line_text_free(file);
    array_free(&texts->files);
    interner_free(&texts->paths);
}
