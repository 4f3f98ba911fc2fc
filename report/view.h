// What to print of a profile.
#pragma once

#include <stdio.h>

#include "profile/filter.h"
#include "profile/histogram.h"
#include "profile/profile.h"

#define ALL_ROWS UINT64_MAX
#define DEFAULT_TABLE_ROWS 30

// Zeroed is the default table.
struct view {
    string_list keys;            // --by
    const struct format *format; // NULL for a table
    uint64_t row_limit;          // -n: 0 for the format's default, or ALL_ROWS
    double cumulative_limit;     // --cum, in percent; 0 for none
    enum row_order order;        // --sort
    bool prints_weights;         // --weights
    const char *symfs;           // --symfs
    bool omits_code;             // --no-annotate: the page then reads no binary or source file
    struct filter filter;
    FILE *notes; // for the accounting, if the format has no place for it; NULL is stderr
};

const struct format *view_format(const struct view *view);
bool view_limits_rows(const struct view *view);

// What sampling must record for this view.
key_set view_needed_keys(const struct view *view);
bool view_needs_stacks(const struct view *view);
// Source lines and inlined functions, which are slow to read.
bool view_needs_lines(const struct view *view, bool has_stacks);

// Usage errors: for options that conflict; for an unknown key or an option that needs -g; and for
// what the profile did not record.
bool view_check_options(const struct view *view);
bool view_check_for_sampling(const struct view *view, bool has_stacks);
bool view_check_for_profile(const struct view *view, const struct profile *profile);

// Fails if the profile cannot support the view. Write errors are left in the stream.
bool view_print(const struct view *view, const struct profile *profile, FILE *out);
