// Tests off-cpu and wall-clock against threads that time their own waits.
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "tests/support/stacks.h"

struct timed_run {
    const char *path; // of the recording
    const char *out;  // what the workload printed
    // While a hypervisor has taken a CPU away, its thread is still running, but gains no CPU time.
    double stolen_ns;
};

static double stolen_ns(void)
{
    const int steal_column = 8;
    char *next = strchr(read_file("/proc/stat", NULL), ' ');
    double ticks = 0;
    for (int column = 1; column <= steal_column; column++)
        ticks = strtod(next, &next);
    return ticks * NS_PER_SECOND / (double)sysconf(_SC_CLK_TCK);
}

static struct timed_run record_scenes_args(const char *event, const char *const *options,
                                           const char *const *scenes)
{
    const char *path = temp_path("waits.pb.gz");
    const char *const *command = ARGS(ktally_path(), "record", "-e", event, "-o", path);
    double stolen_before = stolen_ns();
    struct process *ktally = start_args(
        join_args(join_args(command, options), join_args(ARGS("--", workload("waits")), scenes)), NULL, NULL);
    const char *out = expect_status(finish(ktally), 0)->out;
    return (struct timed_run){path, out, stolen_ns() - stolen_before};
}

#define record_scenes(event, ...)                                                                            \
    record_scenes_args(event, ARGS("-g", "--by", "comm,syscall,waker,addr"), ARGS(__VA_ARGS__))

static double measured(struct timed_run run, const char *name)
{
    const char *line = strstr(run.out, text("%s ", name));
    check(line);
    return strtod(line + strlen(name), NULL);
}

#define report_on(path, ...) report_of(run_ktally("report", "--format", "json", __VA_ARGS__, path))

#define assert_time(report, ns, percent, ...)                                                                \
    assert_measure(weight_where, report, (ns) * (1 - (percent) / 100.0), (ns) * (1 + (percent) / 100.0),     \
                   __VA_ARGS__)

static void assert_time_in(struct timed_run run, const char *thread, const char *function)
{
    json_t *report = report_on(run.path, "--by", "comm", "--focus", text("^%s$", function));
    assert_time(report, measured(run, text("%s.%s", thread, function)), 5, "comm", thread);
}

static void assert_lives_add_up(struct timed_run run, const char *const *threads)
{
    json_t *report = report_on(run.path, "--by", "comm");
    for (; *threads; threads++)
        assert_time(report, measured(run, text("%s.life", *threads)), 2, "comm", *threads);
    assert_in_report(report, event_number(report, "lost"), 0, 0);
}

// A pattern for the C library's frames, and the kernel's entry after them.
static const char *through_libc(int most_frames)
{
    return text("(" FRAME "){1,%d};(entry_SYS|el0t_64_sync)", most_frames + libc_shares_cancellable_calls());
}

DEFINE_TEST(each_kind_of_wait_has_its_time_its_state_and_its_waker)
{
    struct timed_run run = record_scenes("off-cpu", "sleeper", "locker", "reader", "writer", "forker");
    assert_time_in(run, "sleeper", "sleep_long");
    assert_time_in(run, "locker", "take_lock");
    assert_time_in(run, "reader", "read_pipe");
    json_t *report = report_on(run.path, "--by", "comm,state,syscall,waker,addr");
    assert_time(report, measured(run, "sleeper.sleep_long"), 5, "comm", "sleeper", "state", "sleeping",
                "syscall", "clock_nanosleep", "waker", "[interrupt]", "addr", "null");
    assert_time(report, measured(run, "locker.take_lock"), 5, "comm", "locker", "state", "sleeping",
                "syscall", "futex", "waker", "waits", "addr",
                text("0x%" PRIx64, (uint64_t)measured(run, "main.lock")));
    assert_time(report, measured(run, "reader.read_pipe"), 5, "comm", "reader", "syscall", "read", "waker",
                "writer");
    assert_time(report, measured(run, "forker.await_vfork"), 5, "comm", "forker", "state", "blocked");
    assert_count(report, 0, 0, "state", "running");
    assert_stacks(read_stacks(run.path), 1, ";read_pipe;.*pipe_read",
                  text("^reader(" FRAME "){2};play;reader;read_pipe%s[^;]*" THEN_KERNEL, through_libc(3)));
    assert_int_equal(count_stacks(read_stacks(run.path), "bpf_"), 0);
}

DEFINE_TEST(many_short_waits_are_sampled_in_proportion_beside_a_long_one)
{
    struct timed_run run = record_scenes("wall-clock", "napper");
    assert_complete(read_stacks(run.path), 99);
    assert_time_in(run, "napper", "sleep_often");
    assert_time_in(run, "napper", "sleep_long");
    assert_lives_add_up(run, ARGS("napper"));
    json_t *report = report_on(run.path, "--by", "comm,state", "--focus", "^sleep_long$");
    assert_count(report, 1, 1, "comm", "napper", "state", "sleeping");
    assert_in_report(report, event_number(report, "filtered.short"), 1000, INFINITY);
}

DEFINE_TEST(two_spinners_on_one_cpu_are_half_runnable)
{
    struct timed_run run = record_scenes("wall-clock", "spinner", "rival");
    json_t *report = report_on(run.path, "--by", "comm,state", "--focus", "^compute$");
    for (const char *const *thread = ARGS("spinner", "rival"); *thread; thread++) {
        double cpu = measured(run, text("%s.cpu", *thread));
        double elapsed = measured(run, text("%s.compute", *thread));
        check(elapsed > 1.8 * cpu);
        assert_measure(weight_where, report, 0.95 * cpu, 1.05 * cpu + run.stolen_ns, "comm", *thread, "state",
                       "running");
        assert_measure(weight_where, report, 0.95 * (elapsed - cpu) - run.stolen_ns, 1.05 * (elapsed - cpu),
                       "comm", *thread, "state", "runnable");
        // Not its whole life: after its last look at the clock it may still wait behind the other.
        assert_time(report, elapsed, 2, "comm", *thread);
    }
    assert_in_report(report, event_number(report, "lost"), 0, 0);
}

DEFINE_TEST(threads_that_switch_and_migrate_all_the_time_add_up)
{
    const char *const *threads = ARGS("ping", "pong", "wanderer");
    assert_lives_add_up(record_scenes_args("wall-clock", ARGS("--by", "comm"), threads), threads);
}

// At 997 Hz the clock would miss this thread for hundreds of ticks, and then find it as it wakes.
DEFINE_TEST(the_work_of_a_millisecond_timer_stays_in_its_function)
{
    struct timed_run run = record_scenes("wall-clock", "ticker");
    json_t *report = report_on(run.path, "--by", "comm", "--focus", "^do_tick$");
    assert_time(report, measured(run, "ticker.do_tick"), 10, "comm", "ticker");
    assert_lives_add_up(run, ARGS("ticker"));
}

DEFINE_TEST(a_timer_that_is_nearly_in_step_with_the_clock_keeps_its_shares)
{
    struct timed_run run =
        record_scenes_args("wall-clock", ARGS("-g", "-F", "980", "--by", "comm"), ARGS("ticker"));
    json_t *report = report_on(run.path, "--by", "comm", "--focus", "^begin_tick$");
    assert_time(report, measured(run, "ticker.do_tick") / 2, 20, "comm", "ticker");
    assert_lives_add_up(run, ARGS("ticker"));
}

DEFINE_TEST(work_under_another_name_is_not_made_up_for)
{
    struct timed_run run = record_scenes_args("wall-clock", ARGS("--comm", "mimic"), ARGS("mimic"));
    json_t *report = report_on(run.path, "--by", "state");
    double own = measured(run, "mimic.own");
    assert_measure(weight_where, report, 0.9 * own, 1.1 * own + run.stolen_ns, "state", "running");
    assert_in_report(report, event_number(report, "lost"), 0, 0);
}

static struct process *start_idlers(void)
{
    struct process *target = start(workload("waits"), "idler", "idler");
    await_output(target, "ready\n");
    return target;
}

static double duration_of(const json_t *report)
{
    return json_number_value(json_object_get(report, "duration")) * NS_PER_SECOND;
}

// One thread settles what it owes as it exits, and the other at the end of the run. Load only lets the clock
// find them, which changes neither bound.
DEFINE_TEST(threads_that_dodge_the_clock_have_all_their_time)
{
    const char *path = temp_path("waits.pb.gz");
    struct process *ktally = start(ktally_path(), "record", "-e", "wall-clock", "-g", "--by", "comm", "-o",
                                   path, "--", workload("waits"), "dodger", "lingerer");
    await_output(ktally, "dodger.cpu");
    await_output(ktally, "lingerer.work");
    struct timed_run run = {.path = path, .out = stop(ktally, SIGINT)->out};
    json_t *report = report_on(path, "--by", "comm,state");
    // The allowance, and a period each for what is too little to pay, for short waits and for the last turn.
    double period = NS_PER_SECOND / 1163.0, slack = fmax(duration_of(report) / 128, 2 * period) + 3 * period;
    for (const char *const *thread = ARGS("dodger", "lingerer"); *thread; thread++) {
        assert_measure(weight_where, report, measured(run, text("%s.work", *thread)) - slack, INFINITY,
                       "comm", *thread, "state", "running");
        assert_measure(weight_where, report, 0, duration_of(report) + slack, "comm", *thread);
    }
    assert_measure(weight_where, report, measured(run, "dodger.life") - slack, INFINITY, "comm", "dodger");
}

DEFINE_TEST(a_process_that_sleeps_throughout_has_its_time_and_its_whole_stack)
{
    const struct stacks *stacks = record_stacks("-e", "off-cpu", "--by", "comm,syscall,waker", "-d", "0.5",
                                                "-p", text("%d", start_idlers()->pid));
    assert_stacks(stacks, 2, "^idler;",
                  text("^idler(" FRAME "){2};play;idler%s[^;]*" THEN_KERNEL, through_libc(3)));
    assert_stacks(stacks, 1, "^waits;", text(FROM_MAIN "%s.*futex", through_libc(4)));
    assert_complete(stacks, 100);
    json_t *report = report_on(stacks->path, "--by", "comm,state,waker");
    assert_time(report, 2 * duration_of(report), 0.1, "comm", "idler", "state", "sleeping", "waker", "null");
}

DEFINE_TEST(a_long_wait_is_divided_among_slices)
{
    json_t *report = profile_json("-e", "off-cpu", "--by", "comm,time", "--slice", "100ms", "-n", "0", "-d",
                                  "0.65", "-p", text("%d", start_idlers()->pid));
    json_t *rows = rows_where(report, "comm", "idler");
    size_t whole = (size_t)(duration_of(report) / (100 * NS_PER_MS));
    assert_int_equal(json_array_size(rows), whole + 1);
    size_t full = 0, index;
    json_t *row;
    json_array_foreach(rows, index, row) full +=
        json_integer_value(json_array_get(json_object_get(row, "weights"), 0)) == 200 * NS_PER_MS;
    assert_int_equal(full, whole);
    assert_time(report, 2 * duration_of(report), 0.1, "comm", "idler");
}

DEFINE_TEST(a_stopped_process_is_stopped_and_then_asleep_again)
{
    struct process *target = start_idlers();
    struct process *ktally = start_sampling("-e", "wall-clock", "--by", "comm,state", "--format", "json",
                                            "-p", text("%d", target->pid));
    uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    check(kill(target->pid, SIGSTOP) == 0);
    usleep(900000);
    check(kill(target->pid, SIGCONT) == 0);
    double stopped_ns = (double)(clock_ns(CLOCK_MONOTONIC) - began_ns);
    usleep(200000);
    json_t *report = report_of(stop(ktally, SIGINT));
    assert_time(report, 2 * stopped_ns, 5, "comm", "idler", "state", "stopped");
    assert_time(report, 2 * duration_of(report), 2, "comm", "idler");
}

// One process waits for each of the others in turn, so together they live twice as long as the run.
DEFINE_TEST(processes_that_fork_exec_and_exit_have_no_time_beyond_their_lives)
{
    json_t *report =
        profile_json("-e", "wall-clock", "--by", "comm,state", "--", "sh", "-c",
                     text("for i in 1 2; do %s sleeper >/dev/null; done; true", workload("waits")));
    assert_time(report, 2 * 700 * NS_PER_MS, 5, "comm", "sleeper");
    // Until the second thread first runs, which load can put off, it too has the name of its process.
    assert_measure(weight_where, report, 2 * 700 * NS_PER_MS,
                   2 * duration_of(report) - (double)weight_where(report, "comm", "sleeper"), "comm",
                   "waits");
    assert_measure(weight_where, report, 2 * 700 * NS_PER_MS, duration_of(report) * 1.02, "comm", "sh");
}

DEFINE_TEST(filters_choose_among_sleeping_threads)
{
    const struct cgroup *outer = scratch_cgroup(NULL), *inner = scratch_cgroup(outer);
    struct process *inside = start_args(ARGS(workload("waits"), "idler"), enter_cgroup, inner);
    start_idlers();
    await_output(inside, "ready\n");
    json_t *report = profile_json("-e", "off-cpu", "--by", "comm,pid,cgroup", "--cgroup", outer->folder,
                                  "--where", "comm == \"idler\"", "-d", "0.3");
    assert_time(report, duration_of(report), 0.1, "comm", "idler", "pid", text("%d", inside->pid), "cgroup",
                inner->name);
    assert_int_equal(event_number(report, "counted"), 1);
    assert_int_equal(event_number(report, "filtered.where"), 1);
}

DEFINE_TEST(a_thread_that_leaves_the_cgroup_in_its_sleep_is_filtered)
{
    const struct cgroup *chosen = scratch_cgroup(NULL), *other = scratch_cgroup(NULL);
    struct process *target = start_args(ARGS(workload("waits"), "idler"), enter_cgroup, chosen);
    await_output(target, "ready\n");
    struct process *ktally =
        start_sampling("-e", "off-cpu", "--by", "cgroup", "--format", "json", "--cgroup", chosen->folder);
    usleep(100000);
    write_text(text("%s/cgroup.procs", other->folder), text("%d", target->pid));
    assert_count(report_of(stop(ktally, SIGINT)), 0, 0, "cgroup", other->name);
}

DEFINE_TEST(the_key_syscall_serves_other_events_too)
{
    struct timed_run run =
        record_scenes_args("context-switches", ARGS("-c", "1", "--by", "comm,syscall"), ARGS("sleeper"));
    json_t *report = report_on(run.path, "--by", "comm,syscall");
    assert_count(report, 1, 3, "comm", "sleeper", "syscall", "clock_nanosleep");
}

DEFINE_TEST(what_cannot_be_done_with_waits_is_refused)
{
    assert_refused(run_ktally("-e", "off-cpu,wall-clock", "--", "true"), 2, "wall-clock alone");
    assert_refused(run_ktally("-e", "off-cpu", "--per-task", "--", "true"), 2, "--per-task");
    assert_refused(run_ktally("stat", "-e", "off-cpu", "--", "true"), 2, "--by state");
    assert_refused(run_ktally("--by", "waker", "--", "true"), 2, "waker", "-e off-cpu");
    assert_refused(run_ktally("--state", "sleeping", "--", "true"), 2, "--state", "-e off-cpu");
}

RUN_TESTS(TEST(each_kind_of_wait_has_its_time_its_state_and_its_waker),
          TEST(many_short_waits_are_sampled_in_proportion_beside_a_long_one),
          TEST(two_spinners_on_one_cpu_are_half_runnable),
          TEST(threads_that_switch_and_migrate_all_the_time_add_up),
          TEST_IF(!in_guest(), the_work_of_a_millisecond_timer_stays_in_its_function),
          TEST_IF(!in_guest(), a_timer_that_is_nearly_in_step_with_the_clock_keeps_its_shares),
          TEST(threads_that_dodge_the_clock_have_all_their_time),
          TEST(work_under_another_name_is_not_made_up_for),
          TEST(a_thread_that_leaves_the_cgroup_in_its_sleep_is_filtered),
          TEST(a_process_that_sleeps_throughout_has_its_time_and_its_whole_stack),
          TEST(a_long_wait_is_divided_among_slices), TEST(a_stopped_process_is_stopped_and_then_asleep_again),
          TEST(processes_that_fork_exec_and_exit_have_no_time_beyond_their_lives),
          TEST(filters_choose_among_sleeping_threads), TEST(the_key_syscall_serves_other_events_too),
          TEST(what_cannot_be_done_with_waits_is_refused))
