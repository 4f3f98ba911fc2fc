// Sets a run up: plans it, loads and attaches the BPF programs, and hands them to the collector.
#include "loader/sampler.h"

#include <bpf/bpf.h>
#include <sys/eventfd.h>

#include "base/error.h"
#include "loader/collect/collector.h"
#include "loader/collect/snapshot_profile.h"
#include "loader/events/parser.h"
#include "loader/kernel/closer.h"
#include "loader/kernel/release.h"
#include "loader/kernel/skeleton.h"
#include "loader/sources/walkers.h"
#include "loader/targets/task_filter.h"
#include "loader/triggers/trigger_set.h"
#include "maps/sizing.h"

struct sampler {
    struct plan plan;
    struct sampler_bpf *bpf;
    link_list links;
    struct collector *collector;
};

static void size_maps(struct sampler_bpf *bpf, const struct plan *plan)
{
    const struct settings *settings = &plan->settings;
    bpf_map__set_max_entries(bpf->maps.lanes, settings->lane_count + 1);
    bpf_map__set_max_entries(bpf->maps.tables, settings->lane_count * 2);
    bpf_map__set_value_size(bpf->maps.tables, settings_table_bytes(settings));
    bpf_map__set_max_entries(bpf->maps.notices, NOTICE_RING_BYTES);
    bpf_map__set_max_entries(bpf->maps.spill, settings->spill_bytes);
    if (settings->collects.stacks || settings->collects.branches)
        bpf_map__set_max_entries(bpf->maps.unwinders, settings->lane_count);
    if (settings->collects.scripts)
        bpf_map__set_max_entries(bpf->maps.runtimes, RUNTIME_SLOTS);
    if (settings->fields.count)
        bpf_map__set_max_entries(bpf->maps.sites, plan->options->fields.sites.count);
    if (settings->pairs_functions)
        bpf_map__set_max_entries(bpf->maps.function_calls, MOST_OPEN_CALLS);
    bpf_map__set_value_size(bpf->maps.function_calls, field_values_size(settings->fields.string_count));
    if (settings->waits.are_measured)
        bpf_map__set_max_entries(bpf->maps.fetched_pages, FETCHED_SLOTS);
    if (settings->waits.ends_in_switch && settings->collects.stacks)
        bpf_map__set_max_entries(bpf->maps.parked_copies, PARKED_COPIES);
    bpf_map__set_max_entries(bpf->maps.read_buffers, settings->lane_count * 2);
    if (settings->collects.stacks)
        bpf_map__set_max_entries(bpf->maps.unwind_tables,
                                 (plan->options->unwind_bytes ?: DEFAULT_UNWIND_BYTES) / sizeof(__u64));
}

static bool place_fields(struct sampler_bpf *bpf, const struct field_request *fields)
{
    for (__u32 site = 0; fields->settings.count && site < fields->sites.count; site++)
        if (bpf_map_update_elem(bpf_map__fd(bpf->maps.sites), &site, &fields->sites.items[site], BPF_ANY) !=
            0)
            return fail_system_call("tell BPF where the fields are");
    return true;
}

static bool load(struct sampler *sampler)
{
    struct plan *plan = &sampler->plan;
    struct sampler_bpf *bpf = sampler->bpf = sampler_bpf__open_opts(skeleton_open_options());
    if (!bpf)
        return fail_system_call("open the BPF programs");
    if (!trigger_choose_programs(plan, bpf->obj))
        return false;
    bpf->rodata_settings->settings = plan->settings;
    bpf->rodata_settings->settings.reads_need_buffer = kernel_version() < KERNEL_VERSION(6, 4, 0);
    walkers_choose_hooks(bpf->obj, &plan->settings);
    size_maps(bpf, plan);
    task_filter_configure(&plan->options->targets, bpf->obj, &bpf->rodata->filter);
    bool watches_modules = plan->settings.collects.code && access("/proc/modules", F_OK) == 0;
    bpf_program__set_autoload(bpf->progs.count_module_load, watches_modules);
    bpf_program__set_autoload(bpf->progs.count_module_unload, watches_modules);
    bpf_program__set_autoload(bpf->progs.note_exec, plan->settings.collects.addresses);
    bpf_program__set_autoload(bpf->progs.inherit_exec, plan->settings.collects.addresses);
    return skeleton_load(bpf->skeleton) && place_fields(bpf, &plan->options->fields);
}

// With --per-task, a task that is born while the events are being opened may or may not inherit them, and
// nothing tells which. Opening events for it could count it twice, so all the events are closed and opened
// again.
static bool open_events(struct sampler *sampler, number_list *threads)
{
    const int most_tries = 50;
    const struct sampler_options *options = sampler->plan.options;
    for (int tries = 1;; tries++) {
        sampler->collector = collector_new(&sampler->plan, sampler->bpf, threads);
        if (!sampler->collector || !options->per_task)
            return sampler->collector != NULL;
        bool has_newcomer;
        if (!task_filter_find_newcomer(&options->targets, sampler->bpf->obj, threads, &has_newcomer))
            return false;
        if (!has_newcomer)
            return true;
        if (tries == most_tries)
            return fail(
                "the target starts tasks faster than --per-task can bind events to them; leave it out");
        collector_free(TAKE(sampler->collector));
        threads->count = 0;
        if (!task_filter_list_threads(&options->targets, sampler->bpf->obj, threads))
            return false;
    }
}

static bool attach(struct sampler *sampler)
{
    struct plan *plan = &sampler->plan;
    struct sampler_bpf *bpf = sampler->bpf;
    SCOPED_ARRAY number_list threads = {0};
    if (!task_filter_attach(&plan->options->targets, bpf->obj, &sampler->links, &threads))
        return false;
    if (bpf_program__autoload(bpf->progs.count_module_unload) &&
        !(program_attach(bpf->progs.count_module_load, &sampler->links) &&
          program_attach(bpf->progs.count_module_unload, &sampler->links)))
        return false;
    if (bpf_program__autoload(bpf->progs.note_exec) &&
        !(program_attach(bpf->progs.inherit_exec, &sampler->links) &&
          program_attach(bpf->progs.note_exec, &sampler->links)))
        return false;
    return open_events(sampler, &threads);
}

// Without these, the run would count its samples but could not open the files that name them.
static bool check_descriptors_for_files(void)
{
    enum {
        NEEDED = 32
    };
    int fds[NEEDED], count = 0;
    while (count < NEEDED && (fds[count] = eventfd(0, EFD_CLOEXEC)) >= 0)
        count++;
    bool has_enough = count == NEEDED || fail_system_call("read the sampled files");
    while (count > 0)
        close(fds[--count]);
    return has_enough;
}

struct sampler *sampler_new(struct sampler_options *options)
{
    SCOPED_SAMPLER struct sampler *sampler = allocate(1, sizeof *sampler);
    if (!options->events.count)
        event_list_add_default(&options->events);
    // A wait is of little use without its state, and that is also how a row tells it from CPU time.
    array_each (event, &options->events)
        options->keys |= event_has_waits(event) ? KEY_BIT(KEY_STATE) : 0;
    if (!plan_make(&sampler->plan, options, trigger_plan_event) || !prepare_for_bpf(options->verbose) ||
        !load(sampler) || !attach(sampler) || !check_descriptors_for_files())
        return NULL;
    return TAKE(sampler);
}

void sampler_free(struct sampler *sampler)
{
    if (!sampler)
        return;
    closer_collect();
    collector_free(sampler->collector);
    links_detach(&sampler->links);
    sampler_bpf__destroy(sampler->bpf);
    closer_start();
    free(sampler);
}

bool sampler_start(struct sampler *sampler)
{
    if (!collector_start(sampler->collector))
        return false;
    if (sampler->plan.options->verbose)
        warning("sampling %s", sampler->plan.events[0].event->name);
    return true;
}

void sampler_stop(struct sampler *sampler)
{
    collector_stop(sampler->collector);
}

struct profile *sampler_take_profile(struct sampler *sampler)
{
    return snapshot_into_profile(collector_take_snapshot(sampler->collector));
}

struct sampler_progress sampler_progress(struct sampler *sampler)
{
    struct sample_totals totals = collector_totals(sampler->collector);
    return (struct sampler_progress){totals.seen, totals.counted, totals.lost};
}

uint64_t sampler_kernel_ns(struct sampler *sampler)
{
    return collector_kernel_ns(sampler->collector);
}

void sampler_scale_frequency(struct sampler *sampler, double factor)
{
    if (!sampler->plan.options->per_task)
        collector_scale_frequency(sampler->collector, factor);
}
