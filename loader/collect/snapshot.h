// A snapshot is the sum of the rows and the accounting of one span of time, such as a run or one of the
// agent's windows. Its kernel code and its scripts are named already. The rest of its code is named when it
// becomes a profile.
#pragma once

#include "loader/collect/snapshot_contents.h"

struct snapshot *snapshot_new(const struct plan *plan, uint64_t first_slice_ns);
void snapshot_free(struct snapshot *snapshot);

// Call these before and after adding the rows of one drain's tables. A module or a BPF program can be
// unloaded, so its addresses are normally named anew for each row. But these rows were all sampled before the
// first of them is named, so one look-up of an address serves for them all.
void snapshot_begin_tables(struct snapshot *snapshot);
void snapshot_end_tables(struct snapshot *snapshot);

const char *snapshot_truncation_name(enum truncation reason);

// Adds the row to the accounting. It sums the row at once, or later if it has frames in generated code.
void snapshot_add_row(struct snapshot *snapshot, struct snapshot_row *row);

void snapshot_add_counters(struct snapshot *snapshot, unsigned event, const struct event_counters *counters);
