// Runs the thread that widens uprobes to every process when a target could escape them. The guard sleeps
// until one of BPF's rings has a record.
#include "loader/triggers/uprobe_guard.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/error.h"
#include "base/worker.h"
#include "loader/kernel/bpf_object.h"

enum {
    STOP,
    PRIVILEGED_EXEC,
    OFFSPRING,
    CAUSES
};

struct uprobe_guard {
    const struct trigger *trigger;
    attr_list probes;
    struct pollfd causes[CAUSES];
    ARRAY(int) placed;
    pthread_t thread;
};

static void *stand_guard(void *argument)
{
    struct uprobe_guard *guard = argument;
    if (TEMP_FAILURE_RETRY(poll(guard->causes, CAUSES, -1)) > 0 && guard->causes[STOP].revents)
        return NULL;
    const char *name = guard->trigger->event->event->name;
    array_each (probe, &guard->probes) {
        int fd = probe_open(guard->trigger, *probe, -1);
        if (fd < 0) {
            warning("some targets' hits of %s may be missing: %s", name, error_message());
            return NULL;
        }
        array_push(&guard->placed, fd);
    }
    if (guard->causes[PRIVILEGED_EXEC].revents)
        warning(
            "a target ran a privileged program, for which the kernel dropped %s. It is now placed in every "
            "process, but that program's first hits may be missing; -a with --comm misses none",
            name);
    else if (guard->trigger->plan->options->verbose)
        warning("%s is placed in every process from now on", name);
    return NULL;
}

static struct pollfd ring_named(const struct trigger *trigger, const char *name)
{
    return (struct pollfd){.fd = name ? bpf_object__find_map_fd_by_name(trigger->object, name) : -1,
                           .events = POLLIN};
}

static void release(struct uprobe_guard *guard)
{
    cleanup_fd(&guard->causes[STOP].fd);
    array_each (fd, &guard->placed)
        close(*fd);
    array_free(&guard->placed);
    array_free(&guard->probes);
    free(guard);
}

struct uprobe_guard *uprobe_guard_start(const struct trigger *trigger, const attr_list *probes,
                                        bool fears_offspring)
{
    struct uprobe_guard *guard = allocate(1, sizeof *guard);
    *guard = (struct uprobe_guard){
        .trigger = trigger,
        .causes = {[STOP] = {.fd = eventfd(0, EFD_CLOEXEC), .events = POLLIN},
                   [PRIVILEGED_EXEC] = ring_named(trigger, "privileged_execs"),
                   [OFFSPRING] = ring_named(trigger, fears_offspring ? "distant_offspring" : NULL)},
    };
    array_each (probe, probes)
        array_push(&guard->probes, *probe);
    if (guard->causes[STOP].fd < 0 || !thread_start(&guard->thread, stand_guard, guard)) {
        release(guard);
        return NULL;
    }
    // It races the target, so it goes before every ordinary thread if it may.
    pthread_setschedparam(guard->thread, SCHED_FIFO, &(struct sched_param){.sched_priority = 1});
    return guard;
}

void uprobe_guard_free(void *argument)
{
    struct uprobe_guard *guard = argument;
    eventfd_write(guard->causes[STOP].fd, 1);
    pthread_join(guard->thread, NULL);
    release(guard);
}
