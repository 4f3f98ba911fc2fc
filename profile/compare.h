// Puts two profiles side by side, matching code by name so that rebuilding a program changes nothing.
#pragma once

#include "profile/profile.h"

// The order of the two events in a comparison.
enum side {
    SIDE_NEW,
    SIDE_OLD
};

// A profile with one event for each side, and no addresses. It takes the first event of `new`. NULL if
// `old` lacks that event, or either side has no samples.
struct profile *profile_compare(const struct profile *old, const struct profile *new);
