// Takes profiles from the sampler, and makes windows of them. To "cut" is to take the next piece from the
// sampler. The recorder cuts when a window ends, a capture opens or closes, the frequency changes, or a
// reader needs fresh numbers.
#include "agent/recorder.h"

#include <inttypes.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/sysinfo.h>

#include "agent/accounting.h"
#include "agent/budget.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/own_work.h"
#include "base/slow_call.h"
#include "profile/merge.h"

struct capture {
    LIST_ENTRY(capture) link;
    struct merger *sum;
};

struct recorder {
    const struct recorder_options *options;
    pthread_mutex_t lock; // guards the fields below
    struct sampler *sampler;
    struct store *store;
    struct merger *window; // the open window's pieces; NULL if there are none
    LIST_HEAD(, capture) captures;
    struct profile *accounting;
    uint64_t last_cut_ns;
    struct budget budget;
};

static pthread_mutex_t *lock(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

DEFINE_SCOPED(pthread_mutex_t *, pthread_mutex_unlock)
#define SCOPED_LOCK SCOPED(pthread_mutex_unlock_scoped) __attribute__((unused))
#define HOLD_LOCK(recorder) SCOPED_LOCK pthread_mutex_t *held = lock(&(recorder)->lock)

// All of one sampler's pieces have the same events, so this fails only if a sum would pass 2^63.
static void add_piece(struct merger *sum, const struct profile *piece)
{
    if (!merger_add(sum, piece))
        warning("cannot add up a window: %s", error_message());
}

static struct profile *take_piece(struct recorder *recorder)
{
    struct profile *piece = sampler_take_profile(recorder->sampler);
    labels_apply(&recorder->options->labels, piece);
    recorder->last_cut_ns = clock_ns(CLOCK_MONOTONIC);
    accounting_add(&recorder->accounting, piece);
    const struct capture *capture;
    LIST_FOREACH(capture, &recorder->captures, link)
    add_piece(capture->sum, piece);
    return piece;
}

// The budget leaves out work for HTTP clients, since a lower frequency would not make that cheaper. But a cut
// would be needed for the window anyway, so it counts as own work even on a client's thread.
static void cut(struct recorder *recorder)
{
    own_work_begin();
    struct profile *piece = take_piece(recorder);
    recorder->window = recorder->window ?: merger_new_keeping_paths();
    add_piece(recorder->window, piece);
    profile_free(piece);
    own_work_end();
}

static void cut_if_stale(struct recorder *recorder)
{
    if (clock_ns(CLOCK_MONOTONIC) - recorder->last_cut_ns >= NS_PER_SECOND)
        cut(recorder);
}

static struct profile *take_window(struct recorder *recorder)
{
    if (!recorder->window)
        return take_piece(recorder);
    cut(recorder);
    SCOPED_MERGER struct merger *window = TAKE(recorder->window);
    return merger_finish(window);
}

static struct cost_reading read_cost(const struct recorder *recorder)
{
    return (struct cost_reading){clock_ns(CLOCK_MONOTONIC), own_work_ns(),
                                 sampler_kernel_ns(recorder->sampler), slow_calls_total_cpu_ns()};
}

static uint64_t highest_frequency(const struct profile *profile)
{
    uint64_t frequency = 0;
    array_each (event, &profile->events)
        frequency = MAX(frequency, event->frequency);
    return frequency;
}

struct recorder *recorder_start(const struct recorder_options *options, struct sampler *sampler,
                                struct store *store)
{
    if (!sampler_start(sampler))
        return NULL;
    struct recorder *recorder = allocate(1, sizeof *recorder);
    *recorder = (struct recorder){
        .options = options, .lock = PTHREAD_MUTEX_INITIALIZER, .sampler = sampler, .store = store};
    own_work_begin();
    // The first piece is taken at once, to learn the events and their rates.
    cut(recorder);
    recorder->budget = budget_begin(options->budget_percent, options->interval_ns,
                                    options->has_fixed_rate ? 0 : highest_frequency(recorder->accounting),
                                    read_cost(recorder));
    return recorder;
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    merger_free(recorder->window);
    profile_free(recorder->accounting);
    free(recorder);
    own_work_end();
}

void recorder_end_window(struct recorder *recorder)
{
    HOLD_LOCK(recorder);
    struct profile *window = take_window(recorder);
    store_add(recorder->store, window);
    profile_free(window);
    malloc_trim(0);
}

bool recorder_finish(struct recorder *recorder)
{
    HOLD_LOCK(recorder);
    sampler_stop(recorder->sampler);
    SCOPED_PROFILE struct profile *window = take_window(recorder);
    return store_finish(recorder->store, window);
}

void recorder_review_budget(struct recorder *recorder)
{
    HOLD_LOCK(recorder);
    struct budget *budget = &recorder->budget;
    enum budget_verdict verdict = budget_review(budget, read_cost(recorder), (unsigned)get_nprocs());
    if (verdict == BUDGET_UNCHANGED)
        return;
    SCOPED_MEMORY char *cost = format_string(
        "its own cost is %.3g%% of the CPUs' time, %s the budget of %g%%", budget->measured_percent,
        verdict == BUDGET_RAISED ? "within" : "over", budget->percent);
    if (verdict == BUDGET_EXCEEDED) {
        warning("%s, and it has no frequency left to lower; sample less, or raise --budget", cost);
        return;
    }
    // Cut first, so that no piece holds samples that were taken at two frequencies.
    cut(recorder);
    sampler_scale_frequency(recorder->sampler, (double)budget->frequency / (double)budget->asked_frequency);
    warning("%s: %s the frequency to %" PRIu64 " Hz", cost, verdict == BUDGET_RAISED ? "raising" : "lowering",
            budget->frequency);
}

struct capture *recorder_open_capture(struct recorder *recorder)
{
    HOLD_LOCK(recorder);
    cut(recorder);
    struct capture *capture = allocate(1, sizeof *capture);
    capture->sum = merger_new_keeping_paths();
    LIST_INSERT_HEAD(&recorder->captures, capture, link);
    return capture;
}

struct profile *recorder_close_capture(struct recorder *recorder, struct capture *capture)
{
    HOLD_LOCK(recorder);
    cut(recorder);
    LIST_REMOVE(capture, link);
    SCOPED_MERGER struct merger *sum = capture->sum;
    free(capture);
    return merger_finish(sum);
}

struct recorder_status recorder_status(struct recorder *recorder)
{
    HOLD_LOCK(recorder);
    cut_if_stale(recorder);
    struct recorder_status status = {
        .store = store_counters(recorder->store),
        .process_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID),
        .kernel_ns = sampler_kernel_ns(recorder->sampler),
        .frequency = recorder->budget.frequency ?: highest_frequency(recorder->accounting),
        .budget_percent = recorder->budget.percent,
    };
    accounting_add(&status.accounting, recorder->accounting);
    return status;
}

struct profile *recorder_copy_window(struct recorder *recorder, int folder, window_list *windows)
{
    HOLD_LOCK(recorder);
    if (!window_folder_list_all(folder, windows))
        return NULL;
    cut_if_stale(recorder);
    if (!recorder->window)
        cut(recorder);
    struct profile *copy = merger_finish(recorder->window);
    add_piece(recorder->window, copy);
    return copy;
}
