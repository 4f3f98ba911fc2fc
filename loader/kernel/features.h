// What ktally needs of a kernel. Each feature is tried, since vendors bring new ones to old versions.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct kernel_feature {
    const char *name;
    const char *release, *commit; // that brought it to Linux
    const char *remedy;           // NULL if that is simply a newer kernel
    bool (*probe)(int number);
    int number;
};

extern const struct kernel_feature kernel_features[];
extern const size_t kernel_feature_count;

// Each probe loads a small program or makes a map, so it needs the privileges of sampling.
bool kernel_has(const struct kernel_feature *feature);

// Returns false if something other than the kernel's features, such as a security module, would fail every
// probe.
bool kernel_can_be_probed(void);

// Fails with the names of the features that are missing. It leaves errno as it was.
bool kernel_check_features(void);
