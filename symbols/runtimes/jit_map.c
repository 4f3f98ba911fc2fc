// Decides whether the file can be trusted, whether it was appended to or written anew, and which edition a
// sample belongs to. Where the evidence is unclear, the code gets no name rather than a wrong one.
#include "symbols/runtimes/jit_map.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/read_trouble.h"
#include "base/safe_open.h"
#include "maps/jit_stamp.h"
#include "symbols/runtimes/jit_lines.h"

enum {
    FILE_LIMIT = 256 << 20,
    EXCERPT_SIZE = 256,
    LAST_LINE_SEARCH = 4096,
    STDIO_BLOCK = 4096
};

// File times come from a clock that lags by up to a tick.
#define CLOCK_SLACK_NS (20 * NS_PER_MS)

// The first and last bytes of what has been read. If they change, the file was written anew.
struct excerpts {
    char head[EXCERPT_SIZE], tail[EXCERPT_SIZE];
};

struct edition {
    struct jit_lines lines;
    uint64_t first_stamp, last_stamp;
    off_t stale_size; // this much of it may be from before the exec
};

struct jit_map {
    char *name;
    struct jit_writer writer;
    bool warned;
    int folder_handle; // when a container ends, its /tmp is unmounted before the last lines are read
    int handle, replaced_handle; // BPF may still be reading the inode of the file that was replaced

    struct stat status; // at the last refresh
    struct excerpts excerpts;
    ARRAY(struct edition) editions;
    uint32_t forgotten_editions;
};

struct jit_map *jit_map_new(struct jit_writer writer)
{
    struct jit_map *map = allocate(1, sizeof *map);
    map->name = format_string("perf-%d.map", writer.pid);
    map->writer = writer;
    map->folder_handle = map->handle = map->replaced_handle = -1;
    return map;
}

static void keep_last_editions(struct jit_map *map, size_t kept)
{
    if (map->editions.count <= kept)
        return;
    size_t dropped = map->editions.count - kept;
    for (size_t index = 0; index < dropped; index++)
        jit_lines_free(&map->editions.items[index].lines);
    memmove(map->editions.items, map->editions.items + dropped, kept * sizeof *map->editions.items);
    map->editions.count = kept;
    map->forgotten_editions += (uint32_t)dropped;
}

void jit_map_forget_old_editions(struct jit_map *map)
{
    keep_last_editions(map, 2);
}

static void close_handles(struct jit_map *map)
{
    cleanup_fd(&map->folder_handle);
    cleanup_fd(&map->handle);
    cleanup_fd(&map->replaced_handle);
}

void jit_map_free(struct jit_map *map)
{
    if (!map)
        return;
    keep_last_editions(map, 0);
    array_free(&map->editions);
    close_handles(map);
    free(map->name);
    free(map);
}

static struct edition *last_edition(const struct jit_map *map)
{
    return map->editions.count ? &map->editions.items[map->editions.count - 1] : NULL;
}

static struct excerpts read_excerpts(int fd, off_t end)
{
    struct excerpts excerpts = {0};
    off_t size = MIN(end, EXCERPT_SIZE);
    if (read_at(fd, excerpts.head, (size_t)size, 0) != size ||
        read_at(fd, excerpts.tail, (size_t)size, end - size) != size)
        return (struct excerpts){0};
    return excerpts;
}

static bool was_only_appended_to(const struct jit_map *map, int fd, const struct stat *status)
{
    if (!is_same_file(status, &map->status) || status->st_size < map->status.st_size)
        return false;
    // A file that was caught empty while it was written anew may have been written anew again.
    if (!map->status.st_size && status->st_size && map->editions.count > 1)
        return false;
    if (status->st_size && status->st_size == map->status.st_size &&
        timespec_ns(status->st_mtim) != timespec_ns(map->status.st_mtim))
        return false;
    struct excerpts now = read_excerpts(fd, last_edition(map)->lines.consumed);
    return memcmp(&now, &map->excerpts, sizeof now) == 0;
}

// A file with a second hard link is refused, since a link would let a user pass off one of root's files as a
// map.
static bool is_trusted(const struct jit_map *map, const struct stat *status)
{
    return S_ISREG(status->st_mode) && (status->st_uid == map->writer.uid || status->st_uid == 0) &&
           status->st_nlink <= 1;
}

static off_t start_of_last_line(int fd, off_t file_size)
{
    char tail[LAST_LINE_SEARCH];
    off_t size = MIN(file_size, LAST_LINE_SEARCH);
    if (size < 1 || read_at(fd, tail, (size_t)size, file_size - size) != size)
        return file_size;
    const char *newline = memrchr(tail, '\n', (size_t)size - 1);
    return file_size - size + (newline ? newline + 1 - tail : 0);
}

// Returns how much of the file to ignore, because it may be left from an earlier process with this id, or
// from before an exec. If the present program has written to the file since, nothing says whether it appended
// or started afresh. Then as much is ignored as the process can have written before its exec.
static off_t find_stale_size(const struct jit_writer *writer, int fd, const struct stat *status)
{
    uint64_t modified_ns = timespec_ns(status->st_mtim);
    if (modified_ns + CLOCK_SLACK_NS < writer->began_ns)
        return status->st_size;
    struct statx birth;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &birth) == 0 && birth.stx_mask & STATX_BTIME &&
        (uint64_t)birth.stx_btime.tv_sec * NS_PER_SECOND + birth.stx_btime.tv_nsec > writer->began_ns)
        return 0;
    off_t most = modified_ns > writer->began_ns ? start_of_last_line(fd, status->st_size) : status->st_size;
    return (off_t)MIN((uint64_t)most, writer->bytes_before);
}

// The lines past the limit could override earlier ones, so no line of such a file can be believed.
static void refuse_oversized(struct jit_map *map)
{
    if (!map->warned)
        warning("/tmp/%s is larger than %d MiB, so its names are not used; make the JIT log only functions",
                map->name, FILE_LIMIT >> 20);
    map->warned = true;
    keep_last_editions(map, 0);
}

// Forgets old editions, so that all editions together stay within FILE_LIMIT.
static void make_room(struct jit_map *map, off_t wanted)
{
    size_t kept = 0;
    for (off_t room = FILE_LIMIT - wanted; kept < map->editions.count; kept++)
        if ((room -= MAX(map->editions.items[map->editions.count - 1 - kept].lines.consumed, STDIO_BLOCK)) <
            0)
            break;
    keep_last_editions(map, kept);
}

static void find_folder(struct jit_map *map, int root_fd)
{
    cleanup_fd(&map->folder_handle);
    map->folder_handle = file_handle_find(root_fd, "/tmp/");
}

static void find_file(struct jit_map *map)
{
    SCOPED_FD int handle = map->folder_handle < 0 ? -1 : file_handle_find(map->folder_handle, map->name);
    struct stat status, held;
    if (handle < 0 || fstat(handle, &status) != 0 || !is_trusted(map, &status) ||
        (fstat(map->handle, &held) == 0 && is_same_file(&status, &held)))
        return;
    cleanup_fd(&map->replaced_handle);
    map->replaced_handle = map->handle;
    map->handle = take_fd(&handle);
}

static void read_map(struct jit_map *map, int root_fd, bool writer_is_alive)
{
    bool has_lines = map->editions.count && last_edition(map)->lines.all.count;
    bool takes_new_edition = writer_is_alive || !has_lines;
    if (writer_is_alive || map->folder_handle < 0)
        find_folder(map, root_fd);
    if (takes_new_edition || map->handle < 0)
        find_file(map);
    SCOPED_FD int fd = file_handle_open(map->handle);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || !is_trusted(map, &status))
        return;
    bool is_first = !map->editions.count, is_anew = is_first || !was_only_appended_to(map, fd, &status);
    if (is_anew && !takes_new_edition)
        return;
    if (status.st_size > FILE_LIMIT) {
        refuse_oversized(map);
        return;
    }
    uint64_t stamp = jit_stamp_make(timespec_ns(status.st_mtim), (uint64_t)status.st_size);
    if (is_anew) {
        make_room(map, status.st_size);
        off_t stale_size = is_first ? find_stale_size(&map->writer, fd, &status) : 0;
        array_push(&map->editions, (struct edition){.first_stamp = stamp, .stale_size = stale_size});
    }
    struct edition *edition = last_edition(map);
    edition->last_stamp = stamp;
    if (edition->lines.consumed < status.st_size)
        jit_lines_read(&edition->lines, fd, status.st_size, edition->stale_size);
    map->status = status;
    map->excerpts = read_excerpts(fd, edition->lines.consumed);
}

void jit_map_find(struct jit_map *map, int root_fd)
{
    find_folder(map, root_fd);
    find_file(map);
}

void jit_map_refresh(struct jit_map *map, int root_fd)
{
    read_map(map, root_fd, true);
}

void jit_map_finish(struct jit_map *map, int root_fd)
{
    read_map(map, root_fd, false);
    close_handles(map);
}

int jit_map_handle(const struct jit_map *map)
{
    return map->handle;
}

bool jit_map_covers(const struct jit_map *map, uint64_t address)
{
    return map->editions.count &&
           jit_lines_last(&last_edition(map)->lines, address, UINT64_MAX) != JIT_NO_LINE;
}

// Returns the edition that a stamp belongs to. Returns NULL if the stamp falls between two refreshes that
// found different editions, since it may then belong to either.
static const struct edition *edition_at(const struct jit_map *map, uint64_t stamp)
{
    for (size_t index = map->editions.count; index-- > 0;) {
        const struct edition *edition = &map->editions.items[index];
        if (jit_stamp_is_before(stamp, edition->first_stamp) && (index || map->forgotten_editions))
            continue;
        bool was_read = jit_stamp_size(stamp) <= jit_stamp_size(edition->last_stamp) &&
                        !jit_stamp_is_before(edition->last_stamp, stamp);
        return was_read ? edition : NULL;
    }
    return NULL;
}

// Whether the JIT may have been holding back its newest lines. A writer that buffers leaves the file at a
// whole number of blocks, or in the middle of a line.
static bool may_lack_lines(const struct edition *edition, uint64_t stamp)
{
    uint64_t size = jit_stamp_size(stamp);
    return size % STDIO_BLOCK == 0 || !jit_lines_end_at(&edition->lines, size);
}

// A sample has no stamp if it was taken before the file was first read, or just after.
static struct jit_claim claim_without_stamp(const struct jit_map *map, uint64_t address)
{
    const struct edition *first =
        map->editions.count && !map->forgotten_editions ? map->editions.items : NULL;
    bool was_unlogged =
        first && !may_lack_lines(first, first->first_stamp) &&
        jit_lines_last(&first->lines, address, jit_stamp_size(first->first_stamp)) == JIT_NO_LINE;
    return (struct jit_claim){.edition = 1, .line = JIT_NO_LINE, .is_open = !was_unlogged};
}

struct jit_claim jit_map_claim(const struct jit_map *map, uint64_t address, uint64_t stamp)
{
    if (stamp == JIT_STAMP_UNKNOWN)
        return claim_without_stamp(map, address);
    const struct edition *edition = edition_at(map, stamp);
    if (!edition)
        return (struct jit_claim){0};
    return (struct jit_claim){
        .edition = map->forgotten_editions + 1 + (uint32_t)(edition - map->editions.items),
        .line = jit_lines_last(&edition->lines, address, jit_stamp_size(stamp)),
        .is_open = may_lack_lines(edition, stamp),
    };
}

// Checks a name against an edition's line for the address, or takes the name from it if there is none yet. A
// file that is written anew lists the code of that moment. So if two editions differ, the address was reused
// at some unknown time between them, and the name is disputed.
static enum jit_naming compare_with_edition(struct jit_lines *lines, uint64_t address, enum jit_naming naming,
                                            struct symbol *symbol, bool *is_disputed)
{
    uint32_t line = jit_lines_only(lines, address);
    *is_disputed = line == JIT_UNSURE_LINE;
    if (line == JIT_NO_LINE || *is_disputed)
        return naming;
    struct symbol other = jit_lines_symbol(lines, line);
    if (naming == JIT_UNNAMED) {
        *symbol = other;
        return JIT_NAMED_LATER;
    }
    *is_disputed = other.start != symbol->start || strcmp(other.name, symbol->name) != 0;
    return naming;
}

enum jit_naming jit_map_name(struct jit_map *map, uint64_t address, struct jit_claim claim,
                             struct symbol *symbol)
{
    size_t index = (size_t)claim.edition - 1 - map->forgotten_editions;
    if (index >= map->editions.count || claim.line == JIT_UNSURE_LINE)
        return JIT_UNNAMED;
    struct jit_lines *lines = &map->editions.items[index].lines;
    enum jit_naming naming = JIT_UNNAMED;
    bool is_disputed = false;
    if (claim.line != JIT_NO_LINE) {
        naming = JIT_NAMED;
        *symbol = jit_lines_symbol(lines, claim.line);
        is_disputed = claim.is_open && jit_lines_last(lines, address, UINT64_MAX) != claim.line;
    } else if (claim.is_open) {
        naming = compare_with_edition(lines, address, naming, symbol, &is_disputed);
    }
    size_t end = claim.is_open ? map->editions.count : MIN(index + 2, map->editions.count);
    while (++index < end && !is_disputed)
        naming =
            compare_with_edition(&map->editions.items[index].lines, address, naming, symbol, &is_disputed);
    return is_disputed ? JIT_UNNAMED : naming;
}
