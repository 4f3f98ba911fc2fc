#include "symbols/safe_open.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/memory.h"

enum {
    RESOLVE_ATTEMPTS = 8
};

static int locate(int root_fd, const char *path, int flags)
{
    flags |= O_PATH | O_CLOEXEC;
    if (root_fd < 0)
        return open(path, flags);
    struct open_how how = {.flags = (unsigned)flags, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    // Any rename or mount on the machine makes the kernel give up a walk through "..".
    for (int attempt = 1;; attempt++) {
        int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof how);
        if (fd >= 0 || errno != EAGAIN || attempt == RESOLVE_ATTEMPTS)
            return fd;
    }
}

static int open_checked(int root_fd, const char *path, int flags)
{
    SCOPED_FD int located = locate(root_fd, path, flags);
    struct stat status;
    if (located < 0 || fstat(located, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return -1;
    }
    // Without O_NONBLOCK, the file's owner could hold us up with a lease.
    SCOPED_MEMORY char *link = format_string("/proc/self/fd/%d", located);
    return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int open_regular_file(int root_fd, const char *path)
{
    return open_checked(root_fd, path, 0);
}

int open_regular_file_nofollow(int root_fd, const char *path)
{
    return open_checked(root_fd, path, O_NOFOLLOW);
}
