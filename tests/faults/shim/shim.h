// The shim is a library that is preloaded into ktally, and fails one of its allocations or system calls.
#pragma once

#include <stddef.h>

#include "tests/faults/ledger.h"

#define HIDDEN __attribute__((visibility("hidden")))
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))

enum {
    CALL_ARGUMENTS = 6
};

// Both are NULL until ktally's own code starts, and in its children.
extern HIDDEN struct ledger *ledger;
extern HIDDEN struct run_record *record;

// Set while the shim or the allocator is at work, whose steps are not ktally's.
extern HIDDEN PER_THREAD bool is_busy;

// The C library's syscall(), whose calls are never intercepted.
extern HIDDEN long (*real_syscall)(long number, ...);

struct site {
    // A site is new if either name is. One tells a library's inner places apart, and one ktally's callers.
    uint64_t by_library, by_callers;
    uint32_t frame_count;
    uintptr_t frames[MOST_FRAMES];
};

// steps.c
HIDDEN void leave_the_child_alone(void);
HIDDEN bool may_fail(void);
// `kind` tells apart the steps of one place. Both names take in the `nearest` of ktally's functions.
HIDDEN void site_find(struct site *site, uint64_t kind, unsigned nearest);
HIDDEN bool site_is_new(const struct site *site, bool records);
// Between these two, no other thread can fail. The first returns false, and needs no second, if one has.
HIDDEN bool choice_begin(void);
HIDDEN bool choice_end(bool fails, const char *step, int error);

// allocations.c
HIDDEN void note_outward_change(uint64_t change);
// In a rehearsal this notes the call, which must then not be made, and returns true.
HIDDEN bool is_rehearsed(long number);

// tasks.c
extern HIDDEN atomic_bool is_starting_child;

// system_calls.c
// Returns the error for the call to fail with, or 0 to let it go ahead.
HIDDEN int chosen_error(long number, const long *arguments);
// Returns the result, or a negative error.
HIDDEN long make_call(long number, const long *arguments);

// trap.c
HIDDEN void trap_system_calls(enum effort effort);
