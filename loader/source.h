// User space's record of a source (see maps/source.h): what was opened and read while it existed.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "maps/row.h"
#include "maps/source.h"
#include "symbols/jit_map.h"
#include "symbols/symbol_file.h"

enum opening {
    OPENING_NOT_YET,
    OPENING_UNDER_WAY,
    OPENING_SUCCEEDED
};

struct source {
    atomic_uint references;
    union source_identity identity;
    char *path; // of a file or cgroup, as its process saw it; else "[jit]" and the like

    uint32_t pid;
    uint32_t first_slot;
    bool keeps_file;          // for unwind tables and lines
    bool follows_another_jit; // in the same process, before an exec

    // The registry's.
    unsigned attempts_to_open;
    bool awaits_another_notice;

    _Atomic uint64_t last_used_ns;
    _Atomic uint64_t table_cost_ns; // the CPU time that building its unwind table took
    _Atomic enum opening opening;
    _Atomic uint64_t opening_began_ns;
    _Atomic uint64_t unwinding; // as in struct source_slot
    atomic_bool jit_map_is_final;

    pthread_mutex_t lock; // for the rest
    int fd;
    int root_fd; // its process's root folder; -1 for ours
    struct stat opened_as;
    bool was_read;
    struct symbol_file *symbols;

    struct jit_map *jit_map;
};

struct source *source_new(const union source_identity *identity, const struct notice *notice,
                          bool keeps_file);
struct source *source_hold(struct source *source);
void source_release(struct source *source);

bool source_has_exited(const struct source *source);

// First waits a few seconds at most for the file to be opened.
void source_lock(struct source *source);
void source_unlock(struct source *source);

// A job for the worker, which takes over one reference. It reads the names now, before the file can
// change, unless too many are in memory already; or the lines that a JIT has added to its map.
void source_read_job(void *source);

// The rest need the source's lock.

// Bracket a use of `symbols` or `jit_map`, which are brought up to date if they can be.
void source_begin_naming(struct source *source);
void source_end_naming(struct source *source);

// Whether `fd` is open and still holds what was sampled. Ask again after reading it.
bool source_is_unchanged(const struct source *source);

static inline uint64_t source_position(const struct source *source, uint64_t low_bits)
{
    return (uint64_t)source->identity.region << POSITION_BITS | low_bits;
}
