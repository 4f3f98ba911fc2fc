// Judges a saved profile of a workload whose samples are known.
#pragma once

#include "profile/profile.h"
#include "tests/faults/inject.h"

#define RECORDING "out.pb.gz"
#define EVERY_FAULT "-e", "page-faults", "-c", "1", "-u"
#define TOUCHES 600
#define TOUCHING workload("act"), "touch", text("%d", TOUCHES)

struct known_stacks {
    // A function and its callers, outwards. Frames within it are not looked at. A stack may lack any of them.
    const char *const *functions;
    uint64_t least, most; // samples with the first function in their stack
    bool is_script;       // Only the frames of files and classes named shop are then looked at.
    bool is_time;         // The bounds are then nanoseconds.
};

extern const struct known_stacks touches;

// After a fault, what cannot be read may go unnamed, and what cannot be kept may be counted as lost. Nothing
// may be misnamed or vanish. Without a fault, everything must have its name.
const char *judge_stacks(const struct trial *trial, const struct profile *profile, struct known_stacks known);
const char *judge_recording(const struct trial *trial, struct known_stacks known);
