// Fails a system call, and notes the BPF programs and probes that ktally makes.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "loader/kernel/system_call_names.h"
#include "tests/faults/shim/shim.h"

static const char *name_of(long number)
{
    static const char *const names[] = {NATIVE_SYSTEM_CALLS};
    return ((size_t)number < sizeof names / sizeof *names ? names[number] : NULL) ?: "?";
}

static bool is_among(const char *name, const char *names)
{
    for (const char *found = names; (found = strstr(found + 1, name));)
        if (found[-1] == ' ' && found[strlen(name)] == ' ')
            return true;
    return false;
}

static bool is_eventfd(long fd)
{
    struct stat status;
    return fstat((int)fd, &status) == 0 && !(status.st_mode & S_IFMT);
}

// With valid arguments, some calls cannot fail for want of anything. A write to an eventfd only adds to a
// counter. A terminal that refuses to be written or set has hung up, and there is nothing left to restore.
static bool can_fail(long number, const long *arguments)
{
    if (number == SYS_write || number == SYS_ioctl)
        return !isatty((int)arguments[0]) && (number == SYS_ioctl || !is_eventfd(arguments[0]));
    if (is_among(name_of(number), " dup2 dup3 "))
        return arguments[1] > STDERR_FILENO;
    return !is_among(name_of(number), " getuid geteuid getgid getegid getpgrp uname umask clock_nanosleep"
                                      " sched_yield getrusage getrandom wait4 kill tgkill restart_syscall ");
}

static bool changes_the_outside(long number, const long *arguments)
{
    if (number == SYS_openat)
        return arguments[2] & O_CREAT;
    if (number == SYS_ioctl)
        return arguments[1] == TCSETS || arguments[1] == TCSETSW || arguments[1] == TCSETSF;
    if (number == SYS_write)
        return !is_eventfd(arguments[0]);
    return is_among(name_of(number), " clone dup2 dup3 mkdir mkdirat linkat rename renameat renameat2 unlink"
                                     " unlinkat pwrite64 writev sendfile ftruncate sendto sendmsg ");
}

static int error_for(const char *name)
{
    if (strstr(name, "readlink"))
        return EIO;
    if (strstr(name, "write") || strstr(name, "sync") || strstr(name, "link") || strstr(name, "rename"))
        return ENOSPC;
    return strstr(name, "open") ? EMFILE : strstr(name, "read") || strstr(name, "getdents") ? EIO : ENOMEM;
}

static int choose(long number, const long *arguments)
{
    long command = number == SYS_bpf ? arguments[0] : number == SYS_ioctl ? arguments[1] : 0;
    struct site site;
    site_find(&site, mix((uint64_t)number, (uint32_t)command), 1);
    // What a process must be left with depends on the command, so its start is new in each scenario.
    if (changes_the_outside(number, arguments))
        note_outward_change(
            mix(site.by_callers, number == SYS_clone && !record->child_count ? ledger->scenario : 0));
    if (!site_is_new(&site, false) || !can_fail(number, arguments) || !choice_begin())
        return 0;
    int error = error_for(name_of(number));
    if (!choice_end(site_is_new(&site, true), name_of(number), error))
        return 0;
    ledger->failed_calls++;
    return error;
}

int chosen_error(long number, const long *arguments)
{
    if (!may_fail())
        return 0;
    is_busy = true;
    int error = choose(number, arguments);
    is_busy = false;
    return error;
}

// The id has the same place in the description of a map as in that of a program.
static uint32_t id_of(long fd)
{
    struct bpf_prog_info info = {0};
    union bpf_attr attr = {.info = {(__u32)fd, offsetof(struct bpf_prog_info, tag), (uintptr_t)&info}};
    real_syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &attr, sizeof attr.info);
    return info.id;
}

static void note_object(int command, const union bpf_attr *attr, long fd)
{
    if (command == BPF_PROG_LOAD)
        record->program_ids[record->program_count++ % MOST_NOTED] = id_of(fd);
    if (command == BPF_MAP_CREATE && strcmp(attr->map_name, "sources") == 0)
        record->sources_map_id = id_of(fd);
}

// A probe is defined by writing a line like "p:ktally/probe_1f PLACE".
static void note_probe(const char *line, size_t size)
{
    static const char group[] = ":ktally/";
    const char *name = memmem(line, size < PROBE_NAME_SIZE ? size : PROBE_NAME_SIZE, group, strlen(group));
    const char *end = name ? memchr(name, ' ', (size_t)(line + size - name)) : NULL;
    if (end)
        snprintf(record->probes[record->probe_count++ % MOST_NOTED], PROBE_NAME_SIZE, "%.*s",
                 (int)(end - name), name);
}

// The copy has one thread, so nobody would release a lock that it waited for.
static long pretended_result(long number, const long *arguments)
{
    if (number == SYS_futex)
        return (arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ? -ETIMEDOUT : 0;
    return number == SYS_write ? arguments[2] : number == SYS_clone ? -ENOMEM : 0;
}

long make_call(long number, const long *arguments)
{
    if (is_rehearsed(number))
        return pretended_result(number, arguments);
    int error = number == SYS_futex ? 0 : chosen_error(number, arguments);
    if (error)
        return -error;
    long result = real_syscall(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                               arguments[5]);
    if (result == -1)
        return -errno;
    if (record && number == SYS_bpf)
        note_object((int)arguments[0], (const union bpf_attr *)arguments[1], result);
    if (record && number == SYS_write)
        note_probe((const char *)arguments[1], (size_t)result);
    return result;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
long syscall(long number, ...)
{
    long given[CALL_ARGUMENTS];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < CALL_ARGUMENTS; i++)
        given[i] = va_arg(arguments, long);
    va_end(arguments);
    if (!real_syscall)
        real_syscall = dlsym(RTLD_NEXT, "syscall");
    int earlier_error = errno;
    long result = make_call(number, given);
    errno = result < 0 ? (int)-result : earlier_error;
    return result < 0 ? -1 : result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
