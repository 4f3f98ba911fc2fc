// Profiles that have events and their accounting, but no samples.
#pragma once

#include "profile/profile.h"

// Adds what the same events saw, counted, filtered and lost. If `*sum` is NULL, it is created.
void accounting_add(struct profile **sum, const struct profile *added);

// What was counted becomes lost.
void accounting_write_off(struct profile *accounting, const char *reason);

// Of all events.
uint64_t accounting_counted(const struct profile *accounting);
