// Forks the closer. Since ktally has threads, the child makes nothing but system calls.
#include "loader/kernel/closer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/last_steps.h"

struct chore {
    int fd;
    char *commands;
};

enum {
    BUSY_PAUSE_US = 10000,
    MOST_BUSY_PAUSES = 500
};

static ARRAY(struct chore) chores, last_chores;
static bool is_collecting;
static int busy_pauses_left;

static void do_chore(int fd, const char *commands)
{
    for (const char *line = commands, *end; (end = strchr(line, '\n')); line = end + 1)
        while (write(fd, line, (size_t)(end + 1 - line)) < 0 && errno == EBUSY && busy_pauses_left-- > 0)
            usleep(BUSY_PAUSE_US);
    array_each (chore, &last_chores)
        if (chore->fd == fd)
            chore->fd = -1;
    close(fd);
}

void closer_collect(void)
{
    is_collecting = true;
}

void closer_write_and_close(int fd, const char *commands)
{
    if (is_collecting)
        array_push(&chores, (struct chore){fd, copy_string(commands)});
    else
        do_chore(fd, commands);
}

void closer_close(int fd)
{
    closer_write_and_close(fd, "");
}

static void close_all_but_chores(int kept_too)
{
    for (unsigned first = 0, kept = 0; kept != UINT_MAX; first = kept + 1) {
        kept = (unsigned)kept_too >= first ? (unsigned)kept_too : UINT_MAX;
        array_each (chore, &chores)
            if ((unsigned)chore->fd >= first)
                kept = MIN(kept, (unsigned)chore->fd);
        if (kept > first)
            close_range(first, kept - 1, 0);
    }
}

// It holds no terminal, pipe or folder of ktally's, and outlasts a signal to ktally's process group. The
// waiting falls to whoever closes last, so it begins only when ktally has closed `turn`'s other end.
static _Noreturn void be_closer(int turn)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_NAME, "ktally-closer");
    close_all_but_chores(turn);
    char byte;
    bool is_ready = read(turn, &byte, 1) == 0 && chdir("/") == 0;
    array_each (chore, &chores)
        do_chore(chore->fd, chore->commands);
    _exit(is_ready ? EXIT_SUCCESS : EXIT_FAILURE);
}

// The kernel closes ktally's probes in its own time, and their definitions are busy until then. Unlike
// fork(), _Fork() takes no lock.
static void start_last_closer(void)
{
    int turn[2];
    bool has_work = false;
    array_each (chore, &last_chores)
        has_work |= chore->fd >= 0;
    if (!has_work || pipe2(turn, O_CLOEXEC) != 0 || _Fork() != 0)
        return;
    chores.items = last_chores.items;
    chores.count = last_chores.count;
    busy_pauses_left = MOST_BUSY_PAUSES;
    be_closer(turn[0]);
}

void closer_write_if_cut_short(int fd, const char *command)
{
    HOLD_OFF_LAST_STEPS;
    last_steps_add(start_last_closer);
    struct chore *own = NULL;
    array_each (chore, &last_chores)
        own = chore->fd == fd || (!own && chore->fd < 0) ? chore : own;
    if (!own) {
        array_push(&last_chores, (struct chore){-1, NULL});
        own = &last_chores.items[last_chores.count - 1];
    }
    SCOPED_MEMORY char *earlier = own->commands;
    *own = (struct chore){fd, format_string("%s%s", own->fd == fd ? earlier : "", command)};
}

void closer_start(void)
{
    int turn[2] = {-1, -1};
    // When the first process of a PID namespace exits, the kernel kills the others.
    pid_t closer = chores.count && getpid() != 1 && pipe2(turn, O_CLOEXEC) == 0 ? fork() : -1;
    if (closer == 0)
        be_closer(turn[0]);
    if (closer > 0)
        setpgid(closer, closer);
    array_each (chore, &chores) {
        do_chore(chore->fd, closer > 0 ? "" : chore->commands);
        free(chore->commands);
    }
    array_free(&chores);
    cleanup_fd(&turn[0]);
    cleanup_fd(&turn[1]);
    is_collecting = false;
}
