// Makes a source from the notice that announces it, and frees it when its last reference is released.
#include "loader/sources/source.h"

#include <string.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/memory.h"
#include "loader/kernel/clock.h"

// A sampled file is kept open only if that leaves this many descriptors for the rest of ktally.
enum {
    SPARE_DESCRIPTORS = 64
};

// A notice lists the parts of a path in reverse, from the file's own name up to the root.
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

uint64_t program_began_ns(const union source_identity *identity, const struct notice *notice)
{
    return notice->exec.time_ns ?: identity->process.started_ns;
}

static struct jit_process *new_jit(const union source_identity *identity, const struct notice *notice,
                                   struct jit_options options)
{
    uint64_t age_ns = kernel_clock_ns() - program_began_ns(identity, notice) + notice->suspended_ns;
    struct jit_writer writer = {(pid_t)notice->own_pid, notice->uid, clock_ns(CLOCK_REALTIME) - age_ns,
                                notice->exec.bytes_written};
    return jit_process_new(notice->pid, writer, options);
}

struct source *source_new(const union source_identity *identity, const struct notice *notice,
                          struct source_options options)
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
        .keeps_file =
            options.keeps_files || identity->kind == SOURCE_COPY || identity->kind == SOURCE_EMBEDDED,
        .witnesses = identity->kind == SOURCE_COPY ? witnesses_new() : NULL,
        .jit = identity->kind == SOURCE_JIT ? new_jit(identity, notice, options.jit) : NULL,
        .first_slot = notice->source,
        .unwinding = initial_unwinding(identity->kind, options.seeks_runtimes),
        .handle = -1,
        .root_fd = -1,
        .names.lock = PTHREAD_MUTEX_INITIALIZER,
    };
    return source;
}

struct source *source_hold(struct source *source)
{
    source->references++;
    return source;
}

void source_close_file(struct source *source)
{
    write_watch_stop(&source->writes);
    cleanup_fd(&source->handle);
    cleanup_fd(&source->root_fd);
}

void source_release(struct source *source)
{
    if (!source || --source->references > 0)
        return;
    source_close_file(source);
    file_names_free(&source->names);
    unwind_file_free(source->unwind_file);
    moved_code_free(&source->moved);
    witnesses_free(source->witnesses);
    jit_process_free(source->jit);
    interner_free(&source->jit_addresses);
    free(source->runtime_info);
    free(source->path);
    free(source);
}

bool source_is_unchanged(const struct source *source, int fd)
{
    const struct stat *before = &source->opened_as;
    struct stat now;
    if (fd < 0 || fstat(fd, &now) != 0 || now.st_size != before->st_size ||
        timespec_ns(now.st_mtim) != timespec_ns(before->st_mtim))
        return false;
    if (timespec_ns(now.st_ctim) == timespec_ns(before->st_ctim))
        return true;
    // Deleting or linking a file sets its change time too, but leaves its contents alone.
    return source->writes.number ? !write_watch_saw_write(&source->writes) : now.st_nlink != before->st_nlink;
}

bool source_was_touched(const struct source *source)
{
    struct stat now;
    return fstat(source->handle, &now) != 0 ||
           timespec_ns(now.st_ctim) != timespec_ns(source->opened_as.st_ctim);
}

bool descriptors_are_short(int fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) != 0 || (rlim_t)fd + SPARE_DESCRIPTORS > limit.rlim_cur;
}
