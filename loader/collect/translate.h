// Translates a row that BPF wrote into one that a snapshot can keep. Its keys become labels, and its frames
// lose the numbers that BPF will use again. Kernel code and scripts get their names here, while other user
// code waits for loader/collect/naming.h.
#pragma once

#include "loader/collect/snapshot_contents.h"
#include "loader/kernel/names.h"
#include "maps/decode.h"

// What a row's numbers are looked up in, and the snapshot that gives ids to the results.
struct translator {
    struct snapshot *snapshot;
    struct registry *registry;
    struct kernel_names *kernel_names;
};

void translate_row(const struct translator *translator, const struct decoded_row *decoded,
                   struct snapshot_row *row);
