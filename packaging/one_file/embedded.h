// The data files that the one file carries. The script `embed` writes this function.
#pragma once

#include <stddef.h>

struct embedded_file {
    const char *bytes; // NULL if there is no such file
    size_t size;
};

// The name has no folder.
struct embedded_file embedded_file(const char *name);
