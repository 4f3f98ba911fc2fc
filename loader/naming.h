// From a snapshot's sites to a profile's locations.
#pragma once

#include "loader/snapshot.h"

// Returns the location of each site, for the caller to free.
uint32_t *name_sites(const struct snapshot *snapshot);
