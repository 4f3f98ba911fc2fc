// The sources that BPF has numbered: opens each at its notice, and frees the numbers that are no
// longer used.
#pragma once

#include "base/worker.h"
#include "loader/source.h"

struct registry;
struct sampler_bpf;

// Files are read on the worker. With `keeps_files` they stay open afterwards. A spilled row can
// overtake its notice, so the registry calls `read_notices` when it meets a number that it lacks.
struct registry *registry_new(struct sampler_bpf *bpf, struct worker *worker, bool keeps_files,
                              void (*read_notices)(void *context), void *context);
// Call this, then free the worker, then the registry.
void registry_stop(struct registry *registry);
void registry_free(struct registry *registry);

void registry_add(struct registry *registry, const struct notice *notice);

// The source that a row names.
struct source *registry_use(struct registry *registry, uint32_t number);

// Passes the source's `unwinding` on to BPF.
void registry_publish_unwinding(struct registry *registry, const struct source *source);

// True when so many numbers have been taken since the last sweep that the next should not wait.
bool registry_wants_sweep(const struct registry *registry);

// Call after a drain. If it returns true, some sources were withdrawn, and the lanes' caches must be
// emptied before the next drain.
bool registry_sweep(struct registry *registry);
