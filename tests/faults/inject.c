// Runs ktally once for each step that can fail, several runs at a time.
#include "tests/faults/inject.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/personality.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "tests/faults/verdict.h"
#include "tests/support/machine.h"

#define PATIENCE_NS (60 * NS_PER_SECOND)
#define DEBUG_FILES "/usr/lib/debug"

enum {
    PAUSE_MS = 5
};

// The exit status of the process that makes a run.
enum outcome {
    SUCCEEDED,
    REFUSED,
    WENT_WRONG
};

static struct ledger *ledger;
static const char *ledger_path;

static enum effort chosen_effort(void)
{
    const char *name = getenv("EACH") ?: "";
    check(!*name || strcmp(name, "site") == 0 || strcmp(name, "path") == 0 || strcmp(name, "step") == 0);
    return strcmp(name, "step") == 0 ? EACH_STEP : strcmp(name, "path") == 0 ? EACH_PATH : EACH_SITE;
}

static void open_ledger(void)
{
    int fd = memfd_create("ledger", MFD_CLOEXEC);
    check(fd >= 0 && ftruncate(fd, sizeof *ledger) == 0);
    ledger = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    check(ledger != MAP_FAILED);
    ledger_path = format_string("/proc/%d/fd/%d", getpid(), fd);
    ledger->effort = chosen_effort();
}

static void enter_ktally(const void *context)
{
    const struct trial *trial = context;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    setenv("LD_PRELOAD", build_path("tests/faults/shim.so"), true);
    setenv(LEDGER_VARIABLE, ledger_path, true);
    setenv(RECORD_VARIABLE, text("%td", trial->record - ledger->runs), true);
    personality(ADDR_COMPAT_LAYOUT); // see shim/trap.c
    if (trial->scenario->enter)
        trial->scenario->enter();
}

static void hide_debug_files(void)
{
    check(unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
    check(mount("none", DEBUG_FILES, "tmpfs", 0, NULL) == 0 || errno == ENOENT);
}

bool goes_on(const struct trial *trial)
{
    return poll(&(struct pollfd){.fd = trial->pidfd, .events = POLLIN}, 1, PAUSE_MS) == 0 &&
           clock_ns(CLOCK_MONOTONIC) < trial->deadline_ns;
}

static void print_outcome(const struct trial *trial, const char *problem)
{
    const struct run_record *record = trial->record;
    const char *const *command = ARGS("addr2line", "-fpsie", ktally_path());
    for (uint32_t i = 0; i < record->frame_count; i++)
        command = join_args(command, ARGS(text("%#zx", record->frames[i])));
    const char *stack = problem && record->has_failed ? finish(start_args(command, NULL, NULL))->out : "";
    printf("%s, after failing %s\n%s%s", problem ?: text("status %d", trial->ktally->status),
           record->has_failed ? record->fault : "nothing", trial->ktally->err, stack);
    fflush(stdout);
}

static enum outcome make_run(const struct scenario *scenario, const struct run_record *record,
                             const char *expected_path)
{
    struct trial trial = {scenario, record, .deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS};
    check(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 && chdir(temp_folder()) == 0);
    if (!scenario->reads_debug_files)
        hide_debug_files();
    const char *const *command = join_args(ARGS(ktally_path()), scenario->arguments());
    if (scenario->kind == WRITES_FILE || scenario->kind == STREAMS_FILE)
        write_text(scenario->output, EARLIER_CONTENT);
    size_t entries = count_other_files(scenario);
    trial.ktally = start_args(command, enter_ktally, &trial);
    check((trial.pidfd = pidfd_open(trial.ktally->pid, 0)) >= 0);
    if (scenario->attend)
        scenario->attend(&trial);
    WHILE_RUNNING_AWAIT(&trial, false);
    // The command's input stays open, so that one which waits for it ends only if ktally ended it.
    SCOPED_FD int input = take_fd(&trial.ktally->in_fd);
    stop(trial.ktally, SIGKILL);
    const char *problem = judge_run(&trial, entries, expected_path);
    if (problem || getenv("VERBOSE"))
        print_outcome(&trial, problem);
    return problem ? WENT_WRONG : trial.ktally->status ? REFUSED : SUCCEEDED;
}

static void exit_with(void *outcome)
{
    _exit(*(enum outcome *)outcome);
}

// The child releases what it defers, also if a check fails, and exits before it gets to what the test has.
static pid_t start_run(const struct scenario *scenario, size_t slot, enum run_mode mode,
                       const char *expected_path)
{
    static enum outcome outcome = WENT_WRONG;
    ledger->runs[slot] = (struct run_record){.mode = mode};
    pid_t child = fork();
    check(child >= 0);
    if (child == 0) {
        defer(exit_with, &outcome);
        outcome = make_run(scenario, &ledger->runs[slot], expected_path);
        release_deferred(NULL);
    }
    return child;
}

static enum outcome outcome_of(pid_t run)
{
    int status;
    check(waitpid(run, &status, 0) == run);
    return WIFEXITED(status) ? MIN(WEXITSTATUS(status), WENT_WRONG) : WENT_WRONG;
}

// Returns where the output of an undisturbed run will be kept.
static const char *set_up(const struct scenario *scenario)
{
    ledger->scenario++;
    if (scenario->set_up)
        scenario->set_up();
    return temp_path("expected");
}

// A scenario that was not run, as with ONLY, is surveyed, so that each test fails the same sites either way.
static void leave_out_earlier_sites(const struct scenario *scenario, const struct scenario *const *earlier)
{
    static size_t done;
    if (!earlier || ledger->effort != EACH_SITE) {
        memset(ledger->tried, 0, sizeof ledger->tried);
        return;
    }
    for (; earlier[done] != scenario; done++) {
        check(outcome_of(start_run(earlier[done], 0, RUN_SURVEY, set_up(earlier[done]))) == SUCCEEDED);
        release_deferred(NULL);
    }
    done++;
}

// Goes on until a run finds no step left to fail, and counts the outcomes.
static void run_with_faults(const struct scenario *scenario, const char *expected_path, unsigned *outcomes)
{
    size_t width = (size_t)MIN(usable_cpu_count(), MOST_RUNS_AT_ONCE), running = 0;
    pid_t runs[MOST_RUNS_AT_ONCE] = {0};
    struct pollfd ends[MOST_RUNS_AT_ONCE];
    bool has_steps_left = true;
    do {
        for (size_t slot = 0; slot < width && has_steps_left; slot++) {
            if (runs[slot])
                continue;
            runs[slot] = start_run(scenario, slot, RUN_WITH_FAULT, expected_path);
            ends[slot] = (struct pollfd){.fd = pidfd_open(runs[slot], 0), .events = POLLIN};
            running++;
        }
        check(poll(ends, width, -1) > 0);
        for (size_t slot = 0; slot < width; slot++) {
            if (!ends[slot].revents)
                continue;
            outcomes[outcome_of(runs[slot])]++;
            has_steps_left &= ledger->runs[slot].has_failed;
            cleanup_fd(&ends[slot].fd);
            runs[slot] = 0;
            running--;
        }
    } while (running || has_steps_left);
}

static double children_cpu_seconds(void)
{
    struct rusage usage;
    check(getrusage(RUSAGE_CHILDREN, &usage) == 0);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

void fail_each_step(const struct scenario *scenario, const struct scenario *const *earlier)
{
    if (!ledger)
        open_ledger();
    leave_out_earlier_sites(scenario, earlier);
    double began = children_cpu_seconds();
    const char *expected_path = set_up(scenario);
    if (!scenario->judge)
        check(outcome_of(start_run(scenario, 0, RUN_UNDISTURBED, expected_path)) == SUCCEEDED);
    ledger->failed_calls = ledger->failed_allocations = ledger->rehearsals = 0;
    unsigned outcomes[WENT_WRONG + 1] = {0};
    run_with_faults(scenario, expected_path, outcomes);
    printf("%u calls and %u allocations failed, and %u more in a copy; %u runs ended in an error; %.1f s of "
           "CPU\n",
           ledger->failed_calls, ledger->failed_allocations, ledger->rehearsals, outcomes[REFUSED],
           children_cpu_seconds() - began);
    check(ledger->failed_calls + ledger->failed_allocations + ledger->rehearsals > 0);
    assert_int_equal(outcomes[WENT_WRONG], 0);
}
