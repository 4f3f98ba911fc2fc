// Loads what report, merge, diff and annotate are given: files, the agent's folders, and ranges of either.
#pragma once

#include "profile/reduction.h"
#include "profile/time_range.h"

// What to make of the inputs.
struct saved_request {
    struct relative_range range;
    const char *range_name;            // for errors, if the user did not type this range; else NULL
    unsigned most_slices;              // of the timeline that a folder gets; 0 if it needs none
    uint64_t slice_ns;                 // --slice, or 0
    const struct reduction *reduction; // NULL if a sum must keep everything
};

// Returns the sum, or NULL on failure. A single file is not reduced. A range is an error for a file that
// lacks the key time.
struct profile *saved_input_read(const char *const *paths, size_t count, const struct saved_request *request);

bool saved_input_is_folder(const char *path);
