#pragma once

// The C++ or Rust name, with enough of its signature to keep overloads apart, or a copy of `name`.
// The caller frees it.
char *demangle(const char *name);
