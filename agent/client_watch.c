// Closes the connections of clients that are too slow. A thread enforces the deadlines, and each change of
// stage checks that not too many clients are waiting.
#include "agent/client_watch.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/worker.h"

#define NEVER UINT64_MAX

struct client {
    LIST_ENTRY(client) link;
    int fd;
    enum client_stage stage;
    uint64_t since_ns, deadline_ns; // the deadline is NEVER while it is served, or once it is shut down
};

struct client_watch {
    struct client_limits limits;
    pthread_t thread;
    pthread_mutex_t lock; // guards the fields below
    pthread_cond_t stopped;
    LIST_HEAD(, client) clients;
    bool is_stopping;
};

// The connection's own thread then finds the end of the stream, and closes it.
static void shut_down(struct client *client, int how)
{
    shutdown(client->fd, how);
    client->deadline_ns = NEVER;
}

// Returns the next deadline.
static uint64_t shut_down_overdue(struct client_watch *watch)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), next_ns = NEVER;
    for (struct client *client = LIST_FIRST(&watch->clients); client; client = LIST_NEXT(client, link)) {
        if (client->deadline_ns <= now_ns)
            shut_down(client, SHUT_RDWR);
        next_ns = MIN(next_ns, client->deadline_ns);
    }
    return next_ns;
}

// This thread never sleeps past the earliest deadline that a new client could get, so clients need not wake
// it. A flood of them therefore adds nothing to its CPU time, which counts against the budget.
static void *enforce_deadlines(void *argument)
{
    struct client_watch *watch = argument;
    uint64_t shortest_ns = MIN(watch->limits.asking_ns, watch->limits.reading_ns);
    pthread_mutex_lock(&watch->lock);
    while (!watch->is_stopping) {
        uint64_t next_ns = shut_down_overdue(watch), soonest_new_ns = clock_ns(CLOCK_MONOTONIC) + shortest_ns;
        struct timespec next = ns_timespec(MIN(next_ns, soonest_new_ns));
        pthread_cond_clockwait(&watch->stopped, &watch->lock, CLOCK_MONOTONIC, &next);
    }
    pthread_mutex_unlock(&watch->lock);
    return NULL;
}

// Shuts down the connection that has waited longest, if too many are waiting. Deadlines alone would not do,
// because clients that reconnect at once would hold every connection again.
static void make_room(struct client_watch *watch)
{
    struct client *oldest = NULL;
    unsigned waiting = 0;
    for (struct client *client = LIST_FIRST(&watch->clients); client; client = LIST_NEXT(client, link)) {
        if (client->deadline_ns == NEVER || client->stage == CLIENT_READING_PLACED)
            continue;
        waiting++;
        if (!oldest || client->since_ns <= oldest->since_ns)
            oldest = client;
    }
    // Only reading is shut down, so a request that has arrived whole, but whose thread has yet to run, is
    // still answered.
    if (oldest && waiting > watch->limits.most_waiting)
        shut_down(oldest, oldest->stage == CLIENT_ASKING ? SHUT_RD : SHUT_RDWR);
}

struct client_watch *client_watch_start(struct client_limits limits)
{
    struct client_watch *watch = allocate(1, sizeof *watch);
    *watch = (struct client_watch){
        .limits = limits, .lock = PTHREAD_MUTEX_INITIALIZER, .stopped = PTHREAD_COND_INITIALIZER};
    if (thread_start(&watch->thread, enforce_deadlines, watch))
        return watch;
    free(watch);
    return NULL;
}

void client_watch_free(struct client_watch *watch)
{
    if (!watch)
        return;
    pthread_mutex_lock(&watch->lock);
    watch->is_stopping = true;
    pthread_cond_signal(&watch->stopped);
    pthread_mutex_unlock(&watch->lock);
    pthread_join(watch->thread, NULL);
    free(watch);
}

struct client *client_watch_add(struct client_watch *watch, int fd)
{
    struct client *client = allocate(1, sizeof *client);
    *client = (struct client){.fd = fd, .deadline_ns = NEVER};
    pthread_mutex_lock(&watch->lock);
    LIST_INSERT_HEAD(&watch->clients, client, link);
    pthread_mutex_unlock(&watch->lock);
    client_watch_set_stage(watch, client, CLIENT_ASKING);
    return client;
}

void client_watch_set_stage(struct client_watch *watch, struct client *client, enum client_stage stage)
{
    uint64_t allowed_ns = stage == CLIENT_ASKING ? watch->limits.asking_ns : watch->limits.reading_ns;
    pthread_mutex_lock(&watch->lock);
    client->stage = stage;
    client->since_ns = clock_ns(CLOCK_MONOTONIC);
    client->deadline_ns = stage == CLIENT_SERVED ? NEVER : client->since_ns + allowed_ns;
    make_room(watch);
    pthread_mutex_unlock(&watch->lock);
}

void client_watch_remove(struct client_watch *watch, struct client *client)
{
    pthread_mutex_lock(&watch->lock);
    LIST_REMOVE(client, link);
    pthread_mutex_unlock(&watch->lock);
    free(client);
}
