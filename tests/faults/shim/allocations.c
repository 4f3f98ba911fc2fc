// Fails an allocation. That ends ktally wherever it happens, so a run for each site would mostly repeat the
// others. Instead a copy of the process rehearses the failure at each site, with its system calls noted and
// not made. ktally itself fails if the copy ends in a new way, or if it has just changed something outside
// itself.
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/faults/shim/shim.h"

enum {
    ALLOCATION = -1,
    NEAREST_CALLERS = 3, // cli/allocator.c, often base/memory.c, and their caller
    MOST_REHEARSED_CALLS = 256
};

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

static _Atomic uint64_t last_change;
static bool is_copy;
static uint64_t *ending; // shared with the copy: a hash of its calls

void note_outward_change(uint64_t change)
{
    last_change = change;
}

bool is_rehearsed(long number)
{
    static unsigned calls;
    if (!is_copy)
        return false;
    if (++calls > MOST_REHEARSED_CALLS)
        _exit(EXIT_SUCCESS);
    // How often a call is repeated depends on how much there is to write.
    *ending |= UINT64_C(1) << mix(0, (uint64_t)number) % 64;
    return true;
}

// Returns whether the failure ends in a way not seen before. It also returns, with true, in the copy.
static bool rehearse(void)
{
    ending = ending ?: mmap(NULL, sizeof *ending, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *ending = 0;
    record->is_rehearsing = true;
    // Unlike fork(), this runs no handlers, and its end sends no signal.
    pid_t copy = (pid_t)real_syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (copy == 0) {
        leave_the_child_alone();
        is_copy = true;
        return true;
    }
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(copy, &status, __WALL));
    record->is_rehearsing = false;
    ledger->rehearsals++;
    return !WIFEXITED(status) || WEXITSTATUS(status) != EXIT_FAILURE ||
           ledger_is_new(ledger, mix(*ending, gettid() == getpid()), true);
}

static bool choose(void)
{
    struct site site;
    site_find(&site, (uint64_t)ALLOCATION, NEAREST_CALLERS);
    uint64_t change = mix((uint64_t)ALLOCATION, last_change);
    if ((!site_is_new(&site, false) && !ledger_is_new(ledger, change, false)) || !choice_begin())
        return false;
    if (is_starting_child)
        return choice_end(false, "", 0);
    bool is_new = site_is_new(&site, true);
    bool fails = ledger_is_new(ledger, change, true) ||
                 (is_new && (ledger->effort != EACH_SITE || record->mode == RUN_SURVEY || rehearse()));
    if (is_copy)
        return true;
    fails = choice_end(fails, "an allocation", ENOMEM);
    ledger->failed_allocations += fails;
    record->is_allocation |= fails;
    return fails;
}

// The system calls with which the allocator grows are part of the allocation.
#define ALLOCATE(call)                                                                                       \
    ({                                                                                                       \
        bool was_busy = is_busy, is_step = may_fail();                                                       \
        int earlier_error = errno;                                                                           \
        is_busy = true;                                                                                      \
        bool fails = is_step && choose();                                                                    \
        errno = fails ? ENOMEM : earlier_error;                                                              \
        void *result = fails ? NULL : (call);                                                                \
        is_busy = was_busy;                                                                                  \
        result;                                                                                              \
    })

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
void *malloc(size_t size)
{
    return ALLOCATE(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
    return ALLOCATE(__libc_calloc(count, size));
}

void *realloc(void *memory, size_t size)
{
    return size ? ALLOCATE(__libc_realloc(memory, size)) : __libc_realloc(memory, size);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
