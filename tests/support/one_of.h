// Picks one of some numbers at random, for property tests that have called srand.
#pragma once

#include <stdint.h>
#include <stdlib.h>

#include "base/memory.h"

#define ONE_OF(...) ((int64_t[]){__VA_ARGS__}[(size_t)rand() % COUNT_OF(((int64_t[]){__VA_ARGS__}))])
