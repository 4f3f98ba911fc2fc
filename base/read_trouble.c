// Warns at most once a minute, since one cause troubles many reads.
#include "base/read_trouble.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

#define QUIET_NS (60 * NS_PER_SECOND)

static _Thread_local struct {
    bool is_required;
    int cause;
    char path[256];
} reads;

static const char *remedy_for(int cause)
{
    switch (cause) {
    case EMFILE:
    case ENFILE:
        return "raise the limit with 'ulimit -n'";
    case ENOMEM:
        return "free some memory";
    case EIO:
    case ESTALE:
        return "check its file system";
    default:
        return NULL;
    }
}

bool note_read_trouble(const char *path)
{
    static _Atomic uint64_t quiet_until_ns;
    int cause = errno;
    if (!remedy_for(cause))
        return false;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), until_ns = quiet_until_ns;
    if (reads.is_required) {
        reads.cause = cause;
        snprintf(reads.path, sizeof reads.path, "%s", path);
    } else if (now_ns >= until_ns &&
               atomic_compare_exchange_strong(&quiet_until_ns, &until_ns, now_ns + QUIET_NS)) {
        warning("cannot read '%s', so names, lines or callers may be missing: %s; %s", path, strerror(cause),
                remedy_for(cause));
    }
    errno = cause;
    return true;
}

bool note_descriptor_trouble(int fd)
{
    int cause = errno;
    if (!remedy_for(cause))
        return false;
    char link[32], path[PATH_MAX] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    bool has_path = readlink(link, path, sizeof path - 1) > 0;
    errno = cause;
    return note_read_trouble(has_path ? path : link);
}

ssize_t read_at(int fd, void *bytes, size_t size, off_t offset)
{
    ssize_t result = pread(fd, bytes, size, offset);
    if (result < 0)
        note_descriptor_trouble(fd);
    return result;
}

void require_reads(void)
{
    reads.is_required = true;
    reads.cause = 0;
}

bool all_were_read(void)
{
    reads.is_required = false;
    return !reads.cause ||
           fail("cannot read '%s': %s; %s", reads.path, strerror(reads.cause), remedy_for(reads.cause));
}
