// Opens the counters of `ktally stat` on each CPU, and sums the rows that its BPF programs write.
#include "loader/stat/stat.h"

#include "base/error.h"
#include "loader/events/open.h"
#include "loader/kernel/cpus.h"
#include "loader/stat/calls.h"
#include "loader/stat/events.h"
#include "loader/stat/programs.h"
#include "profile/profile.h"

struct open_counter {
    int fd;
    unsigned event;
    struct stat_reading last;
};

typedef ARRAY(struct open_counter) open_counter_list;

struct stat_run {
    const struct sampler_options *options;
    struct sampler *sampler; // If it is there, it counts instead of the object and the counters.
    struct stat_object object;
    unsigned cpu_limit;
    open_counter_list *cpus; // empty where nothing is counted
    struct stat_counts *counts;
    uint64_t began_ns, taken_ns;
};

static void close_cpu(open_counter_list *counters)
{
    array_each (counter, counters)
        close(counter->fd);
    array_free(counters);
}

static bool open_cpu(struct stat_run *run, unsigned cpu)
{
    const struct sampler_options *options = run->options;
    if (!targets_include_cpu(&options->targets, cpu))
        return true;
    for (unsigned index = 0; index < options->events.count; index++) {
        const struct event *event = &options->events.items[index];
        const struct event_encoding *encoding = event_encoding_on(event, cpu);
        if (!encoding)
            continue;
        int fd = stat_event_open(event, encoding, stat_event_levels(event, options), cpu);
        if (fd < 0)
            return false;
        array_push(&run->cpus[cpu], (struct open_counter){.fd = fd, .event = index});
        if (!stat_object_set_counter(&run->object, cpu, index, fd))
            return false;
    }
    return true;
}

// How long the CPU's events were enabled and running since the last call. False if they have died,
// as they do for good when their CPU goes offline.
static bool read_times(open_counter_list *counters, struct stat_value *times)
{
    bool are_alive = true;
    array_each (counter, counters) {
        struct stat_reading now;
        if (read(counter->fd, &now, sizeof now) != sizeof now)
            now = counter->last;
        are_alive &= now.enabled_ns > counter->last.enabled_ns;
        times[counter->event] = (struct stat_value){.enabled_ns = now.enabled_ns - counter->last.enabled_ns,
                                                    .running_ns = now.running_ns - counter->last.running_ns};
        counter->last = now;
    }
    return are_alive;
}

static bool start_cpu(struct stat_run *run, unsigned cpu)
{
    struct stat_value times[MAX_STAT_EVENTS];
    read_times(&run->cpus[cpu], times);
    return !run->cpus[cpu].count || stat_object_flush(&run->object, cpu, true) ||
           fail_system_call("start counting");
}

static struct stat_value *group_of(struct stat_run *run, unsigned cpu, const struct stat_key *key)
{
    const struct stat_settings *settings = &run->object.settings;
    char comm[sizeof key->comm + 1] = STAT_OTHER;
    if (key)
        memcpy(comm, key->comm, sizeof key->comm);
    SCOPED_MEMORY char *cgroup =
        key && settings->by_cgroup ? stat_object_cgroup_path(&run->object, key->cgroup_id) : NULL;
    return stat_counts_add(run->counts, run->options->keys & KEY_BIT(KEY_CPU) ? cpu : 0, "",
                           settings->by_comm ? comm : "", settings->by_cgroup ? cgroup ?: STAT_OTHER : "");
}

// Where BPF cannot read a hardware event's times, those of its whole CPU stand in for the row's.
static void read_table(struct stat_run *run, unsigned cpu, unsigned table, const struct stat_value *cpu_times)
{
    const struct stat_settings *settings = &run->object.settings;
    for (unsigned slot = 0; slot < settings->slots; slot++) {
        struct stat_row *row = stat_object_row(&run->object, cpu, table, slot);
        if (!row->is_used)
            continue;
        struct stat_value *values = group_of(run, cpu, slot ? &row->key : NULL);
        for (unsigned event = 0; event < settings->event_count; event++) {
            const struct stat_reading *sum = &row->sums[event];
            stat_value_add(&values[event], (struct stat_value){sum->count, sum->enabled_ns, sum->running_ns});
            if (!settings->timed_events && run->options->events.items[event].kind == EVENT_HARDWARE)
                stat_value_add(&values[event], cpu_times[event]);
        }
        stat_object_clear_row(&run->object, row);
    }
}

static void collect_cpu(struct stat_run *run, unsigned cpu)
{
    struct stat_value times[MAX_STAT_EVENTS] = {0};
    bool are_alive = read_times(&run->cpus[cpu], times);
    unsigned table = stat_object_table(&run->object, cpu);
    if (!stat_object_flush(&run->object, cpu, are_alive) || !are_alive)
        close_cpu(&run->cpus[cpu]);
    read_table(run, cpu, table, times);
    // An idle CPU gets a row of zeros.
    if (run->options->keys == KEY_BIT(KEY_CPU))
        group_of(run, cpu, NULL);
}

void stat_run_collect(struct stat_run *run)
{
    if (run->sampler)
        return;
    for (unsigned cpu = 0; cpu < run->cpu_limit; cpu++)
        if (run->cpus[cpu].count)
            collect_cpu(run, cpu);
    SCOPED_ARRAY number_list online = {0};
    cpus_online(&online);
    array_each (cpu, &online)
        if (!run->cpus[*cpu].count && !(open_cpu(run, *cpu) && start_cpu(run, *cpu)))
            close_cpu(&run->cpus[*cpu]);
}

static struct stat_counts *new_counts(const struct sampler_options *options)
{
    struct stat_counts *counts = allocate(1, sizeof *counts);
    counts->keys = options->keys;
    array_each (event, &options->events) {
        uint32_t levels = stat_event_levels(event, options);
        array_push(&counts->events,
                   (struct stat_event){event->name, event->kind == EVENT_CLOCK, levels == LEVEL_USER,
                                       levels == LEVEL_KERNEL, event->alias});
    }
    return counts;
}

struct stat_counts *stat_run_take(struct stat_run *run)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (run->sampler)
        stat_add_calls(run->counts, run->sampler);
    else
        stat_run_collect(run);
    struct stat_counts *counts = run->counts;
    counts->duration_ns = now_ns - run->taken_ns;
    counts->elapsed_ns = now_ns - run->began_ns;
    run->taken_ns = now_ns;
    run->counts = new_counts(run->options);
    return counts;
}

// Counters are opened before the programs are attached. Tracepoints call their users in that order,
// so a count of sched:sched_switch goes to the task that leaves.
static bool start_counting(struct stat_run *run)
{
    SCOPED_ARRAY number_list online = {0};
    if (!cpus_online(&online))
        return false;
    array_each (cpu, &online)
        if (!open_cpu(run, *cpu))
            return false;
    if (!stat_object_attach(&run->object, &run->options->targets))
        return false;
    run->began_ns = run->taken_ns = clock_ns(CLOCK_MONOTONIC);
    array_each (cpu, &online)
        if (!start_cpu(run, *cpu))
            return false;
    return true;
}

static bool start_sampler(struct stat_run *run, struct sampler_options *options)
{
    run->sampler = sampler_new(options);
    if (!run->sampler || !sampler_start(run->sampler))
        return false;
    run->began_ns = run->taken_ns = clock_ns(CLOCK_MONOTONIC);
    return true;
}

struct stat_run *stat_run_start(struct sampler_options *options)
{
    unsigned cpu_limit = cpus_limit();
    if (!cpu_limit || !stat_events_prepare(options) || !prepare_for_bpf(options->verbose))
        return NULL;
    SCOPED_STAT_RUN struct stat_run *run = allocate(1, sizeof *run);
    *run = (struct stat_run){.options = options,
                             .cpu_limit = cpu_limit,
                             .cpus = allocate(cpu_limit, sizeof *run->cpus),
                             .counts = new_counts(options)};
    bool has_started = stat_needs_sampler(options)
                           ? start_sampler(run, options)
                           : stat_object_load(&run->object, options, cpu_limit) && start_counting(run);
    if (!has_started)
        return NULL;
    if (options->verbose)
        warning("counting %s", options->events.items[0].name);
    return TAKE(run);
}

void stat_run_free(struct stat_run *run)
{
    if (!run)
        return;
    if (run->sampler)
        sampler_free(run->sampler);
    stat_object_free(&run->object);
    for (unsigned cpu = 0; cpu < run->cpu_limit; cpu++)
        close_cpu(&run->cpus[cpu]);
    free(run->cpus);
    stat_counts_free(run->counts);
    free(run);
}
