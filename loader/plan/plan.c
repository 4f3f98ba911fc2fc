// Checks the options against each event, and works out the BPF programs' settings.
#include "loader/plan/plan.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/read_trouble.h"
#include "loader/events/usdt.h"
#include "loader/kernel/cpus.h"
#include "loader/kernel/sysctl.h"
#include "maps/decode.h"
#include "maps/sizing.h"
#include "profile/profile.h"

// A uprobe's program runs with interrupts and preemption on. Samples that arrive during it need lanes too.
// The scheduler's programs can only be interrupted.
enum {
    LANES_WITH_PREEMPTION = 4,
    LANES_WITH_WAITS = 2
};

static bool has_key(const struct sampler_options *options, enum key key)
{
    return options->keys & KEY_BIT(key);
}

static bool wants_address(const struct sampler_options *options)
{
    return has_key(options, KEY_ADDR) || has_key(options, KEY_PAGE) ||
           where_filter_tests(&options->targets.where, WHERE_ADDR);
}

static value_set wanted_values(const struct sampler_options *options)
{
    return values_of_keys(options->keys) | options->more_values;
}

static bool wants_memory_details(const struct sampler_options *options)
{
    return has_key(options, KEY_MEM) || (wanted_values(options) & VALUE_BIT(VALUE_LATENCY)) ||
           where_filter_tests(&options->targets.where, WHERE_WEIGHT);
}

static bool plan_event(struct event_plan *plan, const struct event *event,
                       const struct sampler_options *options)
{
    *plan = (struct event_plan){.event = event,
                                .levels = event->levels & (options->levels ?: event->levels),
                                .unit = "count",
                                .samples_per_second = UINT32_MAX};
    if (options->fields.settings.count) {
        size_t index = (size_t)(event - options->events.items);
        plan->is_paired = options->fields.is_paired[index];
        plan->first_site = field_request_first_site(&options->fields, index);
    }
    if (!plan->levels)
        return fail_usage("%s and %s leave no privilege level; drop one of them", event->name,
                          options->levels == LEVEL_USER ? "-u" : "-k");
    if (!usdt_check_targets(event, command_is_target(&options->targets)))
        return false;
    if (wants_address(options)) {
        if (!event->has_data_address)
            return fail_usage(
                "%s has no data address for addr or page; use page-faults, off-cpu, a breakpoint, or a "
                "precise memory event",
                event->name);
        plan->sample_type |= event_has_waits(event) ? 0 : PERF_SAMPLE_ADDR;
    }
    if (wants_memory_details(options)) {
        if (!event->has_data_source)
            return fail_usage("%s has no data source for mem or weight; use a precise memory event, such as "
                              "cpu/mem-loads/p",
                              event->name);
        plan->sample_type |= PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
    }
    if (options->with_branches) {
        if (!event->has_branch_records || options->with_stacks)
            return fail_usage(
                "%s cannot supply branch records here; use a hardware event, such as cycles, without -g",
                event->name);
        plan->sample_type |= PERF_SAMPLE_BRANCH_STACK;
    }
    return true;
}

static struct code_flags code_to_collect(const struct sampler_options *options)
{
    struct code_flags collects = {
        .stacks = options->with_stacks,
        .scripts = options->with_stacks && !options->omits_scripts,
        .branches = !options->with_stacks && options->with_branches,
    };
    collects.addresses =
        collects.stacks || collects.branches || (options->keys & CODE_KEYS & ~KEY_BIT(KEY_MODULE));
    collects.code = collects.addresses || has_key(options, KEY_MODULE);
    return collects;
}

static bool shares_exits(const struct function_exits *exits)
{
    for (unsigned i = 0; i < exits->count; i++)
        if (exits->items[i].is_shared)
            return true;
    return false;
}

static void plan_settings(struct plan *plan)
{
    const struct sampler_options *options = plan->options;
    __u64 page_size = (__u64)getpagesize();
    plan->settings = (struct settings){
        .layout = row_layout_for(options->keys, wanted_values(options), &options->fields.settings),
        .collects = code_to_collect(options),
        .fields = options->fields.settings,
        .keeps_system_call =
            has_key(options, KEY_SYSCALL) || where_filter_tests(&options->targets.where, WHERE_SYSCALL),
        .reads_sample_data = wants_address(options) || wants_memory_details(options),
        .streams = options->streams,
        .measures_cost = options->measures_cost,
        .lanes_per_cpu = 1,
        .page_shift = __builtin_ctzll(page_size),
        .kernel_frames = MIN(sysctl_number("perf_event_max_stack", PERF_MAX_STACK_DEPTH), MAX_FRAMES / 2),
        .slice_ns = options->slice_ns ?: NS_PER_SECOND,
    };
    arc4random_buf(&plan->settings.script_seed, sizeof plan->settings.script_seed);
    uint64_t samples_per_second = 0;
    for (unsigned i = 0; i < plan->event_count; i++) {
        const struct event_plan *event = &plan->events[i];
        samples_per_second += event->samples_per_second;
        plan->settings.events[i] = (struct event_settings){
            .probe_period = event->probe_period,
            .is_system_call = event->event->is_system_call,
            .is_in_user_code = event_is_in_user_code(event->event),
            .is_paired = event->is_paired,
            .shares_exits = shares_exits(&event->exits),
            .cookies_differ =
                event->is_paired || (options->fields.settings.count && event->event->sites.count > 1),
            .first_cookie = event->first_site << PROBE_SITE_SHIFT,
            .near_words = field_request_near_words(&options->fields, i),
            .is_precise = event->event->precise != 0,
            .takes_user = (event->levels & LEVEL_USER) != 0,
            .takes_kernel = (event->levels & LEVEL_KERNEL) != 0,
        };
        plan->settings.pairs_functions |= event->is_paired && !event->event->is_system_call;
        if (event->is_preemptible)
            plan->settings.lanes_per_cpu = LANES_WITH_PREEMPTION;
        if (event_has_waits(event->event)) {
            plan->settings.waits =
                (struct wait_settings){.are_measured = true,
                                       .leaves_out_cpus = options->targets.cpus.count > 0,
                                       .event = i,
                                       .counts_cpu_time = event->event->kind == EVENT_WALL_CLOCK &&
                                                          event->levels == (LEVEL_USER | LEVEL_KERNEL) &&
                                                          !options->targets.where.program.count};
            plan->settings.lanes_per_cpu = MAX(plan->settings.lanes_per_cpu, LANES_WITH_WAITS);
        }
    }
    settings_choose_sizes(&plan->settings, plan->cpu_limit, samples_per_second);
}

// A thread has room for one open system call, so no two paired events may follow the same call.
static bool check_pairs(const struct plan *plan, const struct event_plan *added)
{
    for (const struct event_plan *other = plan->events; other < added; other++) {
        if (!added->is_paired || !other->is_paired || !added->event->is_system_call ||
            !other->event->is_system_call)
            continue;
        const char *one = other->event->kernel_name, *another = added->event->kernel_name;
        if (strcmp(one, another) == 0 || strcmp(one, ALL_SYSTEM_CALLS) == 0 ||
            strcmp(another, ALL_SYSTEM_CALLS) == 0)
            return fail_usage("%s and %s cannot both follow one call to its return; give " ALL_SYSTEM_CALLS
                              " alone, with --by syscall",
                              other->event->name, added->event->name);
    }
    return true;
}

bool plan_make(struct plan *plan, const struct sampler_options *options, event_planner *plan_trigger)
{
    *plan = (struct plan){.options = options, .cpu_limit = cpus_limit()};
    if (!plan->cpu_limit)
        return false;
    if (options->events.count > MAX_EVENTS)
        return fail_usage("%zu events are too many; give at most %d", options->events.count, MAX_EVENTS);
    const struct target_options *targets = &options->targets;
    if (options->per_task && !targets_name_tasks(targets))
        return fail_usage("--per-task needs tasks to bind to; give a command, -p or -t");
    size_t wait_events = 0;
    array_each (event, &options->events) {
        if (event_has_waits(event) && wait_events++)
            return fail_usage(
                "a run measures waits only once; give wall-clock alone, which includes off-cpu");
        struct event_plan *planned = &plan->events[plan->event_count++];
        // A probe that was planned from part of a file would miss some of its returns.
        require_reads();
        bool is_planned = plan_event(planned, event, options) && check_pairs(plan, planned) &&
                          plan_trigger(planned, options);
        if (!all_were_read() || !is_planned)
            return false;
    }
    if (!wait_events && has_key(options, KEY_WAKER))
        return fail_usage("only a wait has a waker; sample with -e wall-clock or -e off-cpu");
    plan_settings(plan);
    return true;
}
