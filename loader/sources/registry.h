// The registry turns the source numbers in rows into sources. BPF gives a source a number when it first meets
// it, and announces that in a notice. The registry reads the notices, has each source opened, and frees the
// numbers that are no longer used. The same ring brings the scripts' codes, the hashes of copied code and the
// requests for a drain, so it keeps those too. Only the collector calls these functions.
#pragma once

#include "base/mailbox.h"
#include "loader/sources/code_table.h"
#include "loader/sources/source.h"
#include "maps/drain.h"

struct registry;
struct sampler_bpf;

struct registry_parts {
    struct sampler_bpf *bpf;
    struct drain *drain;
    struct mailbox *mailbox; // the collector's
    struct source_options source_options;
};

struct registry *registry_new(const struct registry_parts *parts);

// As opener_expect. Call it before sampling starts.
void registry_expect(struct registry *registry, const char *program);

// After registry_close, the openings that are still under way send nothing to the mailbox.
void registry_close(struct registry *registry);
void registry_free(struct registry *registry);

// The descriptor is readable when there are notices to read.
int registry_notices_fd(const struct registry *registry);
void registry_read_notices(struct registry *registry);

// Returns the source with this number, and notes that it is in use. If its notice never came, the result is
// a source that stands for unknown code.
struct source *registry_use(struct registry *registry, uint32_t number);

// Does the same for a script's code. Returns NULL if its notice never came. The result lasts until the drain
// ends.
const struct script_code *registry_use_code(struct registry *registry, uint64_t id);

// Passes the source's `unwinding`, `jit_map_inode`, `is_refuted` and runtime on to BPF.
void registry_publish(struct registry *registry, const struct source *source);

// Call this when some JIT has created a map.
void registry_expect_jit_map(struct registry *registry);

// When to drain at the latest, on the kernel's clock. That is at once if a table of rows is filling up,
// source numbers are running out, or a JIT may have a new map. It is soon if a large file is new.
uint64_t registry_next_drain_ns(const struct registry *registry);

// Call these before and after a drain. The second starts the readings of names and the looks at JITs that are
// due, and withdraws the numbers that are unused.
void registry_begin_drain(struct registry *registry);
void registry_end_drain(struct registry *registry, bool may_withdraw);

// Whether so many numbers are in use that the next withdrawal should not be long in coming.
bool registry_is_crowded(const struct registry *registry);
