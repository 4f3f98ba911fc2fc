// Ranks a profile's functions, and finds the one that the user names. Functions are as the binary has them,
// so inlined code counts for the function that holds it.
#pragma once

#include "report/short_names.h"

struct hot_function {
    uint32_t function;
    struct value self; // of the first event
};

typedef ARRAY(struct hot_function) hot_function_list;

// Returns the function that holds the location, or NO_FUNCTION.
uint32_t holding_function(const struct profile *profile, const struct location *location);

// Returns a name such as "hash_key<server>", for the caller to free.
char *function_symbol(const struct profile *profile, uint32_t function);
char *short_function_symbol(const struct profile *profile, uint32_t function,
                            const struct short_names *names);

// `wanted` is a name, a symbol as tables print it, or a sampled address. "#2" after it picks the second
// hottest of several matches. NULL means the hottest function. Fails unless `wanted` means exactly one.
bool hot_function_find(const struct profile *profile, const char *wanted, uint32_t *function);
