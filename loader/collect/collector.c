// The collector's thread, and the messages by which other threads reach it.
#include "loader/collect/collector.h"

#include <sys/eventfd.h>
#include <sys/resource.h>

#include "base/slow_call.h"
#include "base/worker.h"
#include "loader/kernel/bpf_object.h"

enum {
    NICENESS_GAINED_BY_COLLECTOR = 20,
    NICENESS_GAINED_BY_JOBS = 10
};

struct collector {
    const struct plan *plan;
    int wake_fd;
    struct mailbox *mailbox;
    pthread_t thread;
    bool has_thread;

    // While the collector's thread runs, only it uses these.
    struct intake *intake;
    bool is_sampling, is_ending;
};

// A message that has an argument or an answer.
struct request {
    struct intake *intake;
    double factor;
    struct snapshot *snapshot;
    const void *job;
    struct sample_totals totals;
};

struct collector *collector_new(struct plan *plan, struct sampler_bpf *bpf, const number_list *threads)
{
    struct collector *collector = allocate(1, sizeof *collector);
    collector->plan = plan;
    collector->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    collector->mailbox = mailbox_new(collector->wake_fd);
    if (collector->wake_fd >= 0 || fail_system_call("open the ring buffers"))
        collector->intake = intake_new(&(struct intake_parts){plan, bpf, collector->mailbox}, threads);
    if (collector->intake)
        return collector;
    collector_free(collector);
    return NULL;
}

// Raises this thread's priority. The spill ring holds only some hundreds of copies of stacks, so it would
// overflow while the thread waited for its turn on a busy CPU. The jobs that the stacks wait for come next.
// Without the privilege, the priorities stay as they are.
static void hurry_this_thread(void)
{
    int usual = getpriority(PRIO_PROCESS, 0);
    setpriority(PRIO_PROCESS, 0, usual - NICENESS_GAINED_BY_COLLECTOR);
    slow_calls_set_niceness(usual - NICENESS_GAINED_BY_JOBS);
}

static void *collect(void *argument)
{
    struct collector *collector = argument;
    if (collector->plan->options->with_stacks)
        hurry_this_thread();
    while (!collector->is_ending) {
        if (collector->is_sampling)
            intake_take_turn(collector->intake, collector->wake_fd);
        else
            mailbox_await(collector->mailbox);
        mailbox_deliver(collector->mailbox);
    }
    return NULL;
}

static void stop_sampling(void *argument)
{
    struct collector *collector = argument;
    if (collector->is_sampling)
        intake_stop(collector->intake);
    collector->is_sampling = false;
}

void collector_stop(struct collector *collector)
{
    mailbox_call(collector->mailbox, stop_sampling, collector);
}

static void close_intake(void *argument)
{
    stop_sampling(argument);
    intake_close(((struct collector *)argument)->intake);
}

static void end_thread(void *collector)
{
    ((struct collector *)collector)->is_ending = true;
}

void collector_free(struct collector *collector)
{
    if (!collector)
        return;
    if (collector->has_thread) {
        mailbox_call(collector->mailbox, close_intake, collector);
        mailbox_post(collector->mailbox, end_thread, collector);
        pthread_join(collector->thread, NULL);
    } else if (collector->intake) {
        intake_close(collector->intake);
        mailbox_deliver(collector->mailbox);
    }
    intake_free(collector->intake);
    mailbox_free(collector->mailbox);
    cleanup_fd(&collector->wake_fd);
    free(collector);
}

// Until the collector's thread has started, the caller stands in for it.
static struct request ask(struct collector *collector, void (*answer)(void *request), struct request request)
{
    request.intake = collector->intake;
    if (collector->has_thread) {
        mailbox_call(collector->mailbox, answer, &request);
    } else {
        mailbox_deliver(collector->mailbox);
        answer(&request);
    }
    return request;
}

static void cut_snapshot(void *argument)
{
    struct request *request = argument;
    request->snapshot = intake_cut_snapshot(request->intake);
}

static void find_awaited_job(void *argument)
{
    struct request *request = argument;
    request->job = intake_awaited_job(request->intake, request->snapshot);
}

static void give_up_job(void *argument)
{
    const struct request *request = argument;
    intake_give_up_job(request->intake, request->job);
}

// Waits for the slow calls that a snapshot needs, or for those of a pass if it is NULL. The waiting is done
// here, since the collector must never wait for a file.
static void await_jobs(struct collector *collector, struct snapshot *snapshot)
{
    for (const void *job;
         (job = ask(collector, find_awaited_job, (struct request){.snapshot = snapshot}).job);)
        if (!slow_call_await(job))
            ask(collector, give_up_job, (struct request){.job = job});
}

bool collector_start(struct collector *collector)
{
    intake_prepare(collector->intake);
    await_jobs(collector, NULL);
    collector->is_sampling = intake_start(collector->intake);
    collector->has_thread = collector->is_sampling && thread_start(&collector->thread, collect, collector);
    return collector->has_thread;
}

static void request_pass(void *argument)
{
    intake_request_pass(((struct request *)argument)->intake);
}

struct snapshot *collector_take_snapshot(struct collector *collector)
{
    ask(collector, request_pass, (struct request){0});
    await_jobs(collector, NULL);
    struct snapshot *snapshot = ask(collector, cut_snapshot, (struct request){0}).snapshot;
    await_jobs(collector, snapshot);
    mailbox_catch_up(collector->mailbox);
    return snapshot;
}

static void add_up(void *argument)
{
    struct request *request = argument;
    request->totals = intake_totals(request->intake);
}

struct sample_totals collector_totals(struct collector *collector)
{
    return ask(collector, add_up, (struct request){0}).totals;
}

uint64_t collector_kernel_ns(const struct collector *collector)
{
    return intake_kernel_ns(collector->intake);
}

static void scale_frequency(void *argument)
{
    const struct request *request = argument;
    intake_scale_frequency(request->intake, request->factor);
}

void collector_scale_frequency(struct collector *collector, double factor)
{
    ask(collector, scale_frequency, (struct request){.factor = factor});
}
