#include "loader/source.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/memory.h"

// Open files give way to everything else that needs a descriptor.
enum {
    SPARE_DESCRIPTORS = 64
};

#define PATIENCE_WITH_OPENING_NS (5 * NS_PER_SECOND)

// Beyond this, a file stays open and is read only while its samples are being named.
#define MOST_SYMBOL_BYTES ((size_t)256 << 20)

// The notice has the last name first.
static char *notice_path(const struct notice *notice)
{
    const char *prefix = !notice->path_is_whole ? "..." : notice->path_size ? "" : "/";
    char *path = allocate(strlen(prefix) + notice->path_size + 1, 1);
    char *end = stpcpy(path, prefix) + notice->path_size;
    for (const char *name = notice->path; name < notice->path + notice->path_size; name += strlen(name) + 1) {
        size_t length = strlen(name);
        end -= length + 1;
        end[0] = '/';
        // NOLINTNEXTLINE(bugprone-not-null-terminated-result): the rest of the path follows
        memcpy(end + 1, name, length);
    }
    return path;
}

struct source *source_new(const union source_identity *identity, const struct notice *notice, bool keeps_file)
{
    static const char *const names[SOURCE_CGROUP + 1] = {[SOURCE_VDSO] = "[vdso]",
                                                         [SOURCE_VDSO32] = "[vdso32]",
                                                         [SOURCE_JIT] = "[jit]",
                                                         [SOURCE_UNMAPPED] = "[unknown]"};
    struct source *source = allocate(1, sizeof *source);
    *source = (struct source){
        .references = 1,
        .identity = *identity,
        .path = names[identity->kind] ? copy_string(names[identity->kind]) : notice_path(notice),
        .pid = notice->pid,
        .keeps_file = keeps_file,
        .first_slot = notice->source,
        .unwinding = initial_unwinding(identity->kind),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .fd = -1,
        .root_fd = -1,
    };
    return source;
}

struct source *source_hold(struct source *source)
{
    source->references++;
    return source;
}

void source_release(struct source *source)
{
    if (!source || --source->references > 0)
        return;
    cleanup_fd(&source->fd);
    cleanup_fd(&source->root_fd);
    if (source->symbols)
        symbol_file_free(source->symbols);
    if (source->jit_map)
        jit_map_free(source->jit_map);
    free(source->path);
    free(source);
}

bool source_has_exited(const struct source *source)
{
    return kill((pid_t)source->pid, 0) != 0 && errno == ESRCH;
}

void source_lock(struct source *source)
{
    while (source->opening == OPENING_UNDER_WAY &&
           clock_ns(CLOCK_MONOTONIC) < source->opening_began_ns + PATIENCE_WITH_OPENING_NS)
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS / 4}, NULL);
    pthread_mutex_lock(&source->lock);
}

void source_unlock(struct source *source)
{
    pthread_mutex_unlock(&source->lock);
}

bool source_is_unchanged(const struct source *source)
{
    const struct stat *before = &source->opened_as;
    struct stat now;
    if (source->fd < 0 || fstat(source->fd, &now) != 0)
        return false;
    // Deleting or linking a file sets its change time too, but leaves its contents alone.
    return now.st_size == before->st_size && timespec_ns(now.st_mtim) == timespec_ns(before->st_mtim) &&
           (timespec_ns(now.st_ctim) == timespec_ns(before->st_ctim) || now.st_nlink != before->st_nlink);
}

static bool descriptors_are_short(int fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) != 0 || (rlim_t)fd + SPARE_DESCRIPTORS > limit.rlim_cur;
}

static void read_symbols(struct source *source)
{
    if (source->was_read || source->fd < 0)
        return;
    source->symbols = symbol_file_load(source->fd, source->path, source->root_fd);
    if (source->symbols && !source_is_unchanged(source))
        symbol_file_free(TAKE(source->symbols));
}

static void keep_symbols(struct source *source)
{
    source->was_read = true;
    if (!source->keeps_file || descriptors_are_short(source->fd)) {
        cleanup_fd(&source->fd);
        cleanup_fd(&source->root_fd);
    }
}

// Once its process has gone, another with the same id may write the map afresh.
static void read_jit_map(struct source *source)
{
    if (!source->jit_map || source->jit_map_is_final)
        return;
    if (!source_has_exited(source)) {
        jit_map_refresh(source->jit_map, source->root_fd);
        return;
    }
    jit_map_finish(source->jit_map, source->root_fd);
    source->jit_map_is_final = true;
    cleanup_fd(&source->root_fd);
}

static void read_early(struct source *source)
{
    read_jit_map(source);
    if (source->fd < 0)
        return;
    if (symbol_files_footprint() < MOST_SYMBOL_BYTES) {
        read_symbols(source);
        keep_symbols(source);
    } else if (descriptors_are_short(source->fd)) {
        keep_symbols(source);
    }
}

void source_begin_naming(struct source *source)
{
    read_jit_map(source);
    read_symbols(source);
}

void source_end_naming(struct source *source)
{
    if (source->was_read || source->fd < 0)
        return;
    if (symbol_files_footprint() < MOST_SYMBOL_BYTES)
        keep_symbols(source);
    else if (source->symbols)
        symbol_file_free(TAKE(source->symbols));
}

void source_read_job(void *source)
{
    source_lock(source);
    read_early(source);
    source_unlock(source);
    source_release(source);
}
