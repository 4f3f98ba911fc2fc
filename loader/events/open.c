// Calls perf_event_open, and works out why the kernel refused an event.
#include "loader/events/open.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "loader/kernel/bpf_object.h"

struct place {
    pid_t tid;
    int cpu;
    int leader_fd; // -1 outside a group
};

static int open_exactly(const struct perf_event_attr *attr, struct place place)
{
    return (int)syscall(SYS_perf_event_open, attr, place.tid, place.cpu, place.leader_fd,
                        PERF_FLAG_FD_CLOEXEC);
}

static bool opens(struct perf_event_attr attr, struct place place)
{
    SCOPED_FD int fd = open_exactly(&attr, place);
    return fd >= 0;
}

// The kernel says only "invalid", so find out which demand it cannot meet.
static bool explain_by_asking_less(const struct event *event, struct perf_event_attr attr, struct place place)
{
    attr.precise_ip = 0;
    if (event->precise && opens(attr, place))
        return !fail("this PMU cannot take %s that precisely; give fewer p modifiers, or none", event->name);
    bool has_branches = attr.sample_type & PERF_SAMPLE_BRANCH_STACK;
    attr.sample_type &= ~(__u64)PERF_SAMPLE_BRANCH_STACK;
    attr.branch_sample_type = 0;
    if (has_branches && opens(attr, place))
        return !fail("the PMU of %s keeps no branch records here; leave branches out of --fields",
                     event->name);
    bool samples = attr.sample_period != 0;
    attr.sample_period = attr.sample_type = attr.freq = 0;
    if (samples && opens(attr, place))
        return !fail("%s can be counted here, but not sampled as asked; use 'ktally stat', another rate, or "
                     "-e cpu-clock",
                     event->name);
    bool has_levels = attr.exclude_user || attr.exclude_kernel;
    attr.exclude_user = attr.exclude_kernel = 0;
    if (has_levels && opens(attr, place))
        return !fail("the PMU of %s cannot tell user from kernel; drop :u, :k, -u or -k", event->name);
    return false;
}

static void explain_refusal(const struct event *event, const struct perf_event_attr *attr, struct place place)
{
    int error = errno;
    if (event->kind == EVENT_HARDWARE && explain_by_asking_less(event, *attr, place))
        return;
    errno = error;
    if (event->kind == EVENT_BREAKPOINT)
        fail("cannot set the breakpoint %s: %s", event->name,
             error == ENOSPC ? "the CPU's debug registers are all taken; give fewer breakpoints"
                             : "the CPU cannot watch that address, length and access; try :rw or :w");
    else if (event->kind == EVENT_UPROBE)
        fail("the kernel cannot probe %s: %m; try another function, or a copy of the file on a local disk",
             event->name);
    else if (event->kind == EVENT_KPROBE)
        fail("the kernel cannot probe %s: %s; try a function that calls it, or a tracepoint", event->name,
             error == EADDRNOTAVAIL ? "several of its functions have that name"
             : error == EINVAL      ? "it protects that function from probes"
                                    : strerror(error));
    else if (error == ENOENT || error == ENODEV || error == EOPNOTSUPP)
        fail("this machine cannot measure the event %s (its PMU lacks it, or it has no PMU, like many "
             "virtual machines); try -e cpu-clock, or see 'ktally list'",
             event->name);
    else
        fail("the kernel refused the event %s: %m; try it without modifiers, or with another rate",
             event->name);
}

static void explain(const struct event *event, const struct perf_event_attr *attr, struct place place)
{
    if (errno == EACCES || errno == EPERM)
        fail("not permitted to open the event %s; run ktally with sudo, or set kernel.perf_event_paranoid to "
             "2",
             event->name);
    else if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
        fail_system_call("open the events");
    else
        explain_refusal(event, attr, place);
}

static int open_at(const struct event *event, struct perf_event_attr *attr, struct place place)
{
    attr->size = sizeof *attr;
    int fd = open_exactly(attr, place);
    // Arm's drivers before Linux 6.6 refuse a core type in a generic event, and go by the CPU instead.
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    if (fd < 0 && errno == ENOENT && place.cpu >= 0 && is_generic && attr->config > PERF_HW_EVENT_MASK) {
        attr->config &= PERF_HW_EVENT_MASK;
        fd = open_exactly(attr, place);
    }
    if (fd < 0) {
        int error = errno;
        explain(event, attr, place);
        errno = error;
    }
    return fd;
}

int event_open(const struct event *event, struct perf_event_attr *attr, pid_t tid, int cpu)
{
    return open_at(event, attr, (struct place){tid, cpu, -1});
}

// The leader takes no samples and is enabled from the start. So the event can be enabled and disabled as if
// it were alone.
int event_open_in_group(const struct event *event, struct perf_event_attr *attr, pid_t tid, int cpu,
                        uint64_t leader_config, int *leader_fd)
{
    struct perf_event_attr leading = {.type = attr->type,
                                      .config = leader_config,
                                      .inherit = attr->inherit,
                                      .exclude_user = attr->exclude_user,
                                      .exclude_kernel = attr->exclude_kernel,
                                      .exclude_hv = attr->exclude_hv,
                                      .exclude_host = attr->exclude_host,
                                      .exclude_guest = attr->exclude_guest};
    *leader_fd = event_open(event, &leading, tid, cpu);
    return *leader_fd < 0 ? -1 : open_at(event, attr, (struct place){tid, cpu, *leader_fd});
}

bool event_attach_program(int event_fd, int program_fd)
{
    return ioctl(event_fd, PERF_EVENT_IOC_SET_BPF, program_fd) == 0 ||
           fail_system_call("attach the BPF program to an event");
}

static bool can_open(const struct event *event, uint64_t period)
{
    const struct event_encoding *encoding = event->encodings.items;
    struct perf_event_attr attr = encoding->attr;
    attr.disabled = 1;
    attr.sample_period = period;
    // Users other than root may still measure their own user code.
    attr.exclude_kernel |= geteuid() != 0;
    int cpu = encoding->cpus.count ? (int)encoding->cpus.items[0] : -1;
    SCOPED_FD int fd = event_open(event, &attr, cpu < 0 ? 0 : -1, cpu);
    return fd >= 0;
}

bool event_can_count(const struct event *event)
{
    return can_open(event, 0);
}

bool event_can_sample(const struct event *event)
{
    return can_open(event, 1000000000);
}

const struct event_encoding *event_encoding_on(const struct event *event, unsigned cpu)
{
    array_each (encoding, &event->encodings)
        if (!encoding->cpus.count || number_list_has(&encoding->cpus, cpu))
            return encoding;
    return NULL;
}
