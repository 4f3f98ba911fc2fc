// Defines a lane, which is the memory that BPF needs in order to take one sample at a time. A CPU has one
// lane, or several if one sample can interrupt another. Only that CPU writes to it, except that user space
// sets `mode` and collects the counters.
#pragma once

#include "maps/copied_code.h"
#include "maps/row.h"
#include "maps/source.h"
#include "maps/table.h"

// These are the bits of a lane's mode. Those from MODE_EPOCH up are a counter, which user space raises to
// make the lane empty its caches.
enum {
    MODE_TABLE = 1,
    MODE_RUNNING = 2,
    MODE_EPOCH = 4
};

struct mapping {
    __u64 space; // the state of the address space in which this was true
    __u64 start, end;
    __u64 first_frame; // the frame of `start`; 0 if the mapping is not executable
};

static inline __attribute__((always_inline)) __u64 frame_in_mapping(const struct mapping *mapping,
                                                                    __u64 address)
{
    return mapping->first_frame + (address - mapping->start);
}

static inline __attribute__((always_inline)) int mapping_spans(const struct mapping *mapping, __u64 address)
{
    return address >= mapping->start && address < mapping->end;
}

struct cached_mapping {
    struct mapping mapping;
    __u64 owner;
    // For bpf/code/still_mapped.h. The first word is 0 if it cannot tell.
    union {
        struct {
            __u64 vma;
            __u32 last_locked;
        };
        struct {
            __u64 fingerprint, route;
        };
    };
    __u16 is_copy;
    __u16 is_tentative; // It has been taken for a JIT's only once.
    __u32 vma_seen;     // the low bits of `vma`, on every kernel
} __attribute__((aligned(64)));

// What bpf/code/neighbours.h needs to know of a mapping.
struct neighbour {
    __u64 vma, start, end, flags;
    __u64 inode, page; // `inode` is 0 unless a loader could have mapped it
};

enum {
    RECENT_MAPPINGS = 8,
    MAPPING_CACHE_SLOTS = 512,
    MAPLE_NODE_WORDS = 32,
    MAPLE_MAX_HEIGHT = 8,
    VMA_BYTES = 512
};

// Whose user memory a lane reads.
enum task_memory {
    MEMORY_OF_CURRENT,
    MEMORY_OF_NONE, // The task is another, so every read fails.
    MEMORY_FETCHED  // see bpf/kernel/fetched_pages.h
};

// One sample's worth of a wait: a part of it (see maps/waits.h), or that part's share of some slices of time.
struct wait_share {
    __u64 state, slices, weight;
};

enum {
    MOST_WAIT_SHARES = 6
};

// The last task that was found to be a target. A thread that execs takes over its leader's start time, and
// may come to have its address, so it takes all three to tell one task from every other.
struct known_target {
    __u64 task, started_ns, exec_count;
};

// At the default rate, every page that a sample touches has left the TLB since the last sample. The members
// that are used most therefore share the first page.
struct lane {
    __u32 busy;
    __u32 mode;
    __u64 space; // of the sample being taken
    __u64 mm;
    __u32 epoch;
    __u32 cgroup_source;
    struct mapping last_mapping;
    __u64 owner; // the address space, whatever its state
    __u32 changes;
    __u32 is_left_out;          // Its CPU is not among those that were asked for.
    __u64 tree_root, main_file; // of the address space, on kernels that do not count its changes
    struct known_target known_target;
    __u32 recent_index, next_recent; // the entry for the address being looked up, and the next to replace
    struct probe_hit hit;
    struct cached_mapping recent_mappings[RECENT_MAPPINGS];
    struct table_header headers[2];
    struct row row;

    struct event_counters later_counters[2][MAX_EVENTS]; // see lane_counters
    __u64 cgroup_id;
    __u64 no_source_reason;                               // why the last source got no number
    __u64 samples_taken, began_ns, spent_ns;              // with settings.measures_cost
    __u64 probe_hits[MAX_EVENTS], lost_calls[MAX_EVENTS]; // to take one in each period
    __u64 turned_away[MAX_EVENTS];                        // samples that found every lane busy
    // The waits that were dropped without claiming a lane. These only grow, and user space keeps the second.
    __u64 wait_drops[DROP_REASON_COUNT], wait_drops_read[DROP_REASON_COUNT];
    __s64 open_calls[MAX_EVENTS]; // those opened here, less those closed here
    struct near_words near;
    struct field_values fields;
    __u64 other_task; // the address of the sampled task, or 0 if that is the current one
    __u64 memory;     // an enum task_memory
    __u64 share_count;
    struct wait_share shares[MOST_WAIT_SHARES];

    // Working memory is here, where the verifier does not track it and the stack limit does not apply.
    __u64 maple_node[MAPLE_NODE_WORDS];
    union {
        __u8 children[MAPLE_MAX_HEIGHT]; // the one that find_vma took at each height of the tree
        __u64 word;
    } route;
    __u64 vma[VMA_BYTES / sizeof(__u64)];
    __u64 path_mount, path_node;
    union source_identity identity;
    __u32 identity_tag;
    struct neighbour neighbour;
    __u64 origin_address, original_vma; // of a copy; the second is a mapping of its file, or 0
    __u64 witnessed[WITNESSED_BYTES / sizeof(__u64)];
    struct notice notice;

    struct cached_mapping mappings[MAPPING_CACHE_SLOTS];
} __attribute__((aligned(4096)));

_Static_assert(__builtin_offsetof(struct lane, row.words[64]) <= 4096,
               "most rows must end in the first page");

static inline __attribute__((always_inline)) struct event_counters *lane_counters(struct lane *lane,
                                                                                  __u64 side, __u64 event)
{
    return event ? &lane->later_counters[side][event % MAX_EVENTS] : &lane->headers[side].first_counters;
}
