// User space's record of a source (see maps/source.h): what was opened and read while it existed.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "maps/row.h"
#include "maps/source.h"
#include "symbols/jit_map.h"
#include "symbols/symbol_file.h"

struct source {
    atomic_uint references;
    union source_identity identity;
    char *path; // of a file or cgroup, as its process saw it; else "[jit]" and the like

    // The registry's, under the sampler's lock.
    uint32_t pid;
    uint32_t first_slot;
    _Atomic uint64_t last_used_ns;
    unsigned attempts_to_open;
    bool was_opened;

    _Atomic uint64_t unwinding; // as in struct source_slot

    // Held by whoever uses the members below, which the worker thread fills in.
    pthread_mutex_t lock;
    int fd;      // kept, for unwind tables and lines, only if they are wanted
    int root_fd; // its process's root folder; -1 for ours
    struct stat opened_as;
    struct symbol_file *symbols;
    struct jit_map *jit_map;
    atomic_bool jit_map_is_final;
};

struct source *source_new(const union source_identity *identity, const struct notice *notice);
struct source *source_hold(struct source *source);
void source_release(struct source *source);

// Reads the names, unless the file has changed since it was opened.
void source_load(struct source *source, bool keeps_file);

// The rest need the source's lock.

// Whether `fd` is open and still holds what was sampled. Ask again after reading it.
bool source_is_unchanged(const struct source *source);

// Reads what the JIT has added to its map, unless another process may be writing it by now.
void source_refresh_jit_map(struct source *source);

static inline uint64_t source_position(const struct source *source, uint64_t low_bits)
{
    return (uint64_t)source->identity.region << POSITION_BITS | low_bits;
}
