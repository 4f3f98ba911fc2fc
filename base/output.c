// A regular file is written without a name, and renamed over the target at the commit. Pipes, terminals and
// inherited descriptors are written directly.
#include "base/output.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/sendfile.h>

#include "base/error.h"
#include "base/last_steps.h"
#include "base/output_path.h"
#include "base/parse.h"
#include "base/safe_open.h"

struct output {
    char *label; // for messages
    FILE *stream;
    struct output_path target;
    bool replaces; // the stream is a nameless file until the commit
};

static void do_nothing(int signal)
{
    (void)signal;
}

// Makes the write that raises this signal fail, instead of ending ktally. It installs a handler because a
// command that ktally runs would inherit SIG_IGN.
static void survive(int signal)
{
    struct sigaction action;
    if (sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
        sigaction(signal, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART}, NULL);
}

static char *temporary_name(void)
{
    return format_string(".ktally-%08" PRIx32 "%08" PRIx32, arc4random(), arc4random());
}

static int create_file(int folder, const char *name)
{
    return openat(folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static int create_nameless_file(int folder)
{
    int fd = openat(folder, ".", O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
    if (fd >= 0 || errno != EOPNOTSUPP)
        return fd;
    SCOPED_MEMORY char *name = temporary_name();
    fd = create_file(folder, name);
    if (fd >= 0)
        unlinkat(folder, name, 0);
    return fd;
}

// Looks now for anything that would make the final rename fail.
static bool check_replaceable(const struct output_path *target)
{
    struct stat folder;
    struct statx file;
    if (faccessat(target->folder, target->name, W_OK, AT_EACCESS) != 0 ||
        fstat(target->folder, &folder) != 0 ||
        statx(target->folder, target->name, AT_SYMLINK_NOFOLLOW, 0, &file) != 0)
        return fail("%m");
    if (file.stx_attributes & (STATX_ATTR_MOUNT_ROOT | STATX_ATTR_APPEND))
        return fail("it is a mount point or append-only, so it cannot be replaced");
    uid_t self = geteuid();
    if ((folder.st_mode & S_ISVTX) && self != 0 && self != folder.st_uid && self != target->status.st_uid)
        return fail("it is another user's file");
    return true;
}

// Duplicates the descriptor behind /dev/stdout or /dev/fd/N. Opening that path anew would lose the position
// in the file, and would fail for a socket.
static bool share_descriptor(const struct output_path *target, int *fd)
{
    uint64_t number;
    struct stat linked, own;
    if (!parse_number("", target->name, 0, INT32_MAX, &number) || fstat((int)number, &own) != 0 ||
        fstatat(target->folder, target->name, &linked, 0) != 0 || !is_same_file(&linked, &own) ||
        (fcntl((int)number, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return fail("it is not a descriptor that is open for writing");
    *fd = fcntl((int)number, F_DUPFD_CLOEXEC, 0);
    return *fd >= 0 || fail("%m");
}

static bool open_special_file(const struct output_path *target, int *fd)
{
    if (S_ISDIR(target->status.st_mode))
        return fail("it is a folder");
    if (!S_ISFIFO(target->status.st_mode) && !S_ISCHR(target->status.st_mode))
        return fail("it is a disk or a socket");
    if (S_ISFIFO(target->status.st_mode) && !output_path_trusts(target->status.st_uid))
        return fail("it is another user's FIFO");
    struct stat opened;
    *fd = openat(target->folder, target->name, O_WRONLY | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
    if (*fd < 0 || fstat(*fd, &opened) != 0)
        return fail("%m");
    return (is_same_file(&opened, &target->status) && opened.st_uid == target->status.st_uid) ||
           fail("it was replaced while it was being opened");
}

static bool open_descriptor(struct output *output, int *fd)
{
    const struct output_path *target = &output->target;
    if (target->exists && S_ISLNK(target->status.st_mode))
        return share_descriptor(target, fd);
    if (target->exists && !S_ISREG(target->status.st_mode))
        return open_special_file(target, fd);
    if (target->exists && !check_replaceable(target))
        return false;
    output->replaces = true;
    *fd = create_nameless_file(target->folder);
    return *fd >= 0 || fail("%m");
}

static bool open_path(struct output *output, const char *path)
{
    SCOPED_FD int fd = -1;
    if (!output_path_find(path, &output->target) || !open_descriptor(output, &fd))
        return false;
    output->stream = fdopen(take_fd(&fd), "w");
    return output->stream || fail("%m");
}

static bool use_standard_output(struct output *output)
{
    output->stream = stdout;
    int flags = fcntl(STDOUT_FILENO, F_GETFL);
    return (flags >= 0 && (flags & O_ACCMODE) != O_RDONLY) || fail("it is closed");
}

struct output *output_open(const char *path)
{
    survive(SIGPIPE);
    survive(SIGXFSZ);
    bool standard = !path || strcmp(path, "-") == 0;
    SCOPED_OUTPUT struct output *output = allocate(1, sizeof *output);
    output->target.folder = -1;
    output->label = standard ? copy_string("standard output") : format_string("'%s'", path);
    if (standard ? use_standard_output(output) : open_path(output, path))
        return TAKE(output);
    fail("cannot write to %s: %s; give -o a file that you can write", output->label, error_message());
    return NULL;
}

FILE *output_stream(struct output *output)
{
    return output->stream;
}

bool output_shares_standard_output(const struct output *output)
{
    struct stat own, standard;
    if (fstat(fileno(output->stream), &own) != 0 || fstat(STDOUT_FILENO, &standard) != 0)
        return false;
    bool discards = S_ISCHR(own.st_mode) && !isatty(STDOUT_FILENO);
    return is_same_file(&own, &standard) && !output->replaces && !discards;
}

// Sets the file's mode and owner, and syncs it. A file system without modes or owners refuses the first two,
// which is no failure, since the file is still worth having.
static bool finish_file(int fd)
{
    uid_t uid;
    gid_t gid;
    (void)fchmod(fd, 0600);
    if (sudo_invoker(&uid, &gid) && fchown(fd, uid, gid) != 0)
        warning("the output stays root's, as its owner cannot be changed: %m");
    return fsync(fd) == 0 || errno == EINVAL;
}

static bool copy_to_name(int fd, int folder, const char *name)
{
    SCOPED_FD int copy = create_file(folder, name);
    off_t offset = 0;
    ssize_t sent = copy < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(copy, fd, &offset, INT32_MAX / 2);
    return sent == 0 && finish_file(copy);
}

static bool give_name(int fd, int folder, const char *name)
{
    SCOPED_MEMORY char *link = format_string("/proc/self/fd/%d", fd);
    if (linkat(AT_FDCWD, link, folder, name, AT_SYMLINK_FOLLOW) == 0)
        return finish_file(fd);
    return copy_to_name(fd, folder, name);
}

static bool replace_target(int fd, const struct output_path *target)
{
    // The slow sync comes first, and signals are blocked afterwards, so that an interruption never leaves the
    // temporary name behind.
    if (fdatasync(fd) != 0 && errno != EINVAL)
        return false;
    HOLD_OFF_LAST_STEPS;
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &previous);
    SCOPED_MEMORY char *name = temporary_name();
    bool replaced = give_name(fd, target->folder, name) &&
                    renameat(target->folder, name, target->folder, target->name) == 0;
    int cause = errno;
    if (!replaced)
        unlinkat(target->folder, name, 0);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    errno = cause;
    return replaced;
}

static bool fail_to_write(const struct output *output)
{
    return fail("cannot write to %s: %m; make room, or give -o another place", output->label);
}

// This polls the descriptor, because the errno of a write that failed earlier is long gone.
bool output_reader_has_left(const struct output *output)
{
    struct pollfd end = {.fd = fileno(output->stream)};
    return poll(&end, 1, 0) > 0 && end.revents & (POLLERR | POLLHUP);
}

bool output_publish(struct output *output)
{
    if (!output->replaces)
        return true;
    const struct output_path *target = &output->target;
    HOLD_OFF_LAST_STEPS;
    SCOPED_MEMORY char *name = temporary_name();
    SCOPED_FD int fd = create_file(target->folder, name);
    if (fd >= 0 && finish_file(fd) && dup3(fd, fileno(output->stream), O_CLOEXEC) >= 0 &&
        renameat(target->folder, name, target->folder, target->name) == 0) {
        output->replaces = false;
        return true;
    }
    fail_to_write(output);
    if (fd >= 0)
        unlinkat(target->folder, name, 0);
    return false;
}

// A stream remembers that a write failed but not why, and errno may since have been put to other uses.
static bool flush_whole(FILE *stream)
{
    if (fflush(stream) != 0)
        return false;
    if (ferror(stream) && errno != ENOSPC && errno != EDQUOT && errno != EFBIG && errno != EPIPE)
        errno = EIO;
    return !ferror(stream);
}

bool output_commit(struct output *output)
{
    if (flush_whole(output->stream) &&
        (!output->replaces || replace_target(fileno(output->stream), &output->target)))
        return true;
    fail_to_write(output);
    return output_reader_has_left(output);
}

void output_free(struct output *output)
{
    if (!output)
        return;
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    output_path_free(&output->target);
    free(output->label);
    free(output);
}
