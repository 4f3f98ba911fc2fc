// User space's side of the lanes: starts and stops them, swaps each one's two tables, and reads the rows and
// counters of the table that BPF is no longer filling.
#include "maps/drain.h"

#include <sched.h>
#include <string.h>

#include "maps/lane.h"
#include "maps/sizing.h"

static struct lane *lane_at(const struct drain *drain, unsigned index)
{
    return (struct lane *)drain->lanes.memory + index;
}

void drain_set_running(struct drain *drain, unsigned cpu, bool running)
{
    for (unsigned i = 0; i < drain->settings->lanes_per_cpu; i++) {
        struct lane *lane = lane_at(drain, cpu + i * drain->settings->cpu_limit);
        __u32 mode = (lane->mode & ~(__u32)MODE_RUNNING) | (running ? MODE_RUNNING : 0);
        __atomic_store_n(&lane->mode, mode, __ATOMIC_SEQ_CST);
    }
}

void drain_empty_caches(struct drain *drain)
{
    for (unsigned i = 0; i < drain->settings->lane_count; i++)
        __atomic_fetch_add(&lane_at(drain, i)->mode, MODE_EPOCH, __ATOMIC_SEQ_CST);
}

void drain_wait_for_lanes(const struct drain *drain)
{
    // A uprobe's program can be preempted, perhaps by this very thread, so the wait yields the CPU.
    for (unsigned i = 0; i < drain->settings->lane_count; i++)
        while (__atomic_load_n(&lane_at(drain, i)->busy, __ATOMIC_SEQ_CST))
            sched_yield();
}

unsigned drain_side(const struct drain *drain)
{
    return lane_at(drain, 0)->mode & MODE_TABLE;
}

void drain_swap(struct drain *drain)
{
    for (unsigned i = 0; i < drain->settings->lane_count; i++)
        __atomic_fetch_xor(&lane_at(drain, i)->mode, MODE_TABLE, __ATOMIC_SEQ_CST);
    drain_wait_for_lanes(drain);
}

void drain_leave_out(struct drain *drain, unsigned cpu)
{
    lane_at(drain, cpu)->is_left_out = true;
}

static void add_wait_drops(struct lane *lane, struct event_counters *counters)
{
    for (unsigned reason = 0; reason < DROP_REASON_COUNT; reason++) {
        __u64 added =
            __atomic_load_n(&lane->wait_drops[reason], __ATOMIC_RELAXED) - lane->wait_drops_read[reason];
        lane->wait_drops_read[reason] += added;
        counters->dropped[reason] += added;
        counters->seen += added;
    }
}

static void read_counters(struct lane *lane, unsigned side, unsigned cpu, const struct drain_reader *reader)
{
    for (unsigned event = 0; event < MAX_EVENTS; event++) {
        struct event_counters *counters = lane_counters(lane, side, event);
        if (lane->turned_away[event]) {
            counters->dropped[DROP_BUSY] =
                __atomic_exchange_n(&lane->turned_away[event], 0, __ATOMIC_SEQ_CST);
            counters->seen += counters->dropped[DROP_BUSY];
        }
        if (counters->seen)
            reader->read_counters(reader->context, cpu, event, counters);
        *counters = (struct event_counters){0};
    }
}

static void read_rows(const struct settings *settings, const char *table, const struct table_header *header,
                      const struct drain_reader *reader)
{
    for (size_t i = 0; i < header->batched_rows; i++)
        reader->read_row(reader->context, header->batch + i * settings->longest_row);
    const __u64 *log = (const void *)(table + table_log_offset(settings->index_slots));
    for (const __u64 *row = log; row < log + header->used_words;) {
        reader->read_row(reader->context, row);
        row += (union row_head){.word = row[settings->layout.head_index]}.words;
    }
}

void drain_read(struct drain *drain, const struct drain_reader *reader)
{
    const struct settings *settings = drain->settings;
    for (unsigned i = 0; i < drain->settings->lane_count; i++) {
        struct lane *lane = lane_at(drain, i);
        unsigned side = !(lane->mode & MODE_TABLE);
        struct table_header *header = &lane->headers[side];
        char *table = (char *)drain->tables.memory + ((size_t)i * 2 + side) * settings_table_bytes(settings);
        if (settings->waits.are_measured)
            add_wait_drops(lane, lane_counters(lane, side, settings->waits.event));
        read_counters(lane, side, i % settings->cpu_limit, reader);
        read_rows(settings, table, header, reader);
        if (header->used_words)
            memset(table, 0, table_log_offset(settings->index_slots));
        header->used_words = header->asked_for_drain = header->batched_rows = 0;
    }
}

__s64 drain_open_calls(const struct drain *drain, unsigned event)
{
    __s64 count = 0;
    for (unsigned i = 0; i < drain->settings->lane_count; i++)
        count += __atomic_load_n(&lane_at(drain, i)->open_calls[event], __ATOMIC_RELAXED);
    return count;
}

__u64 drain_spent_ns(const struct drain *drain)
{
    __u64 spent_ns = 0;
    for (unsigned i = 0; i < drain->settings->lane_count; i++)
        spent_ns += __atomic_load_n(&lane_at(drain, i)->spent_ns, __ATOMIC_RELAXED);
    return spent_ns;
}
