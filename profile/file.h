// Loads and saves profiles. docs/format.md describes the format.
#pragma once

#include <stdio.h>

#include "profile/limits.h"
#include "profile/profile.h"

// Reads pprof, folded text or the text of `perf script`, gzipped or not. The path "-" is standard input. On
// failure it returns NULL, with a message that names the file.
struct profile *profile_load(const char *path);

// The same for an open file, which this closes, and for content that is already inflated. Their messages give
// only the cause.
struct profile *profile_read(int fd);
struct profile *profile_parse(const void *bytes, size_t size);

// Writes gzipped pprof. Write errors are left in the stream.
void profile_save(const struct profile *profile, FILE *out);
