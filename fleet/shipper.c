// Runs the thread that sends windows to the server. The thread works in rounds. Each sends all that waits,
// and after a failure the pause between rounds doubles.
#include "fleet/shipper.h"

#include <inttypes.h>
#include <semaphore.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/worker.h"
#include "fleet/batch.h"
#include "fleet/spool.h"

#define FIRST_PAUSE_NS (250 * NS_PER_MS)
#define LONGEST_PAUSE_NS (30 * NS_PER_SECOND)
#define LAST_ROUND_NS (1900 * NS_PER_MS) // libcurl takes up to a second more to notice
#define ABANDON_NS (3 * NS_PER_SECOND)

enum {
    MOST_BATCH_WINDOWS = 64, // current servers take at most 100 days in one insert
    MOST_READ_FAILURES = 3,
};

struct shipper {
    pthread_t thread;
    sem_t has_ended; // stands in for a join with a deadline, which ThreadSanitizer cannot follow
    struct clickhouse *server;

    // Only the shipper's thread uses these.
    struct spool spool;
    struct batch batch;
    uint64_t shipped, unreadable, failures, reported_deleted;
    bool is_losing;     // windows are being deleted before their turn, and that has been said
    char *last_failure; // the failure that was reported last; NULL while all is well

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool has_new_window;
    uint64_t deadline_ns; // 0 until it is told to stop
    struct shipper_counters counters;
};

// Copies the counters to where other threads can read them. Returns false once the deadline has passed.
static bool publish_counters(struct shipper *shipper)
{
    struct shipper_counters counters = {shipper->shipped, shipper->unreadable + shipper->spool.deleted_unsent,
                                        shipper->failures, clickhouse_inserted_bytes(shipper->server),
                                        spool_waiting(&shipper->spool)};
    pthread_mutex_lock(&shipper->lock);
    shipper->counters = counters;
    bool has_time = !shipper->deadline_ns || clock_ns(CLOCK_MONOTONIC) < shipper->deadline_ns;
    pthread_mutex_unlock(&shipper->lock);
    return has_time;
}

// Reading can also fail for a passing reason, such as a lack of descriptors, so it gets several tries.
static bool add_to_batch(struct shipper *shipper, struct spooled *window)
{
    enum left_out_reason why_not;
    SCOPED_PROFILE struct profile *profile = window_load(shipper->spool.folder, &window->file, &why_not);
    if (profile) {
        batch_add(&shipper->batch, profile);
    } else if (why_not != LEFT_OUT_DELETED && ++window->read_failures == MOST_READ_FAILURES) {
        warning("a window is not shipped: %s", error_message());
        window->state = WINDOW_SKIPPED;
        shipper->unreadable++;
    }
    return profile != NULL;
}

// Sends one batch of windows, from `*next` on. A window that has failed before always starts a new batch, so
// that it cannot make those before it fail.
static bool ship_batch(struct shipper *shipper, const window_queue *queue, size_t *next)
{
    SCOPED_ARRAY window_queue taken = {0};
    while (*next < queue->count && taken.count < MOST_BATCH_WINDOWS && !batch_is_full(&shipper->batch) &&
           !(taken.count && queue->items[*next]->failures)) {
        struct spooled *window = queue->items[(*next)++];
        if (add_to_batch(shipper, window))
            array_push(&taken, window);
    }
    bool sent = batch_send(&shipper->batch, shipper->server);
    // An outage is not counted as a window's failure. Otherwise all the windows would be sent one by one, and
    // out of order, after it.
    array_each (window, &taken) {
        if (sent)
            spool_mark_shipped(&shipper->spool, *window);
        else if (!clickhouse_is_unreachable(shipper->server))
            (*window)->failures++;
    }
    shipper->shipped += sent ? taken.count : 0;
    return sent;
}

static bool ship_waiting(struct shipper *shipper)
{
    if (!spool_refresh(&shipper->spool))
        return false;
    SCOPED_ARRAY window_queue queue = spool_queue(&shipper->spool);
    for (size_t next = 0; publish_counters(shipper) && next < queue.count;)
        if (!ship_batch(shipper, &queue, &next))
            return false;
    return true;
}

// Logs one line when windows start being deleted unsent, and one with their count when that ends.
static void report_losses(struct shipper *shipper)
{
    uint64_t lost = shipper->spool.deleted_unsent - shipper->reported_deleted;
    if (lost && !shipper->is_losing)
        warning("windows were deleted before they could be shipped; raise --keep or --max-size");
    shipper->is_losing = lost && spool_waiting(&shipper->spool);
    if (!lost || shipper->is_losing)
        return;
    warning("windows that will never be shipped: %" PRIu64, lost);
    shipper->reported_deleted += lost;
}

// Logs one line when an outage starts and one when it ends, however long it lasts.
static void report_round(struct shipper *shipper, bool succeeded)
{
    shipper->failures += !succeeded;
    if (!succeeded && (!shipper->last_failure || strcmp(shipper->last_failure, error_message()) != 0)) {
        warning("cannot ship windows, which wait in the folder: %s", error_message());
        free(shipper->last_failure);
        shipper->last_failure = copy_string(error_message());
    } else if (succeeded && shipper->last_failure && !spool_waiting(&shipper->spool)) {
        warning("shipping has caught up");
        free(TAKE(shipper->last_failure));
    }
    report_losses(shipper);
    publish_counters(shipper);
}

// Waits for the pause, or for a new window if the pause is 0. Returns whether the shipper has been told to
// stop.
static bool await_next_round(struct shipper *shipper, uint64_t pause_ns)
{
    // The pause is shortened by up to half at random, so that agents that lost their server together do not
    // all come back together.
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    struct timespec end = ns_timespec(now_ns + pause_ns / 2 + pause_ns / 2048 * (now_ns % 1024));
    pthread_mutex_lock(&shipper->lock);
    while (!shipper->deadline_ns && !pause_ns && !shipper->has_new_window)
        pthread_cond_wait(&shipper->changed, &shipper->lock);
    while (!shipper->deadline_ns && pause_ns &&
           pthread_cond_clockwait(&shipper->changed, &shipper->lock, CLOCK_MONOTONIC, &end) == 0)
        continue;
    shipper->has_new_window = false;
    bool stopping = shipper->deadline_ns;
    pthread_mutex_unlock(&shipper->lock);
    return stopping;
}

static void *ship_until_stopped(void *argument)
{
    struct shipper *shipper = argument;
    for (uint64_t pause_ns = 0, is_last = false;; is_last = await_next_round(shipper, pause_ns)) {
        uint64_t shipped_before = shipper->shipped;
        bool succeeded = ship_waiting(shipper);
        report_round(shipper, succeeded);
        if (is_last)
            break;
        if (succeeded && !spool_waiting(&shipper->spool))
            pause_ns = 0;
        else if (!pause_ns || shipper->shipped > shipped_before)
            pause_ns = FIRST_PAUSE_NS;
        else
            pause_ns = 2 * pause_ns < LONGEST_PAUSE_NS ? 2 * pause_ns : LONGEST_PAUSE_NS;
    }
    sem_post(&shipper->has_ended);
    return NULL;
}

static void release(struct shipper *shipper)
{
    spool_free(&shipper->spool);
    batch_free(&shipper->batch);
    clickhouse_free(shipper->server);
    free(shipper->last_failure);
    free(shipper);
}

struct shipper *shipper_start(const struct clickhouse_settings *settings, const char *folder)
{
    struct clickhouse *server = clickhouse_new(settings);
    if (!server)
        return NULL;
    struct shipper *shipper = allocate(1, sizeof *shipper);
    *shipper = (struct shipper){
        .server = server, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    sem_init(&shipper->has_ended, 0, 0);
    SCOPED_MEMORY char *destination = format_string("%s %s", settings->url, clickhouse_database(settings));
    if (spool_open(&shipper->spool, folder, content_id(destination, strlen(destination))) &&
        publish_counters(shipper) && thread_start(&shipper->thread, ship_until_stopped, shipper))
        return shipper;
    release(shipper);
    return NULL;
}

void shipper_wake(struct shipper *shipper)
{
    if (!shipper)
        return;
    pthread_mutex_lock(&shipper->lock);
    shipper->has_new_window = true;
    pthread_cond_signal(&shipper->changed);
    pthread_mutex_unlock(&shipper->lock);
}

struct shipper_counters shipper_counters(struct shipper *shipper)
{
    pthread_mutex_lock(&shipper->lock);
    struct shipper_counters counters = shipper->counters;
    pthread_mutex_unlock(&shipper->lock);
    return counters;
}

void shipper_free(struct shipper *shipper)
{
    if (!shipper)
        return;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    clickhouse_give_up_at(shipper->server, now_ns + LAST_ROUND_NS);
    pthread_mutex_lock(&shipper->lock);
    shipper->deadline_ns = now_ns + LAST_ROUND_NS;
    pthread_mutex_unlock(&shipper->lock);
    shipper_wake(shipper);
    // Nothing can interrupt a DNS look-up. If the thread is stuck in one, it is left behind with its memory.
    struct timespec end = ns_timespec(now_ns + ABANDON_NS);
    bool ended = TEMP_FAILURE_RETRY(sem_clockwait(&shipper->has_ended, CLOCK_MONOTONIC, &end)) == 0 &&
                 pthread_join(shipper->thread, NULL) == 0;
    uint64_t waiting = shipper_counters(shipper).waiting;
    if (waiting)
        warning("windows not shipped yet: %" PRIu64 "; the next agent on this folder sends them", waiting);
    if (ended)
        release(shipper);
    else
        pthread_detach(shipper->thread);
}
