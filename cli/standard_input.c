// Looks at the start of standard input without consuming it, and looks in /proc for the writer of a silent
// pipe.
#include "cli/standard_input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "profile/file.h"

enum {
    PEEKED_BYTES = 1 << 16,
    // The commands of a pipeline start side by side, so the first may not have taken up the pipe yet.
    STARTING_MS = 100
};

bool standard_input_is_pipe(void)
{
    struct stat status;
    return fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
}

// Another user's command, such as `sudo perf script`, hides its descriptors. But an interactive shell gives
// each pipeline a process group, which its first command leads.
static bool writes_to_input(pid_t pid)
{
    SCOPED_MEMORY char *path = format_string("/proc/%d/fd/%d", pid, STDOUT_FILENO);
    struct stat input, output;
    if (stat(path, &output) != 0)
        return errno == EACCES && pid == getpgrp();
    return fstat(STDIN_FILENO, &input) == 0 && output.st_dev == input.st_dev && output.st_ino == input.st_ino;
}

// The commands of a pipeline are children of one shell.
static bool follows_command(void)
{
    SCOPED_MEMORY char *path = format_string("/proc/%d/task/%d/children", getppid(), getppid());
    SCOPED_FILE FILE *children = fopen(path, "re");
    SCOPED_MEMORY char *word = NULL;
    for (size_t size = 0; children && getdelim(&word, &size, ' ', children) > 0;) {
        pid_t pid = (pid_t)strtol(word, NULL, 10);
        if (pid != getpid() && writes_to_input(pid))
            return true;
    }
    return false;
}

static ssize_t peek_at_pipe(char *bytes)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&input, 1, STARTING_MS) == 0 && follows_command())
        poll(&input, 1, -1);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    SCOPED_FD int reader = ends[0], writer = ends[1];
    ssize_t size = tee(STDIN_FILENO, writer, PEEKED_BYTES, SPLICE_F_NONBLOCK);
    return size > 0 ? read(reader, bytes, (size_t)size) : size;
}

static ssize_t peek_at_file(char *bytes)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return pread(STDIN_FILENO, bytes, PEEKED_BYTES, lseek(STDIN_FILENO, 0, SEEK_CUR));
}

bool standard_input_has_profile(void)
{
    SCOPED_MEMORY char *bytes = allocate(PEEKED_BYTES, 1);
    ssize_t size = standard_input_is_pipe() ? peek_at_pipe(bytes) : peek_at_file(bytes);
    return size > 0 && starts_like_profile(bytes, (size_t)size);
}
