// Runs each slow call on a thread of its own, and decides when to stop waiting for it. A call's progress is
// measured by the CPU time of its thread, which the waiting thread checks at intervals.
#include "base/slow_call.h"

#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/last_steps.h"
#include "base/memory.h"
#include "base/worker.h"

#define PATIENCE_NS (5 * NS_PER_SECOND)
#define SHORT_PATIENCE_NS (100 * NS_PER_MS)
#define IDLE_THREAD_LASTS_NS NS_PER_SECOND
#define CHECK_INTERVAL_NS (50 * NS_PER_MS)
// The CPU time that counts as progress. A slow disk keeps its reader busier than this, but a file system that
// gives out single bytes does not.
#define LEAST_PROGRESS_NS NS_PER_MS

enum {
    FOLDERS_OF_AN_AREA = 3,
    MOST_CALLS_IN_AN_AREA = 256,
    MOST_IDLE_THREADS = 4,
    KEEPER_WAITS_MS = 1000
};

struct running_call {
    LIST_ENTRY(running_call) link;
    struct slow_call call; // with its own copy of the path
    pthread_t thread;
    void (*discard)(void *argument); // set once its caller has given up
    bool awaits_another, is_stuck;
    uint64_t checked_ns, progress_cpu_ns, idle_ns;
    uint64_t began_cpu_ns;
};

// A thread whose call has ended waits a while for another. Starting and ending one costs more than most
// calls.
struct idle_thread {
    LIST_ENTRY(idle_thread) link;
    pthread_t thread;
    pthread_cond_t has_call;
    struct running_call *call;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t call_ended = PTHREAD_COND_INITIALIZER;
static LIST_HEAD(, running_call) calls;
static LIST_HEAD(, idle_thread) idle_threads;
static _Thread_local struct running_call *own_call;
static atomic_uint idle_waits;
static _Atomic uint64_t total_cpu_ns;
static atomic_bool has_lost_patience;
static atomic_int niceness = INT_MAX; // for none

// Returns the length of the path's area: its first few folders. The area stands in for the file system,
// because asking which file system holds a path can itself hang. Paths in one area are "near" each other.
static size_t area_length(const char *path)
{
    const char *end = path;
    for (int folder = 0; folder < FOLDERS_OF_AN_AREA && *end && strchr(end + 1, '/'); folder++)
        end = strchr(end + 1, '/');
    return (size_t)(end - path);
}

static unsigned calls_near(const char *path, bool only_stuck)
{
    unsigned count = 0;
    size_t length = area_length(path);
    const struct running_call *other;
    LIST_FOREACH(other, &calls, link)
    count += (other->is_stuck || !only_stuck) && area_length(other->call.path) == length &&
             strncmp(other->call.path, path, length) == 0;
    return count;
}

// Closing a FUSE file waits for the file system's answer, so an open file on a dead mount would keep ktally
// from ever exiting. This starts a process that shares the descriptors and outlives ktally, so that it does
// the waiting instead.
static void start_descriptor_keeper(void)
{
    int parent = (int)syscall(SYS_pidfd_open, getpid(), 0);
    if (syscall(SYS_clone, CLONE_FILES, 0, 0, 0, 0) != 0)
        return;
    poll(&(struct pollfd){.fd = parent, .events = POLLIN}, 1, KEEPER_WAITS_MS);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        close(fd);
    _exit(EXIT_SUCCESS);
}

static void flush_and_keep_descriptors(void)
{
    fflush(NULL);
    start_descriptor_keeper();
}

static void note_stuck(struct running_call *running)
{
    static bool has_exit_handler;
    has_exit_handler = has_exit_handler || atexit(flush_and_keep_descriptors) == 0;
    last_steps_add(start_descriptor_keeper);
    if (!calls_near(running->call.path, true))
        warning("the file system of '%s' does not answer; names and lines that are not read yet are left out",
                running->call.path);
    running->is_stuck = true;
}

// Idle time counts only while a waiter keeps checking, so that suspending ktally does not make a call look
// stuck.
static void check_progress(struct running_call *running)
{
    clockid_t clock;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t cpu_ns = pthread_getcpuclockid(running->thread, &clock) == 0 ? clock_ns(clock) : 0;
    running->idle_ns += MIN(now_ns - running->checked_ns, 2 * CHECK_INTERVAL_NS);
    running->checked_ns = now_ns;
    if (running->awaits_another || cpu_ns >= running->progress_cpu_ns + LEAST_PROGRESS_NS) {
        running->progress_cpu_ns = cpu_ns;
        running->idle_ns = 0;
        running->is_stuck = false;
    }
    bool is_impatient = has_lost_patience || calls_near(running->call.path, true);
    if (running->idle_ns > (is_impatient ? SHORT_PATIENCE_NS : PATIENCE_NS))
        note_stuck(running);
}

static void run_call(struct running_call *running)
{
    own_call = running;
    running->began_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    running->call.run(running->call.argument);
    total_cpu_ns += slow_call_cpu_ns();
    pthread_mutex_lock(&lock);
    LIST_REMOVE(running, link);
    pthread_cond_broadcast(&call_ended);
    pthread_mutex_unlock(&lock);
    if (running->discard)
        running->discard(running->call.argument);
    free((char *)running->call.path);
    free(TAKE(own_call));
}

static unsigned count_idle_threads(void)
{
    unsigned count = 0;
    const struct idle_thread *idle;
    LIST_FOREACH(idle, &idle_threads, link)
    count++;
    return count;
}

static struct running_call *await_next_call(void)
{
    struct idle_thread self = {.thread = pthread_self(), .has_call = PTHREAD_COND_INITIALIZER};
    struct timespec until = ns_timespec(clock_ns(CLOCK_MONOTONIC) + IDLE_THREAD_LASTS_NS);
    pthread_mutex_lock(&lock);
    bool is_wanted = count_idle_threads() < MOST_IDLE_THREADS;
    LIST_INSERT_HEAD(&idle_threads, &self, link);
    while (is_wanted && !self.call &&
           pthread_cond_clockwait(&self.has_call, &lock, CLOCK_MONOTONIC, &until) == 0) {
    }
    if (!self.call)
        LIST_REMOVE(&self, link);
    pthread_mutex_unlock(&lock);
    pthread_cond_destroy(&self.has_call);
    return self.call;
}

void slow_calls_set_niceness(int wanted)
{
    niceness = wanted;
}

static void *run_calls(void *first)
{
    if (niceness != INT_MAX)
        setpriority(PRIO_PROCESS, 0, niceness);
    for (struct running_call *running = first; running; running = await_next_call())
        run_call(running);
    return NULL;
}

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void after_fork_in_parent(void)
{
    pthread_mutex_unlock(&lock);
}

// The idle threads are not in the child.
static void after_fork_in_child(void)
{
    LIST_INIT(&idle_threads);
    pthread_mutex_unlock(&lock);
}

// This is not left to the first call, which holds the lock that a fork would wait for.
__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

// The caller holds the lock.
static bool give_thread(struct running_call *running)
{
    struct idle_thread *idle = LIST_FIRST(&idle_threads);
    if (idle) {
        LIST_REMOVE(idle, link);
        running->thread = idle->thread;
        idle->call = running;
        pthread_cond_signal(&idle->has_call);
        return true;
    }
    if (!thread_start(&running->thread, run_calls, running))
        return false;
    pthread_detach(running->thread);
    return true;
}

uint64_t slow_calls_total_cpu_ns(void)
{
    return total_cpu_ns;
}

uint64_t slow_call_cpu_ns(void)
{
    return own_call ? clock_ns(CLOCK_THREAD_CPUTIME_ID) - own_call->began_cpu_ns : 0;
}

bool slow_call_start(struct slow_call call)
{
    SCOPED_MEMORY char *path = copy_string(call.path);
    SCOPED_MEMORY struct running_call *running = allocate(1, sizeof *running);
    *running = (struct running_call){.call = call, .checked_ns = clock_ns(CLOCK_MONOTONIC)};
    pthread_mutex_lock(&lock);
    bool has_room = calls_near(path, false) < MOST_CALLS_IN_AN_AREA;
    bool has_thread = has_room && give_thread(running);
    if (has_thread) {
        running->call.path = TAKE(path);
        LIST_INSERT_HEAD(&calls, running, link);
        running = NULL;
    }
    pthread_mutex_unlock(&lock);
    // If no thread can be started, the call runs here: a small risk of hanging is better than losing every
    // name.
    if (has_room && !has_thread)
        call.run(call.argument);
    return has_room;
}

static const void *subject_of(const struct slow_call *call)
{
    return call->subject;
}

static const void *argument_of(const struct slow_call *call)
{
    return call->argument;
}

typedef const void *call_key(const struct slow_call *call);

static struct running_call *find_call(call_key *key, const void *wanted)
{
    struct running_call *running;
    LIST_FOREACH(running, &calls, link)
    if (running != own_call && key(&running->call) == wanted)
        break;
    return running;
}

// The caller holds the lock. Returns the call that is stuck, or NULL once all have ended.
static struct running_call *wait_for_calls(call_key *key, const void *wanted)
{
    struct running_call *running;
    if (own_call)
        own_call->awaits_another = true;
    while ((running = find_call(key, wanted)) && (check_progress(running), !running->is_stuck)) {
        bool is_idle = running->idle_ns >= CHECK_INTERVAL_NS;
        struct timespec until = ns_timespec(running->checked_ns + CHECK_INTERVAL_NS);
        idle_waits += is_idle;
        pthread_cond_clockwait(&call_ended, &lock, CLOCK_MONOTONIC, &until);
        idle_waits -= is_idle;
    }
    if (own_call)
        own_call->awaits_another = false;
    return running;
}

bool slow_call_await(const void *subject)
{
    pthread_mutex_lock(&lock);
    bool has_ended = !wait_for_calls(subject_of, subject);
    pthread_mutex_unlock(&lock);
    return has_ended;
}

bool slow_call_run(struct slow_call call, void (*discard)(void *argument))
{
    if (!slow_call_start(call)) {
        discard(call.argument);
        return false;
    }
    pthread_mutex_lock(&lock);
    struct running_call *stuck = wait_for_calls(argument_of, call.argument);
    if (stuck)
        stuck->discard = discard;
    pthread_mutex_unlock(&lock);
    return !stuck;
}

bool slow_calls_lose_patience(void)
{
    return idle_waits && !atomic_exchange(&has_lost_patience, true);
}
