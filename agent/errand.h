// Work that a thread does for a client. A lower frequency would not make it cheaper, so the budget leaves
// it out. Any thread may call these functions.
#pragma once

#include <stdint.h>
#include <sys/queue.h>
#include <time.h>

struct errand {
    LIST_ENTRY(errand) link;
    clockid_t clock;
    uint64_t began_ns;
};

// Both on the thread that does the work.
void errand_begin(struct errand *errand);
void errand_end(struct errand *errand);

// The process's CPU time without that of its errands. It never falls.
uint64_t process_ns_without_errands(void);
