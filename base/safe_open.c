// A file is first found with O_PATH, which opens nothing, and is opened only once it is known to be regular.
#include "base/safe_open.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/read_trouble.h"
#include "base/slow_call.h"

enum {
    MOST_DETOURS = 64 // symbolic links and ".."
};

// Goes down from the root one name at a time. At a symbolic link or "..", it stops and sets `detour` to an
// equivalent path to try instead, so the kernel never follows a link or climbs out of the root.
static int descend(int root_fd, const char *path, bool follows_last, char **detour)
{
    SCOPED_FD int reached = -1;
    SCOPED_MEMORY char *names = copy_string(path);
    int parent_length = 0;
    for (char *rest = names, *name; (name = strsep(&rest, "/"));) {
        if (!*name || strcmp(name, ".") == 0)
            continue;
        const char *tail = path + (name - names) + strlen(name);
        if (strcmp(name, "..") == 0) {
            *detour = format_string("%.*s%s", parent_length, path, tail);
            return -1;
        }
        parent_length = (int)(name - names);
        int folder = reached >= 0 ? reached : root_fd;
        char target[PATH_MAX];
        int length = rest || follows_last ? (int)readlinkat(folder, name, target, sizeof target) : 0;
        if (length > 0) {
            *detour =
                format_string("%.*s%.*s%s", *target == '/' ? 0 : parent_length, path, length, target, tail);
            return -1;
        }
        int next = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC | (rest ? O_DIRECTORY : 0));
        cleanup_fd(&reached);
        if ((reached = next) < 0)
            return -1;
    }
    errno = EINVAL;
    return take_fd(&reached);
}

// openat2() would do this, but systemd forbids it to every service with DynamicUser or RestrictSUIDSGID.
static int locate(int root_fd, const char *path, bool follows_last)
{
    if (root_fd < 0)
        return open(path, O_PATH | O_CLOEXEC | (follows_last ? 0 : O_NOFOLLOW));
    SCOPED_MEMORY char *route = copy_string(path);
    for (int detours = 0; detours <= MOST_DETOURS && strlen(route) < PATH_MAX; detours++) {
        char *detour = NULL;
        int fd = descend(root_fd, route, follows_last, &detour);
        if (!detour)
            return fd;
        free(route);
        route = detour;
    }
    errno = ELOOP;
    return -1;
}

static int reopen(int fd, int flags)
{
    SCOPED_MEMORY char *link = format_string("/proc/self/fd/%d", fd);
    return open(link, flags | O_CLOEXEC);
}

int file_handle_of(int fd)
{
    return reopen(fd, O_PATH);
}

int file_handle_find(int root_fd, const char *path)
{
    return locate(root_fd, path, false);
}

static int open_if_regular(int handle)
{
    struct stat status;
    if (handle < 0 || fstat(handle, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return -1;
    }
    // Without O_NONBLOCK, the file's owner could hold us up with a lease.
    return reopen(handle, O_RDONLY | O_NONBLOCK);
}

int file_handle_open(int handle)
{
    int fd = open_if_regular(handle);
    if (fd < 0 && handle >= 0)
        note_descriptor_trouble(handle);
    return fd;
}

struct opening {
    int root_fd; // a copy, since the caller's may be closed before a stuck call returns
    char *path;
    int fd, error;
};

static void open_path(void *argument)
{
    struct opening *opening = argument;
    SCOPED_FD int handle = locate(opening->root_fd, opening->path, true);
    opening->fd = open_if_regular(handle);
    opening->error = errno;
}

static void opening_free(void *argument)
{
    SCOPED_MEMORY struct opening *opening = argument;
    cleanup_fd(&opening->root_fd);
    cleanup_fd(&opening->fd);
    free(opening->path);
}

static int open_slowly(int root_fd, const char *path)
{
    int root_copy = root_fd < 0 ? -1 : fcntl(root_fd, F_DUPFD_CLOEXEC, 0);
    if (root_fd >= 0 && root_copy < 0)
        return -1;
    struct opening *opening = allocate(1, sizeof *opening);
    *opening = (struct opening){root_copy, copy_string(path), -1, 0};
    if (!slow_call_run((struct slow_call){.path = path, .run = open_path, .argument = opening},
                       opening_free)) {
        errno = ETIMEDOUT;
        return -1;
    }
    int fd = take_fd(&opening->fd), error = opening->error;
    opening_free(opening);
    errno = error;
    return fd;
}

int open_regular_file(int root_fd, const char *path)
{
    int fd = open_slowly(root_fd, path);
    if (fd < 0)
        note_read_trouble(path);
    return fd;
}
