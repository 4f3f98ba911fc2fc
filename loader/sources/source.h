// User space's record of a source, which is a file, a JIT or a cgroup that rows refer to by number (see
// maps/source.h). It holds what was opened and read, so that samples can be named after the process has gone.
#pragma once

#include <stdatomic.h>
#include <sys/stat.h>

#include "loader/sources/jit_process.h"
#include "loader/sources/kept_names.h"
#include "loader/sources/moved_code.h"
#include "loader/sources/witnesses.h"
#include "loader/sources/write_watch.h"
#include "maps/row.h"
#include "maps/source.h"
#include "symbols/runtimes/runtime_info.h"
#include "symbols/unwind/file.h"

enum opening {
    OPENING_NOT_YET, // the next notice brings another attempt
    OPENING_UNDER_WAY,
    OPENING_SUCCEEDED,
    OPENING_FAILED // there will be no further attempt
};

struct source {
    atomic_uint references;
    union source_identity identity;
    char *path; // of a file or cgroup, as its process saw it; else "[jit]" and the like

    uint32_t first_slot; // the number that BPF first gave it; any later ones are close by
    // The file stays open after its names are read, for unwind tables and lines. The opener clears this if
    // descriptors are short. If it is still set once the file is open, `handle` and `root_fd` never change.
    bool keeps_file;
    struct jit_process *jit;     // NULL unless it is generated code
    struct witnesses *witnesses; // NULL unless it is a copy

    // Only the collector uses these.
    unsigned attempts_to_open;
    bool awaits_another_notice;
    bool is_refuted;                   // as in struct source_slot
    struct interner jit_addresses;     // sampled since the last look at the JIT
    uint64_t jit_map_inode, unwinding; // as in struct source_slot
    struct runtime_info *runtime_info; // of the file, or of what runs the JIT; NULL if none is known
    uint64_t runtime_base;             // as in struct source_slot
    uint64_t table_cost_ns;            // the CPU time that the pieces of its unwind table have taken

    // Only the one job that is building pieces for the source uses this; see piece_job.h.
    struct unwind_file *unwind_file;

    // What the collector and the slow calls tell each other.
    _Atomic uint64_t last_used_ns;
    _Atomic enum opening opening;
    atomic_bool jit_look_is_under_way;

    // The opener sets these before `opening` says that it succeeded. Unless `keeps_file` is set, only the
    // reader of the names uses the descriptors from then on, and it closes them when it is done.
    int handle;  // of the file; see base/safe_open.h
    int root_fd; // its process's root folder; -1 if that is ktally's own
    struct stat opened_as;
    struct moved_code moved;
    struct write_watch writes; // only for a large file, which is read long after it was opened

    struct file_names names;
};

struct source_options {
    bool keeps_files;
    bool seeks_runtimes;
    bool is_verbose;
    struct jit_options jit;
};

struct source *source_new(const union source_identity *identity, const struct notice *notice,
                          struct source_options options);
struct source *source_hold(struct source *source);
void source_release(struct source *source);

// Whether `fd`, which was opened from the source's handle, still holds the contents that were sampled.
bool source_is_unchanged(const struct source *source, int fd);

// Whether the file's change time has moved since it was opened, as it does at a write, a move or a deletion.
bool source_was_touched(const struct source *source);

// Releases the descriptors and the watch.
void source_close_file(struct source *source);

// Whether keeping a descriptor with this number would leave too few for the rest of ktally.
bool descriptors_are_short(int fd);

// For a JIT's notice, returns when the process began to run its program, on the kernel's monotonic clock.
uint64_t program_began_ns(const union source_identity *identity, const struct notice *notice);

// The path to give a slow call about this source. Slow calls guess from it which of them share a file system.
static inline const char *source_file_path(const struct source *source)
{
    return source->jit ? "/tmp/perf-PID.map" : source->path;
}

// A row's frame has room for only the low bits of a position. The source's identity holds the rest.
static inline uint64_t source_position(const struct source *source, uint64_t low_bits)
{
    return (uint64_t)source->identity.region << POSITION_BITS | low_bits;
}
