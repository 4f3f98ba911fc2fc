// Tests the agent with fewer rights than the host's root has: as another user, and in a container.
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/small_file.h"
#include "tests/support/agent.h"

enum {
    AGENT_USER = 54321
};

#define BIT(capability) (UINT64_C(1) << (capability))
#define TO_SAMPLE (BIT(CAP_BPF) | BIT(CAP_PERFMON))
#define TO_NAME                                                                                              \
    (BIT(CAP_SYS_PTRACE) | BIT(CAP_DAC_READ_SEARCH) | BIT(CAP_CHECKPOINT_RESTORE) | BIT(CAP_SYSLOG))

static uint64_t granted;

// Changes the user and keeps some capabilities, as systemd's User= and AmbientCapabilities= do.
static void become_agent_user(const void *unused __attribute__((unused)))
{
    check(prctl(PR_SET_KEEPCAPS, 1) == 0);
    become_user(&(uid_t){AGENT_USER});
    uint32_t low = (uint32_t)granted, high = (uint32_t)(granted >> 32);
    struct __user_cap_data_struct sets[] = {{low, low, low}, {high, high, high}};
    check(syscall(SYS_capset, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0}, sets) == 0);
    for (int capability = 0; capability < 64; capability++)
        check(!(granted & BIT(capability)) ||
              prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0) == 0);
}

// The actor stays until a window has been written, as a server would.
static json_t *watch(struct agent *agent, const char *program)
{
    struct process *actor =
        start_args(ARGS(program, "wait", "touch", "100", "fill", "100", "say", "done", "wait"), enter_cgroup,
                   agent->cgroup);
    await_output(actor, "ready");
    check(strcmp(program, workload("act")) == 0 || unlink(program) == 0);
    send_input(actor, "g");
    await_output(actor, "done");
    await_more_windows(agent->folder, 2);
    stop_agent(agent);
    return folder_report(agent->folder, "--by", "func,level,host,cgroup");
}

static void assert_all_named(const json_t *report)
{
    assert_touches(report, 100);
    check(count_where(report, "level", "kernel") >= 100);
    assert_count(report, 0, 0, "level", "kernel", "func", "null");
}

static bool capabilities_suffice(void)
{
    SCOPED_MEMORY char *level = small_file_read("/proc/sys/kernel/perf_event_paranoid");
    return in_guest() || (level && strtol(level, NULL, 10) <= 2);
}

DEFINE_TEST(the_documented_capabilities_name_another_users_deleted_program)
{
    if (in_guest())
        change_setting("/proc/sys/kernel/perf_event_paranoid", "2");
    struct agent *agent = new_agent();
    agent->folder = temp_folder();
    check(chown(agent->folder, AGENT_USER, AGENT_USER) == 0);
    const char *program = temp_path("private");
    copy_program(workload("act"), program);
    check(chmod(program, 0700) == 0);
    granted = TO_SAMPLE | TO_NAME;
    assert_all_named(watch(
        launch_agent(agent, ARGS(EVERY_AGENT_FAULT, "--interval", "200ms"), become_agent_user), program));
}

// The container shares only the process ids with the host, and cannot see the host's programs.
static void enter_container(const void *unused __attribute__((unused)))
{
    own_mounts();
    check(unshare(CLONE_NEWUTS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWCGROUP) == 0);
    check(sethostname("box", 3) == 0);
    check(mount("tmpfs", build_path("tests/workloads"), "tmpfs", 0, NULL) == 0);
}

DEFINE_TEST(from_a_container_it_names_the_hosts_programs_and_cgroups)
{
    struct agent *agent =
        launch_agent(new_agent(), ARGS(EVERY_AGENT_FAULT, "--interval", "200ms"), enter_container);
    json_t *report = watch(agent, workload("act"));
    assert_all_named(report);
    assert_touches(report, 100, "host", "box", "cgroup", agent->cgroup->name);
}

static void lower_limits(const void *unused __attribute__((unused)))
{
    rlim_t descriptors = 96 + 2 * (rlim_t)sysconf(_SC_NPROCESSORS_ONLN);
    check(setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors, descriptors}) == 0);
    check(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0}) == 0);
    check(prctl(PR_CAPBSET_DROP, CAP_IPC_LOCK) == 0 && prctl(PR_CAPBSET_DROP, CAP_SYS_RESOURCE) == 0);
}

DEFINE_TEST(more_programs_than_descriptors_cost_no_window_and_no_name)
{
    enum {
        PROGRAMS = 120
    };
    struct agent *agent =
        launch_agent(new_agent(), ARGS(EVERY_AGENT_FAULT, "--interval", "1s"), lower_limits);
    const char *folder = temp_folder();
    for (int i = 0; i < PROGRAMS; i++) {
        const char *program = text("%s/%d", folder, i);
        copy_program(workload("act"), program);
        expect_status(finish(start_args(ARGS(program, "touch", "10"), enter_cgroup, agent->cgroup)), 0);
    }
    await_more_windows(agent->folder, 1);
    stop_agent(agent);
    assert_lacks(agent->process->err, "cannot");
    assert_touches(folder_report(agent->folder, "--by", "func"), 10 * PROGRAMS);
}

RUN_TESTS(TEST_IF(capabilities_suffice(), the_documented_capabilities_name_another_users_deleted_program),
          TEST(from_a_container_it_names_the_hosts_programs_and_cgroups),
          TEST(more_programs_than_descriptors_cost_no_window_and_no_name))
