// Tests that each kind of event counts exactly, and that its samples have the right fields.
#include <signal.h>
#include <unistd.h>

#include "tests/support/libc.h"
#include "tests/support/live.h"
#include "tests/workloads/occurrences.h"

#define WRITES "syscalls:sys_enter_pwrite64"

static const char *probe(void)
{
    return text("%s:probed", workload("occurrences"));
}

static uint64_t count_of_event(const json_t *report, size_t event, const char *function)
{
    const json_t *row = json_array_get(rows_where(report, "func", function), 0);
    return (uint64_t)json_integer_value(json_array_get(json_object_get(row, "counts"), event));
}

DEFINE_TEST(each_kind_of_event_counts_exactly_in_its_own_column)
{
    char *mounts = read_file("/proc/self/mounts", NULL);
    json_t *report = profile_json("-e", text("%s,SYSCALLS:Sys_Enter_Pwrite64", probe()), "-e",
                                  text("mem:%#lx:w:u,faults:period=1", AREA), "--by", "func", "--",
                                  workload("occurrences"), "100");
    assert_string_equal(row_text(json_array_get(json_object_get(report, "events"), 1), "name"), WRITES);
    assert_in_report(report, event_number_at(report, 0, "counted"), 100, 100);
    assert_in_report(report, count_of_event(report, 0, "probed"), 100, 100);
    assert_in_report(report, event_number_at(report, 1, "counted"), 200, 200);
    assert_in_report(report, count_of_event(report, 2, "store"), 300, 300);
    assert_in_report(report, count_of_event(report, 3, "touch"), 100, 101);
    assert_int_equal(!strstr(read_file("/proc/self/mounts", NULL), "tracefs"), !strstr(mounts, "tracefs"));
}

DEFINE_TEST(a_system_call_belongs_to_its_wrapper)
{
    json_t *report = profile_json("-u", "-e", WRITES, "-e", "raw_syscalls:sys_enter", "--by", "func", "--",
                                  workload("occurrences"), "100");
    // The workload makes one other call that can be cancelled.
    bool is_shared = libc_shares_cancellable_calls();
    const char *wrapper = is_shared ? "*syscall_cancel*" : "*pwrite*";
    assert_in_report(report, count_of_event(report, 0, wrapper), 200, 200);
    assert_in_report(report, count_of_event(report, 1, wrapper), 200 + is_shared, 200 + is_shared);
}

DEFINE_TEST(a_period_takes_every_nth_hit)
{
    int cpu = usable_cpu(0);
    json_t *report =
        report_of(finish(start_args(ARGS(ktally_path(), "--format", "json", "-e",
                                         text("%s:period=10", probe()), "--", workload("occurrences"), "100"),
                                    pin_to_cpu, &cpu)));
    assert_in_report(report, event_number(report, "counted"), 10, 10);
}

DEFINE_TEST(an_indirect_function_of_a_named_library_counts_its_calls)
{
    use_private_libc();
    json_t *report =
        profile_json("-e", "libc:strpbrk", "--by", "module", "--", workload("occurrences"), "50");
    assert_count(report, 200, 200, "module", "*/libc.so.6");
}

DEFINE_TEST(faults_are_told_apart_by_address_and_page)
{
    unsigned long page_size = (unsigned long)getpagesize();
    const char *in_area = text("addr in %#lx..%#lx", AREA + page_size, AREA + 1000 * page_size);
    json_t *report = profile_json("-e", "page-faults", "-c", "1", "--where", in_area, "--by", "addr,page",
                                  "--", workload("occurrences"), "20");
    assert_in_report(report, event_number(report, "counted"), 20, 20);
    check(event_number(report, "filtered.where") > 0);
    for (unsigned long page = AREA + page_size; page <= AREA + 20 * page_size; page += page_size)
        assert_count(report, 1, 1, "page", text("%#lx", page), "addr", text("%#lx", page + TOUCHED_OFFSET));
}

DEFINE_TEST(time_slices_keep_bursts_apart)
{
    const char *burst = text("%s 10", workload("occurrences"));
    json_t *report = profile_json("-e", probe(), "--by", "time,pid", "--slice", "100ms", "--", "sh", "-c",
                                  text("%s; sleep 0.3; %s", burst, burst));
    const json_t *rows = json_object_get(report, "rows");
    assert_in_report(report, event_number(report, "counted"), 20, 20);
    double first = json_number_value(json_object_get(json_array_get(rows, 0), "time"));
    double last = json_number_value(json_object_get(json_array_get(rows, json_array_size(rows) - 1), "time"));
    assert_in_report(report, last - first, 0.29, 60);
}

DEFINE_TEST(a_key_that_the_event_cannot_supply_is_refused)
{
    assert_refused(run_ktally("-e", "cpu-clock", "--by", "page", "--", "true"), 2, "cpu-clock", "page");
    assert_refused(run_ktally("-e", "faults,cs", "--where", "addr > 0", "--", "true"), 2, "context-switches");
    assert_refused(run_ktally("-e", "faults", "--by", "mem", "--", "true"), 2, "page-faults", "mem");
    assert_refused(run_ktally("-e", "faults", "--where", "weight > 9", "--", "true"), 2, "weight");
}

DEFINE_TEST(the_highest_frequency_is_the_kernels)
{
    long most = strtol(read_file("/proc/sys/kernel/perf_event_max_sample_rate", NULL), NULL, 10);
    const char *report = expect_status(run_ktally("-e", "major-faults", "-F", "max", "true"), 0)->out;
    const char *rate = strstr(report, " at ");
    check(rate);
    assert_near(strtod(rate + strlen(" at "), NULL) / (double)most, 1, 0.01);
    assert_refused(run_ktally("-F", "fast", "true"), 2, "'fast'", "or max");
}

DEFINE_TEST(a_wrong_tracepoint_is_refused_before_the_command_runs)
{
    assert_refused(run_ktally("-e", "sched:sched_swich", "--", "echo", "ran"), 2, "'sched:sched_switch'");
    assert_refused(run_ktally("-e", "shced:sched_switch", "--", "echo", "ran"), 2, "'sched:sched_switch'");
    assert_refused(run_ktally("-e", "absent:handle_request", "true"), 2, "library; give a file's path");
    assert_refused(run_ktally("-e", "sched_switch", "--", "echo", "ran"), 2, "sched:sched_switch");
}

static struct process *start_waiting(void)
{
    struct process *target = start(workload("occurrences"), "100", "wait");
    await_output(target, "ready");
    return target;
}

DEFINE_TEST(events_bound_to_tasks_see_nothing_else)
{
    struct process *target = start_waiting();
    struct process *ktally = start_sampling("--format", "json", "--per-task", "-e", "faults:period=1", "--by",
                                            "func", "-p", text("%d", target->pid));
    run_ok(workload("occurrences"), "100");
    finish(target);
    json_t *report = report_of(finish(ktally));
    assert_count(report, 100, 101, "func", "touch");
    assert_in_report(report, event_number(report, "filtered"), 0, 0);

    const char *once = text("%s 30", workload("occurrences"));
    report = profile_json("--per-task", "-e", "faults:period=1", "--by", "func", "--", "sh", "-c",
                          text("%s; %s; true", once, once));
    assert_count(report, 60, 62, "func", "touch");
}

static void assert_saw_everything(const json_t *report)
{
    assert_in_report(report, event_number_at(report, 0, "counted"), 100, 100);
    assert_in_report(report, event_number_at(report, 1, "counted"), 200, 200);
    assert_in_report(report, count_of_event(report, 2, "touch"), 100, 101);
}

DEFINE_TEST(two_ktallys_share_their_events)
{
    struct process *target = start_waiting();
    const char *pid = text("%d", target->pid), *events = text("%s," WRITES ",faults:period=1", probe());
    struct process *whole = start_sampling("--format", "json", "-a", "--where", text("pid == %s", pid), "-e",
                                           events, "--by", "func");
    struct process *one = start_sampling("--format", "json", "-p", pid, "-e", events, "--by", "func");
    finish(target);
    assert_saw_everything(report_of(finish(one)));
    assert_saw_everything(report_of(stop(whole, SIGINT)));
}

DEFINE_TEST(list_shows_what_can_be_measured)
{
    const char *all = expect_status(run_ktally("list"), 0)->out;
    assert_contains(all, "\npage-faults ");
    assert_contains(all, "\nsched:sched_switch ");
    bool lists_cycles = strncmp(all, "cycles ", strlen("cycles ")) == 0;
    assert_int_equal(lists_cycles, run_ktally("-e", "cycles", "--", "true")->status == 0);
    const char *some = expect_status(run_ktally("list", "SCHED:*switch"), 0)->out;
    assert_contains(some, "sched:sched_switch");
    assert_lacks(some, "page-faults");
    assert_refused(run_ktally("list", "no-such-event"), 1, "no-such-event");
    assert_refused(run_ktally("list", "-v", "page-fualts"), 2, "did you mean 'page-faults'");
#ifdef __x86_64__
    assert_contains(run_ktally("list", "-v", "amd64_k8_revg::DISPATCH_STALLS")->out, "raw 0xd1");
    assert_contains(run_ktally("list", "-v", "skl::LD_BLOCKS")->out, "unit mask  STORE_FORWARD (0x02");
    assert_contains(run_ktally("list", "amd64_k8_revg::")->out, "amd64_k8_revg::CPU_CLK_UNHALTED");
#endif
}

DEFINE_TEST(info_gives_a_remedy_for_what_is_missing)
{
    const char *as_root = expect_status(run_ktally("info"), 0)->out;
    assert_contains(as_root, "perf_event programs          yes");
    assert_lacks(as_root, "sudo");
    assert_int_equal(!strstr(as_root, "model events"), !strstr(as_root, ", core,"));
    const char *copy = temp_path("ktally");
    copy_program(ktally_path(), copy);
    run_ok("chmod", "755", text("%.*s", (int)(strrchr(copy, '/') - copy), copy));
    uid_t nobody = 65534;
    const char *as_user = expect_status(finish(start_args(ARGS(copy, "info"), become_user, &nobody)), 0)->out;
    assert_contains(
        as_user,
        "CAP_BPF                      no\n                               remedy: run ktally with sudo");
}

RUN_TESTS(TEST(each_kind_of_event_counts_exactly_in_its_own_column), TEST(a_period_takes_every_nth_hit),
          TEST(a_system_call_belongs_to_its_wrapper),
          TEST(an_indirect_function_of_a_named_library_counts_its_calls),
          TEST(faults_are_told_apart_by_address_and_page), TEST(time_slices_keep_bursts_apart),
          TEST(a_key_that_the_event_cannot_supply_is_refused),
          TEST_IF(!in_guest(), the_highest_frequency_is_the_kernels),
          TEST(a_wrong_tracepoint_is_refused_before_the_command_runs),
          TEST(events_bound_to_tasks_see_nothing_else), TEST(two_ktallys_share_their_events),
          TEST(list_shows_what_can_be_measured), TEST(info_gives_a_remedy_for_what_is_missing))
