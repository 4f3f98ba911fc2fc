// Defines the sampler's maps, for its BPF programs. The loader sets the sizes that are left out here; see
// maps/sizing.c.
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "maps/lane.h"
#include "maps/settings.h"
#include "maps/table.h"

// It has a section of its own, and so a map that the walkers can share.
const volatile struct settings settings SEC(".rodata.settings");

// User space reads and writes these through mmap: while a map system call runs on a CPU, the kernel
// skips that CPU's samples.
#define SHARED_ARRAY(name, value_bytes)                                                                      \
    struct {                                                                                                 \
        __uint(type, BPF_MAP_TYPE_ARRAY);                                                                    \
        __uint(map_flags, BPF_F_MMAPABLE);                                                                   \
        __uint(max_entries, 1);                                                                              \
        __uint(key_size, sizeof(__u32));                                                                     \
        __uint(value_size, value_bytes);                                                                     \
    } name SEC(".maps")

SHARED_ARRAY(lanes, sizeof(struct lane));
SHARED_ARRAY(tables, sizeof(__u64));
SHARED_ARRAY(sources, sizeof(struct source_table));
SHARED_ARRAY(unwind_tables, sizeof(__u64)); // the words of maps/unwind.h, two to an item

// Holds the messages of enum notice_kind.
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} notices SEC(".maps");

// Holds rows that found no room in their table, those of `trace`, and copies of stacks.
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} spill SEC(".maps");

static __always_inline void *array_item(void *map, __u32 index)
{
    return bpf_map_lookup_elem(map, &index);
}
