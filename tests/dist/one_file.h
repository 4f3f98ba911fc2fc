// What the tests of `make dist` share.
#pragma once

#include <sys/utsname.h>

#include "tests/support/files.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

static inline const char *this_machine(void)
{
    static struct utsname system;
    check(uname(&system) == 0);
    return system.machine;
}

static inline const char *one_file(const char *machine)
{
    return build_path(text("dist/ktally-%s-%s", KTALLY_VERSION, machine));
}

// The workload `split`, which needs no library.
static inline const char *static_split(const char *machine)
{
    return build_path(text("dist/split-%s", machine));
}
