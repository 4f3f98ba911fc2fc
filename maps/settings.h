// The settings that tell the sampler's BPF programs what a run collects, and how large its maps are. They are
// constants to the verifier, which removes the code that they leave unused.
#pragma once

#include "maps/row.h"
#include "maps/waits.h"

// What a run collects about the code that was running. Each flag is tested by itself.
struct code_flags {
    __u8 code;      // rows have at least one frame
    __u8 addresses; // a frame keeps its position, and so names more than its module
    __u8 stacks;    // the callers follow the first frame
    __u8 scripts;   // an interpreter's own frames follow those
    __u8 branches;  // the PMU's branch records follow the first frame
};

static inline __attribute__((always_inline)) int makes_long_rows(const volatile struct code_flags *collects)
{
    return collects->stacks || collects->branches;
}

struct event_settings {
    __u32 probe_period; // tracepoints and uprobes run on every hit, so BPF takes every Nth
    __u8 takes_user, takes_kernel;
    __u8 is_system_call, is_in_user_code, is_precise;
    __u8 shares_exits;   // Some of its probes have PROBE_IS_SHARED.
    __u8 is_paired;      // see maps/fields.h
    __u16 near_words;    // the same
    __u8 cookies_differ; // Otherwise its only probe has `first_cookie`.
    __u32 first_cookie;
};

struct settings {
    struct row_layout layout;
    struct code_flags collects;
    struct field_settings fields;
    __u8 pairs_functions;    // Some event is a function whose sample is taken at its return.
    __u8 keeps_system_call;  // A key or a test needs it.
    __u8 reads_need_buffer;  // see bpf/kernel/user_memory.h
    __u32 reads_sample_data; // a data address, latency or data source is wanted
    __u32 streams;           // rows go straight to the spill ring
    __u32 measures_cost;

    __u32 lanes_per_cpu;
    __u32 cpu_limit;   // a CPU's lanes are this far apart, and its first has its own number
    __u32 lane_count;  // of the CPUs and of passes; one more after them is working memory for maps/query.h
    __u32 index_slots; // a power of two
    __u32 log_words;
    __u32 longest_row; // in words
    __u32 batch_rows;  // 0 if each row is committed at once
    __u32 spill_bytes;
    __u32 page_shift;
    __u32 kernel_frames; // the most that the kernel will give
    __u64 slice_ns;
    __u64 script_seed; // random
    struct wait_settings waits;
    struct event_settings events[MAX_EVENTS];
};
