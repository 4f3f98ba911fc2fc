// What to print of a profile.
#pragma once

#include <stdio.h>

#include "profile/profile.h"

struct view {
    ARRAY(char *) keys; // --by
};

// What sampling must record for this view.
key_set view_needed_keys(const struct view *view);
bool view_needs_stacks(const struct view *view);
// Source lines and inlined functions, which are slow to read.
bool view_needs_lines(const struct view *view, bool has_stacks);

bool view_print(const struct view *view, const struct profile *profile, FILE *out);
