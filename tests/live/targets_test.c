// Which tasks are sampled. Each takes a different power of two of page faults, so a sum tells which counted.
#include <elf.h>
#include <signal.h>

#include "tests/support/live.h"

static const char *pid_of(const struct process *process)
{
    return text("%d", process->pid);
}

static void let_finish(struct process *actor)
{
    expect_status(actor, 0);
}

DEFINE_TEST(a_command_brings_its_descendants_and_no_one_else)
{
    struct process *bystander = start_actor("wait touch 1024");
    struct process *ktally = start_sampling_args(join_args(
        ARGS(COUNT_FAULTS, "--"), act("wait touch 1 thread [ touch 2 fork [ touch 4 ] join ] fork [ "
                                      "touch 8 fork [ touch 16 ] join ] join")));
    let_finish(bystander);
    json_t *report = report_of(ktally);
    assert_touches(report, 31);
    check(event_number(report, "filtered.target") >= 1024);
}

// A program's first instruction is its interpreter's, and fetching it is a page fault.
DEFINE_TEST(a_command_is_sampled_from_its_first_instruction)
{
    json_t *report = profile_act("touch 1", COUNT_FAULTS, "--by", "comm,ip");
    const json_t *row = json_array_get(rows_where(report, "module", "*/ld-linux*"), 0);
    check(row);
    const Elf64_Ehdr *interpreter = (const void *)read_file(row_text(row, "module"), NULL);
    assert_count(report, 1, 1, "module", "*/ld-linux*", "ip", text("%#jx", (uintmax_t)interpreter->e_entry));
    assert_share(report, 100, 100, "comm", "act");
}

DEFINE_TEST(an_orphan_stays_a_target)
{
    // The subshell is gone before the orphan gets its line; `cat` holds the command until the orphan ends.
    const char *script = "{ (\"$0\" wait touch 64 <&3 &); echo orphaned >&2; } 3<&0 | cat >/dev/null";
    struct process *ktally = start_sampling(COUNT_FAULTS, "--", "sh", "-c", script, workload("act"));
    await_output(ktally, "orphaned\n");
    assert_touches(report_of(ktally), 64);
}

DEFINE_TEST(no_children_keeps_a_command_s_threads)
{
    assert_touches(
        profile_act("touch 1 thread [ touch 2 ] fork [ touch 4 ] join", COUNT_FAULTS, "--no-children"), 3);
}

static const char family[] = "thread [ say old wait touch 1 ] wait touch 2 thread [ touch 4 ] "
                             "fork [ touch 8 fork [ touch 16 ] join ] join";

DEFINE_TEST(a_process_brings_its_threads_and_later_children)
{
    struct process *target = start_actor(family), *bystander = start_actor("wait touch 1024");
    said(target, "old");
    struct process *ktally = start_sampling(COUNT_FAULTS, "-p", pid_of(target));
    let_finish(bystander);
    let_finish(target);
    assert_touches(report_of(ktally), 31);
}

DEFINE_TEST(no_children_keeps_a_process_s_threads)
{
    struct process *target = start_actor(family);
    struct process *ktally = start_sampling(COUNT_FAULTS, "--no-children", "-p", pid_of(target));
    let_finish(target);
    assert_touches(report_of(ktally), 7);
}

DEFINE_TEST(sampling_lasts_until_the_last_process_ends)
{
    struct process *first = start_actor("wait touch 1"), *last = start_actor("wait spin 200 touch 2");
    struct process *ktally = start_sampling(COUNT_FAULTS, "-p", text("%d,%d", first->pid, last->pid));
    let_finish(first);
    let_finish(last);
    assert_touches(report_of(ktally), 3);
}

DEFINE_TEST(a_thread_is_sampled_alone_until_it_ends)
{
    struct process *target = start_actor("thread [ say chosen wait thread [ touch 1 ] join touch 2 ] "
                                         "thread [ wait touch 4 ] join touch 8 spin 600000");
    struct process *ktally = start_sampling(COUNT_FAULTS, "-t", said(target, "chosen"));
    send_input(target, "go");
    assert_touches(report_of(ktally), 2);
}

DEFINE_TEST(a_reused_pid_is_not_a_target)
{
    struct process *parent = start_actor("fork [ say named wait touch 1 ] join");
    struct process *keeper = start_actor("wait fork [ say child touch 2 ] join say reaped wait");
    const char *named = said(parent, "named");
    struct process *ktally = start_sampling(COUNT_FAULTS, "-p", text("%s,%d", named, keeper->pid));
    let_finish(parent);
    send_input(keeper, "g");
    said(keeper, "reaped");
    const char *reuse =
        text("pid %s fork [ touch 4 ] pid %s fork [ touch 8 ] join", named, said(keeper, "child"));
    let_finish(start_args(act(reuse), NULL, NULL));
    let_finish(keeper);
    assert_touches(report_of(ktally), 3);
}

DEFINE_TEST(the_whole_system_is_sampled_while_a_command_runs)
{
    struct process *bystander = start_actor("wait touch 64");
    struct process *ktally = start_sampling(COUNT_FAULTS, "--by", "pid,func", "-a", "--", "cat");
    let_finish(bystander);
    json_t *report = report_of(ktally);
    assert_touches(report, 64, "pid", pid_of(bystander));
    assert_int_equal(event_number(report, "filtered.target"), 0);
}

DEFINE_TEST(comm_selects_by_the_whole_current_name)
{
    json_t *report =
        profile_act("touch 1 name web touch 2 thread [ name worker touch 4 ] join name web2 touch 8 "
                    "name we touch 16 name fifteen-letters touch 32",
                    COUNT_FAULTS, "--comm", "web", "--comm", "fifteen-letters-and-more");
    assert_touches(report, 2 + 4 + 32);
    check(event_number(report, "filtered.comm") >= 1 + 8 + 16);
}

DEFINE_TEST(uid_selects_by_name_or_number)
{
    json_t *report = profile_act("touch 1 fork [ user 65534 touch 2 ] fork [ user 4000000000 touch 4 ] "
                                 "fork [ user 12345 touch 8 ] join",
                                 COUNT_FAULTS, "--uid", "nobody", "--uid", "4000000000");
    assert_touches(report, 6);
    check(event_number(report, "filtered.uid") >= 9);
}

DEFINE_TEST(cgroup_selects_a_subtree_by_name_or_folder)
{
    const struct cgroup *chosen = scratch_cgroup(NULL), *below = scratch_cgroup(chosen),
                        *beside = scratch_cgroup(NULL);
    const char *steps = text("touch 1 cgroup %s touch 2 cgroup %s touch 4 cgroup %s touch 8", chosen->folder,
                             below->folder, beside->folder);
    assert_touches(profile_act(steps, COUNT_FAULTS, "--cgroup", chosen->folder), 6);

    struct process *ktally = start_sampling(COUNT_FAULTS, "--cgroup", chosen->name);
    let_finish(start_args(act(steps), NULL, NULL));
    json_t *report = report_of(stop(ktally, SIGINT));
    assert_touches(report, 6);
    check(event_number(report, "filtered.cgroup") >= 9);
}

DEFINE_TEST(filters_narrow_each_other)
{
    const char *steps = "fork [ user 12345 touch 1 name web touch 2 ] name web touch 4 join";
    assert_touches(profile_act(steps, COUNT_FAULTS, "--comm", "web", "--uid", "12345"), 2);
}

DEFINE_TEST(levels_select_user_or_kernel_code)
{
    const char *steps = "touch 512 fill 1024";
    json_t *user = profile_act(steps, COUNT_FAULTS, "--by", "level,func", "-u");
    assert_touches(user, 512);
    assert_share(user, 100, 100, "level", "user");
    check(event_number(user, "filtered.level") >= 1024);

    json_t *kernel = profile_act(steps, COUNT_FAULTS, "--by", "level,func", "-k");
    assert_share(kernel, 100, 100, "level", "kernel", "module", "kernel");
    assert_count(kernel, 1024, 1100, "level", "kernel");

    json_t *both = profile_act(steps, COUNT_FAULTS, "--by", "level,func", "-uk");
    assert_touches(both, 512, "level", "user");
    assert_count(both, 1024, 1100, "level", "kernel");
}

RUN_TESTS(TEST(a_command_brings_its_descendants_and_no_one_else),
          TEST(a_command_is_sampled_from_its_first_instruction), TEST(an_orphan_stays_a_target),
          TEST(no_children_keeps_a_command_s_threads), TEST(a_process_brings_its_threads_and_later_children),
          TEST(no_children_keeps_a_process_s_threads), TEST(sampling_lasts_until_the_last_process_ends),
          TEST(a_thread_is_sampled_alone_until_it_ends), TEST(a_reused_pid_is_not_a_target),
          TEST(the_whole_system_is_sampled_while_a_command_runs),
          TEST(comm_selects_by_the_whole_current_name), TEST(uid_selects_by_name_or_number),
          TEST(cgroup_selects_a_subtree_by_name_or_folder), TEST(filters_narrow_each_other),
          TEST(levels_select_user_or_kernel_code))
