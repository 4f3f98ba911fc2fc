// Computes the sizes of the tables and the spill ring from the number of CPUs and the rate of samples.
#include "maps/sizing.h"

#include <stdbool.h>

#include "maps/table.h"

// A table asks to be drained when it is a quarter full, so its size decides how long user space may take to
// wake up. On a machine with many CPUs the logs shrink to fit ALL_LOGS, but never below SMALLEST_LOG.
enum {
    LARGEST_LOG = 1 << 20,
    SMALLEST_LOG = 32 << 10,
    ALL_LOGS = 16 << 20,
    SPILL_RING = 4 << 20,
    STACKS_FACTOR = 2,
    FLAT_BYTES_PER_SLOT = 32,
    STACK_BYTES_PER_SLOT = 128,
    FEWEST_SLOTS = 512,
    FASTEST_BATCHED_RATE = 20000, // Above it the table stays in the TLB, and a batch only adds work.
    CACHE_LINE = 64,
};

_Static_assert(LARGEST_LOG *STACKS_FACTOR / sizeof(__u64) < 1 << SLOT_PLACE_BITS,
               "a slot must reach every row");

void settings_choose_sizes(struct settings *settings, unsigned possible_cpus, __u64 samples_per_second)
{
    bool has_stacks = settings->collects.stacks;
    unsigned factor = has_stacks ? STACKS_FACTOR : 1;
    settings->cpu_limit = possible_cpus;
    settings->waits.pass_lane = possible_cpus * settings->lanes_per_cpu;
    settings->lane_count = settings->waits.pass_lane + settings->waits.are_measured;
    size_t log_bytes = settings->streams ? SMALLEST_LOG : LARGEST_LOG;
    while (log_bytes > SMALLEST_LOG && log_bytes * 2 * settings->lane_count > ALL_LOGS)
        log_bytes /= 2;
    log_bytes *= factor;
    settings->log_words = log_bytes / sizeof(__u64);
    settings->index_slots = log_bytes / (has_stacks ? STACK_BYTES_PER_SLOT : FLAT_BYTES_PER_SLOT);
    // A table is emptied within a second, so it needs no more slots than a second has samples. A smaller
    // index is likelier to stay in the CPU's cache.
    while (settings->index_slots > FEWEST_SLOTS && settings->index_slots / 2 >= samples_per_second)
        settings->index_slots /= 2;
    bool rows_are_long = makes_long_rows(&settings->collects);
    settings->longest_row =
        rows_are_long ? MAX_ROW_WORDS : settings->layout.first_frame_index + frame_width(FRAME_STAMPED);
    bool is_batched = !rows_are_long && !settings->streams && samples_per_second <= FASTEST_BATCHED_RATE;
    settings->batch_rows = is_batched ? BATCH_WORDS / settings->longest_row : 0;
    settings->spill_bytes = SPILL_RING * (settings->streams ? 2 : 1);
}

size_t settings_table_bytes(const struct settings *settings)
{
    size_t bytes =
        table_log_offset(settings->index_slots) + settings->log_words * sizeof(__u64) + sizeof(struct row);
    // No two tables share a cache line.
    return (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}
