// What reports need to know of the events off-cpu and wall-clock, whose samples differ so much in length that
// only their weights mean anything.
#pragma once

#include "base/thread_state.h"
#include "profile/profile.h"

bool profile_event_has_waits(const struct profile *profile, size_t event);
// Whether it is off-cpu, which does not see a thread run.
bool profile_event_has_only_waits(const struct profile *profile, size_t event);

// Whether the first event, which orders the rows and is drawn, has waits.
static inline bool profile_shows_waits(const struct profile *profile)
{
    return profile->events.count && profile_event_has_waits(profile, 0);
}

// Finds the first event that has waits.
bool profile_find_waits(const struct profile *profile, size_t *event);

// A sample that does not say was running.
enum thread_state sample_state(const struct profile *profile, const struct sample *sample);

// How many of a wait's innermost locations are in the kernel or the C library, which say how it waited but
// not why. If its stack has nothing else, only the kernel's count. If it has a script's frames, all that
// those called count. `stack` is the part of the sample's stack that is shown.
size_t sample_system_depth(const struct profile *profile, const struct sample *sample, const uint32_t *stack,
                           size_t depth);
