// The store writes finished windows to the folder, and has the folder pruned. Windows that cannot be written
// wait in memory. When too many wait, the oldest are dropped, and the next window accounts for their samples
// as lost.
#pragma once

#include "agent/pruner.h"

enum {
    MOST_WAITING_BYTES = 16 << 20
};

struct store_counters {
    uint64_t written, written_bytes, waiting, dropped; // windows
    uint64_t dropped_samples, write_failures;
};

struct store;

// The folder must outlive the store.
struct store *store_new(const struct folder *folder, struct retention retention, size_t most_waiting_bytes);
void store_free(struct store *store);

// May add the samples of dropped windows to this window's accounting, as lost. It warns once when writing
// starts to fail, and once when writing works again.
void store_add(struct store *store, struct profile *window);

// Adds the last window. Fails if any window is left unwritten.
bool store_finish(struct store *store, struct profile *window);

struct store_counters store_counters(const struct store *store);
