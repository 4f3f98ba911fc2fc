// Fails the start of a process or a thread, and notes the processes that ktally starts.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/faults/shim/shim.h"

atomic_bool is_starting_child;

static bool is_within_exec(pid_t child)
{
    char path[32], maps[1 << 14];
    snprintf(path, sizeof path, "/proc/%d/maps", child);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    size_t size = 0;
    for (ssize_t got; (got = read(fd, maps + size, sizeof maps - size)) > 0;)
        size += (size_t)got;
    close(fd);
    return size && size < sizeof maps && !memmem(maps, size, "/libc.so", strlen("/libc.so"));
}

// The child's end of the pipe closes early in its exec, and its C library is mapped only afterwards.
static void await_exec(pid_t child, int pipe_end)
{
    char nothing;
    TEMP_FAILURE_RETRY(read(pipe_end, &nothing, 1));
    while (is_within_exec(child))
        usleep(200);
}

// ktally takes its latest child for the command, so no copy may be made before that has done its exec. Other
// threads may hold locks that fork() needs, so they are made to wait only after it.
static pid_t fork_without_copies(pid_t (*next)(void))
{
    int ends[2];
    is_busy = true;
    is_starting_child = true;
    if (choice_begin())
        choice_end(false, "", 0);
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? next() : -1;
    if (child == 0)
        return 0;
    close(ends[1]);
    bool is_choosing = choice_begin();
    await_exec(child, ends[0]);
    close(ends[0]);
    is_starting_child = false;
    if (is_choosing)
        choice_end(false, "", 0);
    is_busy = false;
    return child;
}

static pid_t fork_with(const char *function)
{
    int error = is_rehearsed(SYS_clone) ? ENOMEM : chosen_error(SYS_clone, (long[CALL_ARGUMENTS]){0});
    if (error) {
        errno = error;
        return -1;
    }
    pid_t (*next)(void) = dlsym(RTLD_NEXT, function);
    pid_t child = may_fail() ? fork_without_copies(next) : next();
    if (child == 0)
        leave_the_child_alone();
    if (record && child > 0)
        record->children[record->child_count++ % MOST_NOTED] = child;
    return child;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
pid_t fork(void)
{
    return fork_with("fork");
}

pid_t _Fork(void) // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
{
    return fork_with("_Fork");
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument)
{
    __typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
    return chosen_error(SYS_clone3, (long[CALL_ARGUMENTS]){0}) ? EAGAIN
                                                               : next(thread, attributes, run, argument);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
