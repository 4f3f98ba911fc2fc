// Makes the passes over waiting threads (see maps/waits.h). A pass has rounds. In each, BPF visits every
// thread, and puts off those whose stacks need pieces of unwind tables that are still to be built. A round
// reads other processes' memory, so it is a slow call. Only the collector calls these functions.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct passes;
struct sampler_bpf;

struct passes *passes_new(struct sampler_bpf *bpf);
void passes_free(struct passes *passes);

// Asks for a pass that counts the waits up to this time. With 0 it counts nothing: it only begins to follow
// the threads that were waiting already, and parks their frames.
void passes_request(struct passes *passes, uint64_t until_ns);

// Returns the subject of the slow call of the round that is under way, or NULL if none is.
const void *passes_running_round(struct passes *passes);
// Whether a round is under way or is still to come.
bool passes_are_busy(const struct passes *passes);

// Starts the next round, if one is needed and none is under way. Unless it `is_awaited`, it may be left for
// later, so that rounds take no more than a tenth of a CPU.
void passes_start_round(struct passes *passes, bool is_awaited);

// If this is the round under way, no more are made until it has ended.
void passes_give_up_round(struct passes *passes, const void *round);

// Returns true once for each pass that has counted, and so parked afresh, every waiting thread.
bool passes_take_completion(struct passes *passes);
