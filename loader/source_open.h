// Gets hold of the very file, or the JIT map, that a notice is about.
#pragma once

#include "loader/source.h"

// Says which file ktally itself has mapped at an address.
struct identifier {
    union source_identity (*identify)(void *context, const void *address);
    void *context;
};

// Opens the source's file and root folder, or prepares its JIT map. False if they cannot be found. It may
// block, but not while it holds the source's lock.
bool source_open(struct source *source, const struct notice *notice, const struct identifier *identifier);
