// Chooses, checks and opens the events of `ktally stat`.
#include "loader/stat/events.h"

#include "base/error.h"
#include "loader/events/open.h"
#include "loader/events/parser.h"
#include "loader/events/uprobe_trial.h"
#include "loader/events/usdt.h"
#include "maps/stat.h"
#include "profile/profile.h"

#define BOTH_LEVELS (LEVEL_USER | LEVEL_KERNEL)

uint32_t stat_event_levels(const struct event *event, const struct sampler_options *options)
{
    return event->levels & (options->levels ?: BOTH_LEVELS);
}

// Whether the keys or --where need to know which system call an event belongs to.
static bool stat_tells_calls_apart(const struct sampler_options *options)
{
    return options->keys & KEY_BIT(KEY_SYSCALL) || where_filter_tests(&options->targets.where, WHERE_SYSCALL);
}

// A counter is on one site, so only the sampler can count a USDT probe that has several.
static const struct event *find_with_many_sites(const struct sampler_options *options)
{
    array_each (event, &options->events)
        if (event->sites.count > 1)
            return event;
    return NULL;
}

// A CPU's counter puts a uprobe into every process, and the sampler only into the targets.
static bool can_bind_uprobes(const struct sampler_options *options)
{
    bool has_uprobe = false, are_probes = true;
    array_each (event, &options->events) {
        has_uprobe |= event->kind == EVENT_UPROBE;
        are_probes &= event_is_probe(event);
    }
    return has_uprobe && are_probes && options->events.count <= MAX_EVENTS &&
           targets_name_tasks(&options->targets);
}

bool stat_needs_sampler(const struct sampler_options *options)
{
    return stat_tells_calls_apart(options) || find_with_many_sites(options) || can_bind_uprobes(options);
}

bool stat_tells_tasks_apart(const struct sampler_options *options)
{
    return options->keys & ~KEY_BIT(KEY_CPU) || targets_have_filters(&options->targets);
}

bool stat_counts_switches(const struct event *event, uint32_t levels)
{
    return event->kind == EVENT_SOFTWARE && levels & LEVEL_KERNEL &&
           event->encodings.items->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES;
}

int stat_event_open(const struct event *event, const struct event_encoding *encoding, uint32_t levels,
                    unsigned cpu)
{
    struct perf_event_attr attr = encoding->attr;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.sample_period = attr.freq = attr.precise_ip = attr.disabled = 0;
    // A probe always occurs at one level, which has been checked, so the kernel need not filter it. Kernel
    // versions also disagree on the level of system calls.
    attr.exclude_user = !event_is_probe(event) && !(levels & LEVEL_USER);
    attr.exclude_kernel = !event_is_probe(event) && !(levels & LEVEL_KERNEL);
    // BPF counts the switches. A dummy event is opened all the same, because its times show when the CPU goes
    // offline.
    if (stat_counts_switches(event, levels))
        attr.config = PERF_COUNT_SW_DUMMY;
    return event_open(event, &attr, -1, (int)cpu);
}

static bool is_available(const char *name)
{
    SCOPED(event_list_free) event_list events = {0};
    return event_list_parse(&events, name) && event_can_count(events.items);
}

static bool add_defaults(struct sampler_options *options)
{
    static const char *const hardware[] = {"cycles", "instructions", "branches", "branch-misses"};
    if (stat_tells_calls_apart(options))
        return event_list_parse(&options->events, ALL_SYSTEM_CALLS);
    bool one_level = options->levels && options->levels != BOTH_LEVELS;
    if (!event_list_parse(&options->events, one_level
                                                ? "page-faults"
                                                : "cpu-clock,context-switches,cpu-migrations,page-faults"))
        return false;
    for (size_t i = 0; i < COUNT_OF(hardware); i++)
        if (is_available(hardware[i]) && !event_list_parse(&options->events, hardware[i]))
            return false;
    return true;
}

static bool check_event(const struct event *event, uint32_t levels)
{
    if (event_has_waits(event))
        return fail_usage("stat cannot count %s; for its totals, run 'ktally -e %s --by state'", event->name,
                          event->name);
    if (event->period || event->frequency)
        return fail_usage("stat counts every occurrence of %s; leave out period= and freq=", event->name);
    if (!levels)
        return fail_usage("%s and -u or -k leave no privilege level; drop one of them", event->name);
    if (event->kind == EVENT_CLOCK && levels != BOTH_LEVELS)
        return fail_usage("%s counts user and kernel time together; count cycles instead, or sample with "
                          "'ktally --by level'",
                          event->name);
    if (event_is_probe(event) && levels == LEVEL_USER && !event_is_in_user_code(event))
        return fail_usage("%s is in the kernel, so it never occurs at user level; drop -u or :u",
                          event->name);
    if (levels == LEVEL_KERNEL && event_is_in_user_code(event))
        return fail_usage("%s belongs to user code, so it never occurs in the kernel; drop -k or :k",
                          event->name);
    return true;
}

// The kernel binds no event of a shared unit, such as a memory controller, to a task.
static bool is_shared_by_cpus(const struct event *event)
{
    if (event->kind != EVENT_HARDWARE || !event->encodings.items->cpus.count)
        return false;
    struct perf_event_attr attr = event->encodings.items->attr;
    attr.disabled = 1;
    SCOPED_FD int fd = event_open(event, &attr, 0, -1);
    return fd < 0 && errno == EINVAL;
}

static bool counts_everything(const struct sampler_options *options)
{
    const struct target_options *targets = &options->targets;
    return targets->keeps_idle && !targets_name_tasks(targets) && !stat_tells_tasks_apart(options);
}

static bool check_where(const struct where_program *program)
{
    for (const struct where_test *test = program->tests; test < program->tests + program->count; test++)
        if (test->field == WHERE_IP || test->field == WHERE_ADDR || test->field == WHERE_WEIGHT ||
            test->field == WHERE_KERNEL)
            return fail_usage(
                "--where: stat takes no samples, so it has no ip, addr, weight, user or kernel; "
                "use pid, tid, uid, comm, cpu, cgroup and syscall, and -u or -k");
    return true;
}

static bool check_event_count(const struct sampler_options *options)
{
    size_t most = stat_needs_sampler(options) ? MAX_EVENTS : MAX_STAT_EVENTS, calls = 0;
    array_each (event, &options->events)
        calls += event->is_system_call;
    return options->events.count <= most ||
           fail_usage("%zu events are too many; give at most %zu%s", options->events.count, most,
                      calls > 1 ? ", or for all system calls by name give -e " ALL_SYSTEM_CALLS
                                  " --by syscall"
                                : "");
}

bool stat_events_prepare(struct sampler_options *options)
{
    if (!options->events.count && !add_defaults(options))
        return false;
    if (!check_event_count(options))
        return false;
    array_each (event, &options->events) {
        if (!check_event(event, stat_event_levels(event, options)))
            return false;
        if (stat_tells_calls_apart(options) && !event->is_system_call)
            return fail_usage("stat cannot tell which system call %s belongs to; leave out -e to count the "
                              "calls themselves, or sample with 'ktally -e %s --by syscall'",
                              event->name, event->name);
        if (find_with_many_sites(options) && !event_is_probe(event))
            return fail_usage("%s has several sites, so stat can count it only beside probes and "
                              "tracepoints; give %s a run of its own",
                              find_with_many_sites(options)->name, event->name);
        if (!stat_needs_sampler(options) && !usdt_check_targets(event, command_is_target(&options->targets)))
            return false;
        if (!stat_needs_sampler(options) && event->kind == EVENT_UPROBE && !event_is_usdt(event) &&
            !uprobe_check_instruction(event, event->sites.items->offset))
            return false;
        if (!counts_everything(options) && is_shared_by_cpus(event))
            return fail_usage(
                "%s is shared by several CPUs, so it belongs to no task; count it with -a --idle "
                "and no other filter",
                event->name);
    }
    return check_where(&options->targets.where.program);
}
