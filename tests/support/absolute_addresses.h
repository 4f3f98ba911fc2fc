// A profile of each kind of code whose address tells where something was loaded.
#pragma once

#include "tests/support/profiles.h"

// One sample of each, 0x10 into its function: `schedule` at 0x1000 in the kernel, the BPF program `filter`,
// kernel code without a name among the modules, the JIT function `compiled`, and an unmapped address.
struct profile *profile_with_absolute_addresses(void);
