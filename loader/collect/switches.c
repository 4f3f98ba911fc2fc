// Sets the lanes' modes, and the variables of bpf/fields/calls.h and maps/waits.h that start and stop a run.
#include "loader/collect/switches.h"

#include "loader/kernel/clock.h"
#include "loader/kernel/skeleton.h"

static void set_running(const struct switches *switches, bool running)
{
    for (unsigned cpu = 0; cpu < switches->plan->cpu_limit; cpu++)
        drain_set_running(switches->drain, cpu,
                          running && targets_include_cpu(&switches->plan->options->targets, cpu));
}

void switches_set_wait_period(const struct switches *switches)
{
    const struct plan *plan = switches->plan;
    switches->bpf->bss->wait_control.period_ns = plan->events[plan->settings.waits.event].period;
}

void switches_follow_threads(const struct switches *switches)
{
    for (unsigned cpu = 0; cpu < switches->plan->cpu_limit; cpu++)
        if (!targets_include_cpu(&switches->plan->options->targets, cpu))
            drain_leave_out(switches->drain, cpu);
    struct wait_control *control = &switches->bpf->bss->wait_control;
    control->from_ns = control->until_ns = WAITS_NEVER;
    switches_set_wait_period(switches);
    __atomic_store_n(&control->is_tracking, true, __ATOMIC_SEQ_CST);
}

void switches_start(const struct switches *switches, uint64_t now_ns)
{
    switches->bpf->bss->first_slice_ns = now_ns;
    set_running(switches, true);
    __atomic_store_n(&switches->bpf->bss->follows_calls, true, __ATOMIC_SEQ_CST);
    __atomic_store_n(&switches->bpf->bss->wait_control.from_ns, now_ns, __ATOMIC_SEQ_CST);
}

uint64_t switches_stop(const struct switches *switches)
{
    __atomic_store_n(&switches->bpf->bss->follows_calls, false, __ATOMIC_SEQ_CST);
    set_running(switches, false);
    return switches->bpf->bss->wait_control.until_ns = kernel_clock_ns();
}
