// Moves samples from the kernel's rings and tables into snapshots.
#include "loader/collect/intake.h"

#include <poll.h>
#include <sys/param.h>

#include "base/clock.h"
#include "loader/collect/jit_rows.h"
#include "loader/collect/late_queue.h"
#include "loader/collect/open_calls.h"
#include "loader/collect/passes.h"
#include "loader/collect/switches.h"
#include "loader/collect/translate.h"
#include "loader/kernel/bpf_object.h"
#include "loader/kernel/clock.h"
#include "loader/kernel/process.h"
#include "loader/kernel/skeleton.h"
#include "loader/sources/new_maps.h"
#include "loader/triggers/trigger_set.h"
#include "maps/decode.h"
#include "maps/drain.h"

// Drains are frequent enough to name kernel code before it is unloaded, and to notice a CPU that comes
// online.
#define DRAIN_INTERVAL_NS (500 * NS_PER_MS)

struct intake {
    struct plan *plan;
    struct drain drain;
    struct switches switches;
    struct ring_buffer *spill;
    int new_maps_fd;
    struct sidebands *sidebands;
    struct kernel_names *kernel_names;
    struct trigger_set *triggers;
    struct registry *registry;
    struct late_queue *late_queue; // NULL without stacks
    struct passes *passes;         // NULL without waits
    struct open_calls open_calls;

    struct snapshot *snapshot;
    struct snapshot *ending;     // the snapshot that the present drain ends, or NULL
    size_t records_left;         // how many more this turn may read from the spill ring
    uint64_t realtime_offset_ns; // from the monotonic clock to the epoch
    uint64_t started_ns, next_drain_ns, snapshot_began_ns, stopped_ns;
};

// The tables being read belong to the snapshot that is ending, if there is one.
static struct snapshot *drained_snapshot(const struct intake *intake)
{
    return intake->ending ?: intake->snapshot;
}

// A row whose stack is late is added once that is finished. `copy` may be NULL.
static void add_single_row(struct intake *intake, struct snapshot *snapshot,
                           const struct decoded_row *decoded, const struct stack_copy *copy)
{
    struct snapshot_row row;
    translate_row(&(struct translator){snapshot, intake->registry, intake->kernel_names}, decoded, &row);
    if (copy)
        row.jit_stamp = copy->jit_stamp;
    if (copy && row.truncation == TRUNCATED_NOT_READY)
        late_queue_add(intake->late_queue, copy, &row, snapshot);
    else
        snapshot_add_row(snapshot, &row);
}

// A wait that spans several slices of time is a sample in each, though BPF saw it as one.
static void add_row(struct intake *intake, struct snapshot *snapshot, const struct decoded_row *row,
                    const struct stack_copy *copy)
{
    const struct settings *settings = &intake->plan->settings;
    uint64_t slices = row_slice_count(row->words, settings);
    if (slices == 1) {
        add_single_row(intake, snapshot, row, copy);
        return;
    }
    for (uint64_t index = 0; index < slices; index++) {
        struct row slice;
        row_copy_slice(&slice, row->words, settings, index);
        struct decoded_row decoded = row_decode(slice.words, row->layout);
        add_single_row(intake, snapshot, &decoded, copy);
    }
    snapshot->profile->events.items[row->head.event].seen += (slices - 1) * row->values[VALUE_COUNT];
}

static void read_table_row(void *context, const __u64 *words)
{
    struct intake *intake = context;
    struct decoded_row row = row_decode(words, &intake->plan->settings.layout);
    add_row(intake, drained_snapshot(intake), &row, NULL);
}

// A wish is walked like a late stack, for the sake of the pieces that this builds, but is never counted.
static void read_wish(struct intake *intake, const struct stack_copy *copy)
{
    late_queue_add(intake->late_queue, copy, &(struct snapshot_row){0}, NULL);
    if (copy->purpose == COPY_WISH_OF_SWITCH)
        passes_request(intake->passes, 0);
}

// The sample goes to the snapshot in which it was counted as seen, so that each snapshot's accounting adds
// up.
static void read_spilled_sample(struct intake *intake, const __u64 *words, const struct stack_copy *copy)
{
    struct decoded_row row = row_decode(words, &intake->plan->settings.layout);
    bool is_current = row.head.side == drain_side(&intake->drain);
    struct snapshot *snapshot = is_current ? intake->snapshot : drained_snapshot(intake);
    add_row(intake, snapshot, &row, copy);
    snapshot->arrived[row.head.event] += row.values[VALUE_COUNT];
}

// A record is a row or a copy of a stack.
static int read_spilled_record(void *context, void *record, size_t size __attribute__((unused)))
{
    struct intake *intake = context;
    const struct stack_copy *copy = *(const __u64 *)record == 0 ? record : NULL;
    if (copy && copy->purpose != COPY_OF_SAMPLE)
        read_wish(intake, copy);
    else
        read_spilled_sample(intake, copy ? stack_copy_row(copy) : record, copy);
    // libbpf reads until the ring is empty, which under a flood is never. An error makes it stop.
    return --intake->records_left ? 0 : -EAGAIN;
}

static void read_table_counters(void *context, unsigned cpu, unsigned event,
                                const struct event_counters *counters)
{
    struct intake *intake = context;
    snapshot_add_counters(drained_snapshot(intake), event, counters);
    trigger_set_note_seen(intake->triggers, cpu, event, counters->seen, counters->periods);
}

// One turn reads at least everything that was in the ring when it began.
static void read_rings(struct intake *intake)
{
    enum {
        SHORTEST_RECORD = 32
    };
    registry_read_notices(intake->registry);
    intake->records_left = intake->plan->settings.spill_bytes / SHORTEST_RECORD;
    ring_buffer__consume(intake->spill);
    if (intake->late_queue)
        late_queue_start_jobs(intake->late_queue);
}

// Parked frames hold the numbers of sources for as long as their threads wait. So numbers are withdrawn only
// after a pass, which parks all frames afresh.
static bool may_withdraw_sources(struct intake *intake)
{
    const struct settings *settings = &intake->plan->settings;
    if (!settings->waits.ends_in_switch || !settings->collects.stacks ||
        passes_take_completion(intake->passes))
        return true;
    if (registry_is_crowded(intake->registry) && !passes_are_busy(intake->passes))
        intake_request_pass(intake);
    return false;
}

// Starts the next round of a pass once the last one's wishes are met. Returns the subject of the slow call
// that the pass now waits for, or NULL if it waits for none.
static const void *advance_pass(struct intake *intake, bool is_awaited)
{
    const void *job = intake->passes ? passes_running_round(intake->passes) : NULL;
    if (job || !intake->passes || !passes_are_busy(intake->passes))
        return job;
    read_rings(intake);
    if (intake->late_queue && (job = late_queue_awaited_job(intake->late_queue, NULL)))
        return job;
    passes_start_round(intake->passes, is_awaited);
    // The round may be over already. The intake is the subject of no call, so the caller asks again at once.
    return passes_are_busy(intake->passes) ? passes_running_round(intake->passes) ?: intake : NULL;
}

static void drain(struct intake *intake)
{
    registry_begin_drain(intake->registry);
    trigger_set_read(intake->triggers);
    kernel_names_begin_drain(intake->kernel_names);
    struct snapshot *snapshot = drained_snapshot(intake);
    jit_rows_settle(snapshot);
    drain_swap(&intake->drain);
    // The last records of the samples that the old tables saw may be queued in the spill ring behind one that
    // a newer sample is still writing.
    drain_wait_for_lanes(&intake->drain);
    read_rings(intake);
    snapshot_begin_tables(snapshot);
    drain_read(&intake->drain, &(struct drain_reader){intake, read_table_row, read_table_counters});
    snapshot_end_tables(snapshot);
    trigger_set_report(intake->triggers, snapshot->totals);
    registry_end_drain(intake->registry, may_withdraw_sources(intake));
    if (intake->late_queue)
        late_queue_prune_tables(intake->late_queue);
}

static uint64_t drain_due_ns(const struct intake *intake)
{
    uint64_t early_ns = registry_next_drain_ns(intake->registry);
    return MIN(early_ns, intake->next_drain_ns);
}

static int milliseconds_until_drain(const struct intake *intake)
{
    uint64_t now_ns = kernel_clock_ns(), due_ns = drain_due_ns(intake);
    if (now_ns >= due_ns)
        return 0;
    // The end of a round wakes nobody.
    if (intake->passes && passes_are_busy(intake->passes))
        return 1;
    return (int)((due_ns - now_ns) / NS_PER_MS) + 1;
}

void intake_take_turn(struct intake *intake, int wake_fd)
{
    enum {
        WAKE,
        NOTICES,
        SPILL,
        SIDEBAND,
        NEW_MAPS
    };
    struct pollfd waits[] = {[WAKE] = {.fd = wake_fd, .events = POLLIN},
                             [NOTICES] = {.fd = registry_notices_fd(intake->registry), .events = POLLIN},
                             [SPILL] = {.fd = ring_buffer__epoll_fd(intake->spill), .events = POLLIN},
                             [SIDEBAND] = {.fd = sidebands_fd(intake->sidebands), .events = POLLIN},
                             [NEW_MAPS] = {.fd = intake->new_maps_fd, .events = POLLIN}};
    poll(waits, COUNT_OF(waits), milliseconds_until_drain(intake));
    read_rings(intake);
    advance_pass(intake, false);
    if (waits[SIDEBAND].revents)
        sidebands_read(intake->sidebands);
    if (waits[NEW_MAPS].revents && new_maps_read(intake->new_maps_fd))
        registry_expect_jit_map(intake->registry);
    uint64_t now_ns = kernel_clock_ns();
    if (now_ns >= drain_due_ns(intake))
        drain(intake);
    if (now_ns >= intake->next_drain_ns) {
        trigger_set_follow_hotplug(intake->triggers);
        if (open_calls_are_many(&intake->open_calls))
            open_calls_sweep(&intake->open_calls, intake->snapshot);
        intake->next_drain_ns = now_ns + DRAIN_INTERVAL_NS;
    }
}

static bool open_parts(struct intake *intake, const struct intake_parts *parts)
{
    struct sampler_bpf *bpf = parts->bpf;
    const struct sampler_options *options = parts->plan->options;
    if (!shared_array_map(&intake->drain.lanes, bpf->maps.lanes) ||
        !shared_array_map(&intake->drain.tables, bpf->maps.tables))
        return false;
    // The agent, which measures its cost to stay within a budget, cannot afford to read a large JIT's code
    // twice a second.
    struct source_options source_options = {
        .keeps_files = options->with_stacks || options->with_lines,
        .seeks_runtimes = parts->plan->settings.collects.scripts,
        .is_verbose = options->verbose,
        .jit = {intake->new_maps_fd, .rereads_code = !options->measures_cost}};
    intake->registry =
        registry_new(&(struct registry_parts){bpf, &intake->drain, parts->mailbox, source_options});
    if (!intake->registry)
        return false;
    intake->spill = ring_buffer__new(bpf_map__fd(bpf->maps.spill), read_spilled_record, intake, NULL);
    if (!intake->spill)
        return fail_system_call("open the ring buffers");
    if (options->with_stacks)
        intake->late_queue = late_queue_new(&(struct late_queue_parts){
            parts->mailbox, intake->registry, &intake->drain, bpf->maps.unwind_tables});
    if (parts->plan->settings.waits.are_measured && !(intake->passes = passes_new(bpf)))
        return false;
    intake->sidebands = sidebands_new(parts->plan->cpu_limit, parts->plan->settings.collects.code);
    if (!intake->sidebands)
        return false;
    intake->kernel_names = kernel_names_new(bpf, intake->sidebands);
    return true;
}

struct intake *intake_new(const struct intake_parts *parts, const number_list *threads)
{
    struct intake *intake = allocate(1, sizeof *intake);
    *intake = (struct intake){.plan = parts->plan,
                              .new_maps_fd = new_maps_open(),
                              .drain.settings = &parts->plan->settings,
                              .switches = {parts->plan, parts->bpf, &intake->drain},
                              .open_calls = {.bpf = parts->bpf, .drain = &intake->drain}};
    if (open_parts(intake, parts) &&
        (intake->triggers = trigger_set_open(parts->plan, parts->bpf->obj, intake->sidebands, threads)))
        return intake;
    intake_free(intake);
    return NULL;
}

void intake_close(struct intake *intake)
{
    registry_close(intake->registry);
    if (intake->late_queue)
        late_queue_close(intake->late_queue);
}

void intake_free(struct intake *intake)
{
    if (!intake)
        return;
    passes_free(intake->passes);
    late_queue_free(intake->late_queue);
    snapshot_free(intake->snapshot);
    trigger_set_free(intake->triggers);
    registry_free(intake->registry);
    kernel_names_free(intake->kernel_names);
    sidebands_free(intake->sidebands);
    ring_buffer__free(intake->spill);
    shared_array_unmap(&intake->drain.lanes);
    shared_array_unmap(&intake->drain.tables);
    cleanup_fd(&intake->new_maps_fd);
    free(intake);
}

static void expect_program_of(struct intake *intake, uint32_t pid)
{
    SCOPED_FD int folder = process_open_folder(pid);
    char path[PATH_MAX] = {0};
    if (readlinkat(folder, "exe", path, sizeof path - 1) > 0)
        registry_expect(intake->registry, path);
}

void intake_prepare(struct intake *intake)
{
    const struct target_options *targets = &intake->plan->options->targets;
    if (command_is_target(targets))
        registry_expect(intake->registry, targets->command[0]);
    if (intake->plan->settings.collects.scripts)
        array_each (pid, &targets->pids)
            expect_program_of(intake, *pid);
    if (!intake->passes)
        return;
    switches_follow_threads(&intake->switches);
    passes_request(intake->passes, 0);
}

static void begin_snapshot(struct intake *intake, uint64_t now_ns)
{
    // The offset to the epoch changes only if the clock has been set. Two clocks cannot be read at the same
    // instant, and following that small error would give one slice different times in different snapshots.
    uint64_t offset_ns = clock_ns(CLOCK_REALTIME) - kernel_clock_ns();
    if (llabs((long long)(offset_ns - intake->realtime_offset_ns)) > (long long)(100 * NS_PER_MS))
        intake->realtime_offset_ns = offset_ns;
    intake->snapshot_began_ns = now_ns;
    intake->snapshot = snapshot_new(intake->plan, intake->started_ns + intake->realtime_offset_ns);
    intake->snapshot->profile->start_ns = now_ns + intake->realtime_offset_ns;
}

bool intake_start(struct intake *intake)
{
    uint64_t now_ns = intake->started_ns = kernel_clock_ns();
    intake->next_drain_ns = now_ns + DRAIN_INTERVAL_NS;
    begin_snapshot(intake, now_ns);
    switches_start(&intake->switches, now_ns);
    return trigger_set_enable(intake->triggers);
}

void intake_stop(struct intake *intake)
{
    trigger_set_disable(intake->triggers);
    intake->stopped_ns = switches_stop(&intake->switches);
}

void intake_request_pass(struct intake *intake)
{
    if (intake->passes)
        passes_request(intake->passes, intake->stopped_ns ?: kernel_clock_ns());
}

struct snapshot *intake_cut_snapshot(struct intake *intake)
{
    uint64_t now_ns = intake->stopped_ns ?: kernel_clock_ns();
    intake->ending = intake->snapshot;
    intake->ending->profile->duration_ns = now_ns - intake->snapshot_began_ns;
    begin_snapshot(intake, now_ns);
    drain(intake);
    open_calls_sweep(&intake->open_calls, intake->ending);
    if (intake->stopped_ns)
        open_calls_give_up(&intake->open_calls, intake->ending);
    return TAKE(intake->ending);
}

const void *intake_awaited_job(struct intake *intake, const struct snapshot *snapshot)
{
    if (!snapshot)
        return advance_pass(intake, true);
    return intake->late_queue ? late_queue_awaited_job(intake->late_queue, snapshot) : NULL;
}

void intake_give_up_job(struct intake *intake, const void *job)
{
    if (intake->late_queue)
        late_queue_give_up_job(intake->late_queue, job);
    if (intake->passes)
        passes_give_up_round(intake->passes, job);
}

struct sample_totals intake_totals(const struct intake *intake)
{
    struct sample_totals totals = {0};
    const struct snapshot *snapshot = intake->snapshot;
    array_each (event, &snapshot->profile->events) {
        // A spilled row is counted as it arrives, but `seen` and `sent` include it only from the next drain
        // on.
        size_t index = (size_t)(event - snapshot->profile->events.items);
        totals.seen += event->seen + snapshot->arrived[index] - snapshot->sent[index];
        totals.counted += event->counted;
        totals.lost += profile_tally_total(event, TALLY_LOST);
    }
    return totals;
}

uint64_t intake_kernel_ns(const struct intake *intake)
{
    return drain_spent_ns(&intake->drain);
}

void intake_scale_frequency(struct intake *intake, double factor)
{
    drain(intake);
    for (unsigned index = 0; index < intake->plan->event_count; index++) {
        if (!trigger_set_scale_frequency(intake->triggers, index, factor))
            continue;
        intake->snapshot->profile->events.items[index].frequency =
            intake->plan->events[index].asked_frequency;
        intake->snapshot->profile->events.items[index].period = 0;
    }
    if (intake->passes)
        switches_set_wait_period(&intake->switches);
}
