// Saved profiles. docs/format.md describes the format.
#pragma once

#include <stdio.h>

#include "profile/profile.h"

// Input past these is refused.
enum {
    PROFILE_MOST_BYTES = 512 << 20,      // once inflated
    PROFILE_MOST_RECORD_BYTES = 4 << 20, // one sample, string or line of text
    PROFILE_MOST_RECORDS = 32000000,
    PROFILE_MOST_DEPTH = 65536,
    PROFILE_MOST_FRAMES = 500000000, // of all stacks together
    PROFILE_MOST_SAMPLE_TYPES = 192,
    PROFILE_MOST_LABELS = 256, // of one sample
};

// pprof or folded text, gzipped or not; "-" is standard input. NULL, with a message that names the
// file, on failure.
struct profile *profile_load(const char *path);

// The same for content that is already inflated. The message gives only the cause.
struct profile *profile_parse(const void *bytes, size_t size);

// As gzipped pprof. Write errors are left in the stream.
void profile_save(const struct profile *profile, FILE *out);
