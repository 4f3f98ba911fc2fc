// Starts the command, waits for the end of a measurement, and handles the signals that arrive meanwhile.
#include "cli/run.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/last_steps.h"
#include "base/slow_call.h"
#include "cli/arguments.h"
#include "loader/kernel/bpf_object.h"
#include "loader/targets/launch.h"

#define TARGET_CHECK_INTERVAL_NS (50 * NS_PER_MS)
#define SIGNAL_ECHO_NS (100 * NS_PER_MS)
#define TIME_TO_EXIT_NS (2 * NS_PER_SECOND)

enum {
    SIGNALLED_STATUS = 128
};

// The run that has begun and not closed, for a failed allocation to find.
static struct run *_Atomic current;

static void end_current_command(void)
{
    const struct run *run = current;
    pid_t command = run ? run->command : 0;
    if (command)
        kill(command, SIGTERM);
}

bool keep_command_out_of(const struct output *report, struct measure_options *options)
{
    options->diverts_output = options->sampler.targets.command && output_shares_standard_output(report);
    // If standard error was closed, its number may by now be that of a file of ktally's own.
    bool has_standard_error =
        fcntl(STDERR_FILENO, F_GETFD) == 0 && (fcntl(STDERR_FILENO, F_GETFL) & O_ACCMODE) != O_RDONLY;
    return !options->diverts_output || has_standard_error ||
           fail("standard error is closed, so the command's output has no place but the report; add -o FILE");
}

bool run_open(struct run *run, const struct measure_options *options)
{
    *run = (struct run){.options = options};
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGCHLD);
    // Under nohup SIGHUP is ignored. It must then stay out of the set, since a blocked signal reaches the
    // signalfd even if it is ignored.
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    // If our parent left SIGCHLD ignored, the kernel would throw the command's exit status away.
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &run->original_mask);
    run->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (run->signal_fd < 0)
        return fail_system_call("watch for signals");
    return target_watch_open(&run->watch, &options->sampler.targets);
}

void run_close(struct run *run)
{
    if (!run->options)
        return;
    if (run->command)
        run_end(run);
    current = NULL;
    target_watch_close(&run->watch);
    cleanup_fd(&run->signal_fd);
}

bool run_begin(struct run *run)
{
    HOLD_OFF_LAST_STEPS;
    char **command = run->options->sampler.targets.command;
    run->began_ns = clock_ns(CLOCK_MONOTONIC);
    run->signal_for_command = SIGTERM;
    run->has_ended = false;
    run->exit_status = EXIT_SUCCESS;
    pid_t pid = command ? launch_command(command, &run->original_mask, run->options->diverts_output) : 0;
    run->command = MAX(pid, 0);
    current = run;
    last_steps_add(end_current_command);
    return pid >= 0;
}

static void reap_command(struct run *run)
{
    int status;
    if (!run->command || waitpid(run->command, &status, WNOHANG) != run->command)
        return;
    run->exit_status = WIFSIGNALED(status) ? SIGNALLED_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
    run->command = 0;
    run->has_ended = true;
}

// True if `wake_fd` is readable.
static bool wait_for_signals(struct run *run, uint64_t wait_ns, int wake_fd)
{
    struct pollfd waits[] = {{.fd = run->signal_fd, .events = POLLIN}, {.fd = wake_fd, .events = POLLIN}};
    struct timespec patience = ns_timespec(wait_ns);
    ppoll(waits, COUNT_OF(waits), &patience, NULL);
    for (struct signalfd_siginfo info; read(run->signal_fd, &info, sizeof info) == sizeof info;) {
        if (info.ssi_signo == SIGCHLD)
            continue;
        run->has_ended = true;
        run->interrupted_ns = run->interrupted_ns ?: clock_ns(CLOCK_MONOTONIC);
        // The terminal sends its signals to the command too.
        run->signal_for_command = info.ssi_code == SI_KERNEL ? 0 : (int)info.ssi_signo;
    }
    reap_command(run);
    return waits[1].revents;
}

bool run_wait(struct run *run, uint64_t until_ns, int wake_fd)
{
    uint64_t end_ns = run->options->duration_ns ? run->began_ns + run->options->duration_ns : UINT64_MAX;
    bool watches = run->watch.processes.count || run->watch.threads.count;
    for (bool is_done = false; !run->has_ended && !is_done;) {
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        uint64_t wake_ns =
            MIN(MIN(until_ns, end_ns), watches ? now_ns + TARGET_CHECK_INTERVAL_NS : UINT64_MAX);
        is_done = wait_for_signals(run, wake_ns > now_ns ? wake_ns - now_ns : 0, wake_fd);
        now_ns = clock_ns(CLOCK_MONOTONIC);
        is_done |= now_ns >= until_ns;
        run->has_ended |= now_ns >= end_ns || target_watch_has_ended(&run->watch);
    }
    return !run->has_ended;
}

// While ktally waits for a file system, a signal ends only the wait, and the report is still made.
static void end_wait_or_program(int number)
{
    static _Atomic uint64_t echoes_until_ns;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (slow_calls_lose_patience())
        echoes_until_ns = now_ns + SIGNAL_ECHO_NS;
    if (now_ns < echoes_until_ns)
        return;
    signal(number, SIG_DFL);
    raise(number);
}

static void handle_unless_ignored(int number)
{
    struct sigaction action, handler = {.sa_handler = end_wait_or_program, .sa_flags = SA_RESTART};
    sigfillset(&handler.sa_mask);
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
        sigaction(number, &handler, NULL);
}

int run_end_command(struct run *run)
{
    bool is_cut_short = run->command && !run->interrupted_ns;
    if (run->command && run->signal_for_command)
        kill(run->command, run->signal_for_command);
    uint64_t give_up_ns = clock_ns(CLOCK_MONOTONIC) + TIME_TO_EXIT_NS;
    for (uint64_t now_ns; run->command && (now_ns = clock_ns(CLOCK_MONOTONIC)) < give_up_ns;)
        wait_for_signals(run, give_up_ns - now_ns, -1);
    if (run->command)
        warning("the command is still running, as process %d", run->command);
    run->has_left_command |= run->command != 0;
    run->command = 0;
    wait_for_signals(run, 0, -1);
    if (is_cut_short && run->exit_status == SIGNALLED_STATUS + SIGTERM)
        run->exit_status = EXIT_SUCCESS;
    return run->exit_status;
}

int run_end(struct run *run)
{
    run_end_command(run);
    // One Ctrl-C often arrives twice, through timeout, sudo or make and through the process group.
    for (uint64_t now_ns, settled_ns = run->interrupted_ns + SIGNAL_ECHO_NS;
         (now_ns = clock_ns(CLOCK_MONOTONIC)) < settled_ns;)
        wait_for_signals(run, settled_ns - now_ns, -1);
    wait_for_signals(run, 0, -1);
    // From here a signal ends ktally, as it would any program that is slow to print.
    handle_unless_ignored(SIGINT);
    handle_unless_ignored(SIGTERM);
    sigprocmask(SIG_SETMASK, &run->original_mask, NULL);
    return run->exit_status;
}

int run_subcommand(const struct argp *parser, int argc, char **argv, void *options,
                   struct measure_options *measure, bool (*work)(void *options, int *exit_status))
{
    parse_arguments(parser, argc, argv, options);
    int exit_status = EXIT_SUCCESS;
    if (!work(options, &exit_status))
        exit_status = error_report();
    measure_options_free(measure);
    return exit_status;
}
