#include "loader/event_open.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "loader/object.h"

static void explain(const struct event *event)
{
    switch (errno) {
    case EACCES:
    case EPERM:
        fail("not permitted to open the event %s; run ktally with sudo, or set kernel.perf_event_paranoid to "
             "2",
             event->name);
        break;
    case EMFILE:
    case ENFILE:
    case ENOMEM:
        object_fail("open the events");
        break;
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
        fail("this machine cannot sample the event %s (virtual machines often have no PMU); try -e cpu-clock",
             event->name);
        break;
    default:
        fail("the kernel refused the event %s: %m; try it without modifiers, or with another rate",
             event->name);
    }
}

int event_open(const struct event *event, struct perf_event_attr *attr, pid_t tid, int cpu)
{
    attr->size = sizeof *attr;
    int fd = (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0) {
        int error = errno;
        explain(event);
        errno = error;
    }
    return fd;
}

const struct event_encoding *event_encoding_on(const struct event *event, unsigned cpu)
{
    array_each (encoding, &event->encodings)
        if (!encoding->cpus.count || number_list_has(&encoding->cpus, cpu))
            return encoding;
    return NULL;
}
