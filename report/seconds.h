// Reports give times in seconds, while ktally keeps them in nanoseconds.
#pragma once

#include "base/clock.h"

static inline double in_seconds(uint64_t ns)
{
    return (double)ns / (double)NS_PER_SECOND;
}
