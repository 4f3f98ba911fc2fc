#include "symbols/jit_map.h"

#include <ctype.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/interner.h"
#include "symbols/range_map.h"
#include "symbols/safe_open.h"

enum {
    FILE_LIMIT_MIB = 256,
    LINE_LIMIT = 64 << 10,
    EXCERPT_SIZE = 256,
    CLOCK_SLACK_MS = 20 // file times come from a clock that lags by up to a tick
};

// Both ends of what has been read. If they change, the file was written anew.
struct excerpts {
    char head[EXCERPT_SIZE], tail[EXCERPT_SIZE];
};

struct jit_map {
    char *path;
    uid_t owner;
    uint64_t started_ns;
    bool warned;
    int fd; // the last trusted file: when a container ends, its /tmp goes before the last lines are read

    struct stat status; // at the last refresh
    off_t consumed;
    bool in_long_line;
    struct excerpts excerpts;

    struct range_map ranges; // each value is an id in `names`
    struct interner names;
};

struct jit_map *jit_map_new(pid_t pid, uid_t owner, uint64_t started_ns)
{
    struct jit_map *map = allocate(1, sizeof *map);
    map->path = format_string("/tmp/perf-%d.map", pid);
    map->fd = -1;
    map->owner = owner;
    map->started_ns = started_ns;
    return map;
}

static void forget_entries(struct jit_map *map)
{
    range_map_free(&map->ranges);
    interner_free(&map->names);
    map->consumed = 0;
    map->in_long_line = false;
}

void jit_map_free(struct jit_map *map)
{
    if (!map)
        return;
    forget_entries(map);
    cleanup_fd(&map->fd);
    free(map->path);
    free(map);
}

// A hexadecimal number and the blanks around it.
static bool parse_field(char **text, uint64_t *number)
{
    char *start = *text + strspn(*text, " \t");
    errno = 0;
    *number = strtoull(start, text, 16);
    size_t blanks = strspn(*text, " \t");
    *text += blanks;
    return isxdigit((unsigned char)*start) && !errno && blanks;
}

// START SIZE NAME
static void add_line(struct jit_map *map, char *line)
{
    uint64_t start, size;
    if (!parse_field(&line, &start) || !parse_field(&line, &size))
        return;
    size_t length = strlen(line);
    while (length && isspace((unsigned char)line[length - 1]))
        line[--length] = '\0';
    if (length)
        range_map_add(&map->ranges, start, size, interner_add(&map->names, line, length + 1));
}

// Returns the bytes used. A last line without its newline is left, as its name may be half written.
static size_t add_lines(struct jit_map *map, char *text, size_t size)
{
    char *line = text;
    for (char *end; (end = memchr(line, '\n', size - (size_t)(line - text))); line = end + 1) {
        *end = '\0';
        if (!map->in_long_line)
            add_line(map, line);
        map->in_long_line = false;
    }
    if (line != text || size < LINE_LIMIT)
        return (size_t)(line - text);
    text[size - 1] = '\0';
    if (!map->in_long_line)
        add_line(map, text);
    map->in_long_line = true;
    return size;
}

static void read_new_lines(struct jit_map *map, int fd, off_t file_size)
{
    SCOPED_MEMORY char *text = allocate(LINE_LIMIT, 1);
    while (map->consumed < file_size) {
        ssize_t size = pread(fd, text, LINE_LIMIT, map->consumed);
        size_t used = size > 0 ? add_lines(map, text, (size_t)size) : 0;
        if (!used)
            break;
        map->consumed += (off_t)used;
    }
    range_map_settle(&map->ranges);
}

static struct excerpts read_excerpts(int fd, off_t end)
{
    struct excerpts excerpts = {0};
    off_t size = MIN(end, EXCERPT_SIZE);
    if (pread(fd, excerpts.head, (size_t)size, 0) != size ||
        pread(fd, excerpts.tail, (size_t)size, end - size) != size)
        return (struct excerpts){0};
    return excerpts;
}

static bool was_only_appended_to(const struct jit_map *map, int fd, const struct stat *status)
{
    if (status->st_dev != map->status.st_dev || status->st_ino != map->status.st_ino ||
        status->st_size < map->status.st_size)
        return false;
    if (status->st_size == map->status.st_size &&
        timespec_ns(status->st_mtim) != timespec_ns(map->status.st_mtim))
        return false;
    struct excerpts now = read_excerpts(fd, map->consumed);
    return memcmp(&now, &map->excerpts, sizeof now) == 0;
}

// A second name would be a way to pass off one of root's files as a map.
static bool is_trusted(const struct jit_map *map, const struct stat *status)
{
    return (status->st_uid == map->owner || status->st_uid == 0) && status->st_nlink <= 1 &&
           timespec_ns(status->st_mtim) + CLOCK_SLACK_MS * NS_PER_MS >= map->started_ns;
}

// The entries that went unread would override earlier ones, so none can be believed.
static void refuse_oversized(struct jit_map *map)
{
    if (!map->warned)
        warning("%s is larger than %d MiB, so its names are not used; make the JIT log only functions",
                map->path, FILE_LIMIT_MIB);
    map->warned = true;
    forget_entries(map);
}

static void reopen(struct jit_map *map, int root_fd)
{
    SCOPED_FD int fd = open_regular_file_nofollow(root_fd, map->path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || !is_trusted(map, &status))
        return;
    cleanup_fd(&map->fd);
    map->fd = take_fd(&fd);
}

static void read_map(struct jit_map *map, int root_fd, bool writer_is_alive)
{
    if (writer_is_alive || map->fd < 0)
        reopen(map, root_fd);
    int fd = map->fd;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || !is_trusted(map, &status))
        return;
    bool is_anew = map->consumed && !was_only_appended_to(map, fd, &status);
    if (is_anew && !writer_is_alive)
        return;
    if (status.st_size > (off_t)FILE_LIMIT_MIB << 20) {
        refuse_oversized(map);
        return;
    }
    if (is_anew)
        forget_entries(map);
    map->status = status;
    if (map->consumed == status.st_size)
        return;
    read_new_lines(map, fd, status.st_size);
    map->excerpts = read_excerpts(fd, map->consumed);
}

void jit_map_refresh(struct jit_map *map, int root_fd)
{
    read_map(map, root_fd, true);
}

void jit_map_finish(struct jit_map *map, int root_fd)
{
    read_map(map, root_fd, false);
    cleanup_fd(&map->fd);
}

bool jit_map_find(struct jit_map *map, uint64_t address, struct symbol *symbol)
{
    const struct range *range = range_map_find(&map->ranges, address);
    if (range)
        *symbol = (struct symbol){interner_bytes(&map->names, range->value), range->start, range->size};
    return range != NULL;
}
