// Starts the rounds of a pass, and notices their ends. A round is one reading of BPF's task iterator, which
// counts waits into a lane and gives the reader no bytes.
#include "loader/collect/passes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/slow_call.h"
#include "loader/kernel/skeleton.h"

enum {
    MOST_ROUNDS = 8,
    REST_FACTOR = 10
};

// It is freed by whichever of the collector and the slow call lets go of it last.
struct round {
    int fd;
    int walker_fd; // -1 if scripts are not read
    atomic_uint references;
    _Atomic uint64_t cost_ns;
};

struct passes {
    struct wait_control *control;
    link_list iterator;
    int walker_fd;
    struct round *round; // NULL unless one is under way
    bool is_given_up;

    bool is_requested, has_completed;
    uint64_t requested_until_ns;
    unsigned rounds_left; // of the pass that is being made
    uint64_t rests_until_ns;
};

struct passes *passes_new(struct sampler_bpf *bpf)
{
    SCOPED_MEMORY struct passes *passes = allocate(1, sizeof *passes);
    passes->control = &bpf->bss->wait_control;
    const struct bpf_program *walker = bpf->progs.call_walker_of_pass;
    passes->walker_fd = bpf_program__autoload(walker) ? bpf_program__fd(walker) : -1;
    return program_attach(bpf->progs.visit_waiting_thread, &passes->iterator) ? TAKE(passes) : NULL;
}

static void release_round(struct round *round)
{
    if (round && --round->references == 0)
        free(round);
}

void passes_free(struct passes *passes)
{
    if (!passes)
        return;
    release_round(passes->round);
    links_detach(&passes->iterator);
    free(passes);
}

void passes_request(struct passes *passes, uint64_t until_ns)
{
    passes->is_requested = true;
    passes->requested_until_ns = MAX(passes->requested_until_ns, until_ns);
}

static void warn_of_failure(void)
{
    warning("cannot look at the waiting threads: %m; a wait is counted only when it ends");
}

static void run_round(void *argument)
{
    struct round *round = argument;
    char nothing;
    ssize_t size;
    while ((size = read(round->fd, &nothing, sizeof nothing)) < 0 && errno == EAGAIN) {
        LIBBPF_OPTS(bpf_test_run_opts, options);
        if (round->walker_fd >= 0)
            bpf_prog_test_run_opts(round->walker_fd, &options);
    }
    if (size < 0)
        warn_of_failure();
    close(round->fd);
    cleanup_fd(&round->walker_fd);
    round->cost_ns = slow_call_cpu_ns();
    release_round(round);
}

const void *passes_running_round(struct passes *passes)
{
    if (!passes->round || passes->round->references > 1)
        return passes->is_given_up ? NULL : passes->round;
    passes->rests_until_ns = clock_ns(CLOCK_MONOTONIC) + REST_FACTOR * passes->round->cost_ns;
    release_round(TAKE(passes->round));
    if (!passes->control->threads_put_off)
        passes->rounds_left = 0;
    passes->has_completed |= !passes->rounds_left && passes->control->pass_until_ns && !passes->is_given_up;
    passes->is_given_up = false;
    return NULL;
}

bool passes_are_busy(const struct passes *passes)
{
    return !passes->is_given_up && (passes->round || passes->is_requested || passes->rounds_left);
}

void passes_start_round(struct passes *passes, bool is_awaited)
{
    if (passes->round || !passes_are_busy(passes) ||
        (!is_awaited && clock_ns(CLOCK_MONOTONIC) < passes->rests_until_ns))
        return;
    struct wait_control *control = passes->control;
    // A request to park alone does not put off the end of a pass that counts.
    bool is_counting = passes->rounds_left && control->pass_until_ns;
    if (passes->is_requested && (passes->requested_until_ns || !is_counting)) {
        control->pass_until_ns = passes->requested_until_ns;
        passes->rounds_left = MOST_ROUNDS;
        passes->is_requested = false;
        passes->requested_until_ns = 0;
    }
    control->round++;
    control->is_last_round = --passes->rounds_left == 0;
    control->threads_put_off = 0;
    struct round *round = allocate(1, sizeof *round);
    *round =
        (struct round){.fd = bpf_iter_create(bpf_link__fd(passes->iterator.items[0])),
                       .walker_fd = passes->walker_fd < 0 ? -1 : fcntl(passes->walker_fd, F_DUPFD_CLOEXEC, 0),
                       .references = 2};
    if (round->fd >= 0 && (round->walker_fd >= 0 || passes->walker_fd < 0) &&
        slow_call_start((struct slow_call){"a waiting thread's memory", round, run_round, round})) {
        passes->round = round;
        return;
    }
    warn_of_failure();
    cleanup_fd(&round->fd);
    cleanup_fd(&round->walker_fd);
    free(round);
    passes->rounds_left = 0;
}

void passes_give_up_round(struct passes *passes, const void *round)
{
    passes->is_given_up |= passes->round == round;
}

bool passes_take_completion(struct passes *passes)
{
    bool has_completed = passes->has_completed && !passes->round && !passes->rounds_left;
    passes->has_completed = false;
    return has_completed;
}
