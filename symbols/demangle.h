#pragma once

#include <stdbool.h>

bool is_mangled(const char *name);

// The C++ or Rust name, with enough of its signature to keep overloads apart, or a copy of `name`.
// The caller frees it.
char *demangle(const char *name);
