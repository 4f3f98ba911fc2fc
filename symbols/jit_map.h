// The names that a JIT compiler writes to /tmp/perf-PID.map.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "symbols/symbol.h"

struct jit_map;

// `pid` is the one the process knows itself by. A map is read only if it is a regular file that
// belongs to `owner` or root, written after `started_ns` (since the epoch): an older one was left
// by another process.
struct jit_map *jit_map_new(pid_t pid, uid_t owner, uint64_t started_ns);
void jit_map_free(struct jit_map *map);

// Reads the lines added since the last call. The file is tmp/perf-PID.map under the folder
// `root_fd`, and need not exist yet.
void jit_map_refresh(struct jit_map *map, int root_fd);

// The same, once the process has exited. A file that was written anew is left unread, as another process
// may have that id by now.
void jit_map_finish(struct jit_map *map, int root_fd);

// Later entries win. The name is valid until the next refresh.
bool jit_map_find(struct jit_map *map, uint64_t address, struct symbol *symbol);
