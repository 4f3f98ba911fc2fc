// A sample whose unwinding stopped at a file that has no table yet, with what user space needs to go
// on. It travels through the spill ring.
#pragma once

#include "maps/lane.h"
#include "maps/reasons.h"
#include "maps/unwind.h"

enum {
    COPY_PAGE_BYTES = 4096,
    COPY_MAX_PAGES = 16,
    COPY_MAX_MAPPINGS = 48
};

struct stack_copy {
    __u64 row_count; // 0, which no row has
    __u64 start;
    __u32 pages;
    __u32 unreadable_pages; // a bit for each
    __u32 mapping_count;
    struct unwind_state state; // at the row's last frame
    // The code that the stack and the registers point into, since the process may be gone by then.
    struct mapping mappings[COPY_MAX_MAPPINGS];
    struct row row;
    // Followed by the pages.
};

static inline enum truncation unwind_truncation(enum unwind_result result)
{
    switch (result) {
    case UNWIND_NO_RULE:
        return TRUNCATED_NO_RULE;
    case UNWIND_UNSUPPORTED:
        return TRUNCATED_UNSUPPORTED;
    case UNWIND_UNREADABLE:
        return TRUNCATED_UNREADABLE;
    case UNWIND_BAD_FRAME:
        return TRUNCATED_BAD_FRAME;
    default:
        return TRUNCATED_NOT;
    }
}

// A signal handler returns to the first byte of the trampoline, not to just after a call.
static inline __u64 trampoline_adjustment(const struct unwind_state *state, const struct unwind_rule *rule)
{
    return rule->flags & UNWIND_INTERRUPTED & ~state->pc_is_exact;
}
