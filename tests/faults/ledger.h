// The ledger is memory that a test shares with the runs of ktally, and records which steps have been failed.
// A run fails the first step that no other run has failed. So it does not matter that threads take their
// steps in varying order, and several runs can go on at once.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define LEDGER_VARIABLE "KTALLY_FAULT_LEDGER"
#define RECORD_VARIABLE "KTALLY_FAULT_RECORD"

enum {
    LEDGER_SLOTS = 1 << 20,
    MOST_RUNS_AT_ONCE = 4,
    MOST_NOTED = 64,
    MOST_FRAMES = 24,
    PROBE_NAME_SIZE = 32
};

// This says which steps count as the same one; see EACH in docs/hardening.md.
enum effort {
    EACH_SITE,
    EACH_PATH,
    EACH_STEP
};

enum run_mode {
    RUN_UNDISTURBED,
    RUN_SURVEY, // counts each step as failed, and fails none
    RUN_WITH_FAULT
};

struct run_record {
    enum run_mode mode;
    atomic_bool has_failed, is_rehearsing;
    bool is_allocation;
    char fault[64];
    uint32_t frame_count;
    uintptr_t frames[MOST_FRAMES]; // the failed step's callers in ktally, as offsets

    // What ktally made, and must not leave behind.
    atomic_uint program_count, child_count, probe_count;
    uint32_t program_ids[MOST_NOTED];
    pid_t children[MOST_NOTED];
    char probes[MOST_NOTED][PROBE_NAME_SIZE];

    atomic_uint sources_map_id; // 0 until that map is made
};

struct ledger {
    enum effort effort;
    unsigned scenario; // its number
    atomic_uint failed_calls, failed_allocations, rehearsals;
    struct run_record runs[MOST_RUNS_AT_ONCE];
    _Atomic uint64_t tried[LEDGER_SLOTS];
};

static inline uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

// Returns whether the step is new, and records it if `records`.
static inline bool ledger_is_new(struct ledger *ledger, uint64_t step, bool records)
{
    step = mix(1, step) ?: 1;
    for (uint64_t slot = step % LEDGER_SLOTS;; slot = (slot + 1) % LEDGER_SLOTS) {
        uint64_t found = ledger->tried[slot];
        if (!found && (!records || atomic_compare_exchange_strong(&ledger->tried[slot], &found, step)))
            return true;
        if (found == step)
            return false;
    }
}
