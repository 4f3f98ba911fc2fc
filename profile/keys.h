// What samples can be grouped by: the names that --by takes.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The first four come from a sample's stack. Each of the others is a label of the same name.
#define KEYS(X)                                                                                              \
    X(IP, "ip")                                                                                              \
    X(FUNC, "func")                                                                                          \
    X(MODULE, "module")                                                                                      \
    X(LINE, "line")                                                                                          \
    X(PID, "pid")       /* number */                                                                         \
    X(TID, "tid")       /* number */                                                                         \
    X(COMM, "comm")     /* text */                                                                           \
    X(UID, "uid")       /* number */                                                                         \
    X(CPU, "cpu")       /* number */                                                                         \
    X(CGROUP, "cgroup") /* text: the path */                                                                 \
    X(LEVEL, "level")   /* text: "user" or "kernel" */                                                       \
    X(TIME, "time")     /* number: the slice's start, in ns since the epoch */                               \
    X(ADDR, "addr")     /* number: a data address */                                                         \
    X(PAGE, "page")     /* number: a data address rounded down to its page */                                \
    X(MEM, "mem")       /* number: a perf_mem_data_src word */

enum key {
#define X(id, name) KEY_##id,
    KEYS(X)
#undef X
    KEY_COUNT
};

typedef uint32_t key_set;

#define KEY_BIT(key) ((key_set)1 << (key))
#define CODE_KEYS (KEY_BIT(KEY_IP) | KEY_BIT(KEY_FUNC) | KEY_BIT(KEY_MODULE) | KEY_BIT(KEY_LINE))

const char *key_name(enum key key);

// Letter case does not matter.
bool key_find(const char *name, enum key *key);

// Adds the keys that come with others: ip brings func, and func brings module.
key_set keys_implied(key_set keys);
