// Gives each kind of event its type of trigger, and drives a run's triggers through that interface.
#include "loader/triggers/trigger_set.h"

#include "base/cleanup.h"
#include "loader/kernel/bpf_object.h"
#include "loader/kernel/cpus.h"
#include "loader/kernel/sideband.h"
#include "loader/triggers/attachments.h"
#include "loader/triggers/waits.h"

// Each type is defined in a file of this folder.
#define TRIGGER_TYPES(X)                                                                                     \
    X(EVENT_CLOCK, overflow_trigger)                                                                         \
    X(EVENT_SOFTWARE, overflow_trigger)                                                                      \
    X(EVENT_HARDWARE, overflow_trigger)                                                                      \
    X(EVENT_BREAKPOINT, overflow_trigger)                                                                    \
    X(EVENT_TRACEPOINT, tracepoint_trigger)                                                                  \
    X(EVENT_UPROBE, uprobe_trigger)                                                                          \
    X(EVENT_KPROBE, kprobe_trigger)                                                                          \
    X(EVENT_OFF_CPU, off_cpu_trigger)                                                                        \
    X(EVENT_WALL_CLOCK, wall_clock_trigger)

struct cpu_triggers {
    struct attachments *attachments; // NULL while the CPU is closed
    bool is_dead;                    // its counters have stopped, and must be opened again
};

struct trigger_set {
    struct plan *plan;
    struct sidebands *sidebands;
    struct trigger triggers[MAX_EVENTS];
    ARRAY(struct cpu_triggers) cpus;
    struct attachments *whole_run;
    bool is_enabled;
};

// The switch has no default, so the compiler points out a kind of event that the table lacks.
static const struct trigger_type *type_of(const struct event_plan *event)
{
    switch (event->event->kind) {
#define X(kind, type)                                                                                        \
    case kind: {                                                                                             \
        extern const struct trigger_type type;                                                               \
        return &(type);                                                                                      \
    }
        TRIGGER_TYPES(X) // NOLINT(bugprone-branch-clone): several kinds share a type
#undef X
    }
    abort();
}

bool trigger_plan_event(struct event_plan *event, const struct sampler_options *options)
{
    return type_of(event)->plan(event, options);
}

// Returns NULL past the last of the event's programs.
static struct bpf_program *find_program(const struct plan *plan, const struct bpf_object *object,
                                        unsigned event, size_t index)
{
    const struct trigger_type *type = type_of(&plan->events[event]);
    if (index == MOST_TRIGGER_PROGRAMS || !type->programs[index])
        return NULL;
    SCOPED_MEMORY char *name = format_string("%s_%u", type->programs[index], event);
    return bpf_object__find_program_by_name(object, name);
}

bool trigger_choose_programs(struct plan *plan, struct bpf_object *object)
{
    struct bpf_program *program;
    for (unsigned event = 0; event < plan->event_count; event++)
        for (size_t i = 0; (program = find_program(plan, object, event, i)); i++)
            bpf_program__set_autoload(program, true);
    return !plan->settings.waits.are_measured || waits_choose_programs(plan, object);
}

static void close_cpu(struct trigger_set *set, unsigned number)
{
    attachments_free(set->cpus.items[number].attachments);
    sidebands_close_cpu(set->sidebands, number);
    set->cpus.items[number] = (struct cpu_triggers){0};
}

// A CPU outside -C gets a side-band ring too, since the kernel may unload code from there.
static bool open_cpu(struct trigger_set *set, unsigned number)
{
    struct attachments *attachments = set->cpus.items[number].attachments = attachments_new();
    sidebands_open_cpu(set->sidebands, number);
    if (!targets_include_cpu(&set->plan->options->targets, number))
        return true;
    for (unsigned event = 0; event < set->plan->event_count; event++) {
        const struct trigger_type *type = type_of(&set->plan->events[event]);
        if (type->attach_to_cpu && !type->attach_to_cpu(&set->triggers[event], number, attachments))
            return false;
    }
    return !set->is_enabled || attachments_set_enabled(attachments, true);
}

static bool attach_all(struct trigger_set *set, const number_list *threads)
{
    SCOPED_ARRAY number_list online = {0};
    if (!cpus_online(&online))
        return false;
    array_each (cpu, &online)
        if (!open_cpu(set, *cpu))
            return false;
    for (unsigned event = 0; event < set->plan->event_count; event++)
        if (!type_of(&set->plan->events[event])->attach(&set->triggers[event], threads, set->whole_run))
            return false;
    return true;
}

struct trigger_set *trigger_set_open(struct plan *plan, const struct bpf_object *object,
                                     struct sidebands *sidebands, const number_list *threads)
{
    struct trigger_set *set = allocate(1, sizeof *set);
    *set = (struct trigger_set){.plan = plan, .sidebands = sidebands, .whole_run = attachments_new()};
    array_extend(&set->cpus, plan->cpu_limit);
    for (unsigned event = 0; event < plan->event_count; event++) {
        set->triggers[event] = (struct trigger){
            .plan = plan, .event = &plan->events[event], .object = object, .sidebands = sidebands};
        const struct bpf_program *program;
        for (size_t i = 0; (program = find_program(plan, object, event, i)); i++)
            set->triggers[event].program_fds[i] = bpf_program__fd(program);
    }
    if (attach_all(set, threads))
        return set;
    trigger_set_free(set);
    return NULL;
}

void trigger_set_free(struct trigger_set *set)
{
    if (!set)
        return;
    for (unsigned cpu = 0; cpu < set->cpus.count; cpu++)
        close_cpu(set, cpu);
    array_free(&set->cpus);
    attachments_free(set->whole_run);
    free(set);
}

bool trigger_set_enable(struct trigger_set *set)
{
    set->is_enabled = true;
    array_each (cpu, &set->cpus)
        if (cpu->attachments && !attachments_set_enabled(cpu->attachments, true))
            return false;
    return attachments_set_enabled(set->whole_run, true);
}

void trigger_set_disable(struct trigger_set *set)
{
    set->is_enabled = false;
    array_each (cpu, &set->cpus)
        if (cpu->attachments)
            attachments_set_enabled(cpu->attachments, false);
    attachments_set_enabled(set->whole_run, false);
}

void trigger_set_read(struct trigger_set *set)
{
    array_each (cpu, &set->cpus)
        if (cpu->attachments && !attachments_read(cpu->attachments) && set->is_enabled)
            cpu->is_dead = true;
    attachments_read(set->whole_run);
}

void trigger_set_note_seen(struct trigger_set *set, unsigned cpu, unsigned event, uint64_t seen,
                           uint64_t periods)
{
    if (set->cpus.items[cpu].attachments)
        attachments_note_seen(set->cpus.items[cpu].attachments, &set->triggers[event], seen, periods);
}

void trigger_set_report(struct trigger_set *set, struct counter_totals *totals)
{
    array_each (cpu, &set->cpus)
        if (cpu->attachments)
            attachments_report(cpu->attachments, totals);
    attachments_report(set->whole_run, totals);
}

// A perf event never resumes after its CPU was offline, although enabling it succeeds.
void trigger_set_follow_hotplug(struct trigger_set *set)
{
    SCOPED_ARRAY number_list online = {0};
    if (!set->is_enabled || !cpus_online(&online))
        return;
    for (unsigned number = 0; number < set->cpus.count; number++) {
        const struct cpu_triggers *cpu = &set->cpus.items[number];
        if (cpu->is_dead || (cpu->attachments && !number_list_has(&online, number)))
            close_cpu(set, number);
    }
    array_each (number, &online)
        if (!set->cpus.items[*number].attachments && !open_cpu(set, *number))
            close_cpu(set, *number);
}

bool trigger_set_scale_frequency(struct trigger_set *set, unsigned event, double factor)
{
    const struct trigger_type *type = type_of(&set->plan->events[event]);
    if (!type->scale_frequency || !type->scale_frequency(&set->plan->events[event], factor))
        return false;
    array_each (cpu, &set->cpus)
        if (cpu->attachments && !attachments_reopen(cpu->attachments, &set->triggers[event], set->is_enabled))
            cpu->is_dead = true;
    return true;
}
