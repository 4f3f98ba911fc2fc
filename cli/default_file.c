// Finds the default file, and replaces it. An earlier recording is moved only once the new one is written, so
// a run that fails leaves it in place.
#include "cli/default_file.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

bool default_file_exists(void)
{
    return access(DEFAULT_FILE, F_OK) == 0;
}

// ssh, test runners and `while read` loops leave a pipe on standard input too, which may stay silent for ever
// or hold what is meant for another command. So it is read only if `-` asks for it.
static void warn_of_unread_input(void)
{
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0 || !(S_ISFIFO(input.st_mode) || S_ISREG(input.st_mode)))
        return;
    int waiting_bytes = 0;
    ioctl(STDIN_FILENO, FIONREAD, &waiting_bytes);
    if (waiting_bytes > 0 || isatty(STDERR_FILENO))
        warning("reading " DEFAULT_FILE "; to read standard input instead, give -");
}

bool default_file_check_exists(void)
{
    if (!default_file_exists())
        return fail_usage("no file was given, and this folder has no " DEFAULT_FILE "; %s",
                          access("perf.data", F_OK) == 0
                              ? "to read its perf.data, run `perf script | ktally report -`"
                              : "name a profile or - for standard input, or make one with `ktally record`");
    warn_of_unread_input();
    return true;
}

static bool is_file_or_absent(const char *name)
{
    struct stat status;
    return lstat(name, &status) != 0 || S_ISREG(status.st_mode) ||
           fail_usage("'%s' is not a regular file; remove it, or give -o FILE", name);
}

bool default_file_check_replaceable(void)
{
    return is_file_or_absent(DEFAULT_FILE) && is_file_or_absent(EARLIER_DEFAULT_FILE);
}

bool default_file_commit(struct output *output)
{
    if (fflush(output_stream(output)) != 0 || ferror(output_stream(output)))
        return output_commit(output);
    bool replaces_oldest = access(EARLIER_DEFAULT_FILE, F_OK) == 0;
    bool has_moved = rename(DEFAULT_FILE, EARLIER_DEFAULT_FILE) == 0;
    if (!has_moved && errno != ENOENT)
        return fail("cannot move the earlier recording to " EARLIER_DEFAULT_FILE ": %m; give -o FILE");
    if (has_moved)
        warning("the earlier recording is now " EARLIER_DEFAULT_FILE "%s",
                replaces_oldest ? ", in place of the one before it" : "");
    if (!output_commit(output))
        return false;
    warning("saved " DEFAULT_FILE "; `ktally report` prints it");
    return true;
}
