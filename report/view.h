// What to print of a profile.
#pragma once

#include <stdio.h>

#include "profile/histogram.h"
#include "profile/profile.h"

#define ALL_ROWS UINT64_MAX
#define DEFAULT_TABLE_ROWS 30

// Zeroed is the default table.
struct view {
    ARRAY(char *) keys;          // --by
    const struct format *format; // NULL for a table
    uint64_t row_limit;          // -n: 0 for the format's default, or ALL_ROWS
    double cumulative_limit;     // --cum, in percent; 0 for none
    enum row_order order;        // --sort
    FILE *notes;                 // for the accounting, if the format has no place for it; NULL is stderr
};

// What sampling must record for this view.
key_set view_needed_keys(const struct view *view);
bool view_needs_stacks(const struct view *view);
// Source lines and inlined functions, which are slow to read.
bool view_needs_lines(const struct view *view, bool has_stacks);

// A usage error for an unknown key, or an option that needs call stacks.
bool view_check_for_sampling(const struct view *view, bool has_stacks);

// Fails if the profile cannot support the view. Write errors are left in the stream.
bool view_print(const struct view *view, const struct profile *profile, FILE *out);
