// Attaches a program to a probe. A probe's perf event only holds the program in place, so it stays disabled,
// and one CPU's serves for all.
#include "loader/triggers/probe.h"

#include <bpf/bpf.h>

#include "base/cleanup.h"
#include "loader/events/open.h"
#include "loader/kernel/bpf_object.h"
#include "loader/kernel/cpus.h"
#include "loader/triggers/attachments.h"
#include "loader/triggers/rate.h"

bool probe_plan(struct event_plan *plan, const struct sampler_options *options)
{
    if (!rate_plan_by_hits(plan, options))
        return false;
    plan->probe_period = plan->period;
    return true;
}

bool probe_plan_preemptible(struct event_plan *plan, const struct sampler_options *options)
{
    plan->is_preemptible = true;
    return probe_plan(plan, options);
}

uint64_t probe_cookie(const struct trigger *trigger, size_t site, unsigned role)
{
    return (trigger->event->first_site + site) << PROBE_SITE_SHIFT | role;
}

int probe_open(const struct trigger *trigger, struct perf_event_attr attr, pid_t tid)
{
    SCOPED_ARRAY number_list online = {0};
    if (tid < 0 && !cpus_online(&online))
        return -1;
    attr.disabled = 1;
    attr.sample_period = trigger->event->period;
    attr.exclude_user = attr.exclude_kernel = 0;
    return event_open(trigger->event->event, &attr, tid, tid < 0 ? (int)online.items[0] : -1);
}

bool probe_link(const struct trigger *trigger, int event_fd, uint64_t cookie, struct attachments *attachments)
{
    SCOPED_FD int fd = event_fd;
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
    int link = bpf_link_create(trigger->program_fds[0], fd, BPF_PERF_EVENT, &options);
    if (link < 0)
        return fail_system_call("attach the BPF program to an event");
    attachments_add_probe(attachments, link);
    return true;
}

bool probe_attach(const struct trigger *trigger, struct perf_event_attr attr, uint64_t cookie,
                  struct attachments *attachments)
{
    int fd = probe_open(trigger, attr, -1);
    return fd >= 0 && probe_link(trigger, fd, cookie, attachments);
}
