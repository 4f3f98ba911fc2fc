// Tests the agent's windows, its folder and the ways in which it ends.
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "agent/store.h"
#include "base/clock.h"
#include "base/error.h"
#include "tests/support/agent.h"
#include "tests/support/profiles.h"

#define CONTAINER "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

enum {
    OTHER_USER = 54321
};

static void assert_windows_abut(const char *folder)
{
    SCOPED_FD int fd = open(folder, O_PATH | O_CLOEXEC);
    SCOPED_ARRAY window_list windows = {0};
    check(window_folder_list(fd, &windows));
    uint64_t end_ns = 0;
    array_each (window, &windows) {
        enum left_out_reason why_not;
        const struct profile *profile = owned(window_load(fd, window, &why_not));
        assert_int_equal(profile->start_ns, end_ns ?: profile->start_ns);
        end_ns = profile->start_ns + profile->duration_ns;
    }
}

DEFINE_TEST(a_million_faults_across_windows_add_up_exactly)
{
    struct agent *agent = start_agent(EVERY_AGENT_FAULT, "--interval", "200ms");
    uint64_t faults = in_guest() ? 20000 : 1000000, by_kernel = 0;
    for (int part = 0; part < 2; part++) {
        struct process *actor = finish(start_acting(agent, text("audit %d", (int)faults / 2)));
        by_kernel += strtoull(expect_status(actor, 0)->out, NULL, 10);
        await_more_windows(agent->folder, 1);
    }
    stop_agent(agent);
    json_t *report = folder_report(agent->folder, "--by", "func");
    assert_count(report, faults, by_kernel, "func", "touch");
    assert_int_equal(event_number(report, "lost"), 0);
    check(window_count(agent->folder) >= 3);
    assert_windows_abut(agent->folder);
}

DEFINE_TEST(sigterm_writes_the_open_window_at_97_hz_with_stacks)
{
    struct agent *agent = start_agent("-e", "cpu-clock", "--budget", "100");
    perform(agent, "spin 500");
    assert_int_equal(window_count(agent->folder), 0);
    stop_agent(agent);
    assert_int_equal(window_count(agent->folder), 1);
    assert_contains(run_ok(ktally_path(), "report", agent->folder)->out, "at 97 Hz");
    const char *stacks = run_ok(ktally_path(), "report", agent->folder, "--format", "folded")->out;
    assert_contains(stacks, "act;_start;");
    assert_contains(stacks, ";spin ");
}

DEFINE_TEST(after_sigkill_every_file_is_whole_and_the_folder_is_free)
{
    struct agent *agent = new_agent();
    start_acting(agent, "spin 100000");
    for (int round = 0; round < 8; round++) {
        launch_agent(agent, ARGS("--interval", "10ms"), NULL);
        await_more_windows(agent->folder, 2);
        usleep(round * 1300);
        assert_int_equal(stop(agent->process, SIGKILL)->status, 128 + SIGKILL);
    }
    const char *files =
        run_ok("sh", "-c", "ls -A \"$0\" | grep -cvx -e .lock -e .ages -e .ages.new", agent->folder)->out;
    assert_int_equal(strtoul(files, NULL, 10), window_count(agent->folder));
    run_ok("sh", "-c", "gzip -t \"$0\"/*", agent->folder);
    folder_report(agent->folder, "--by", "func");
}

DEFINE_TEST(a_second_agent_is_refused)
{
    struct agent *agent = start_agent(EVERY_AGENT_FAULT);
    assert_refused(run_ktally("agent", "--dir", text("%s/", agent->folder), "--", "true"), 1, "another agent",
                   "--dir");
    perform(agent, "touch 100");
    stop_agent(agent);
    assert_touches(folder_report(agent->folder, "--by", "func"), 100);
}

DEFINE_TEST(a_full_disk_is_reported_and_survived)
{
    struct agent *agent = new_agent();
    agent->folder = small_disk();
    const char *filler = fill_disk(agent->folder);
    launch_agent(agent, ARGS(EVERY_AGENT_FAULT, "--interval", "200ms"), NULL);
    perform(agent, "touch 1000");
    await_output(agent->process, "No space left on device");
    assert_int_equal(window_count(agent->folder), 0);
    check(unlink(filler) == 0);
    await_output(agent->process, "works again");
    perform(agent, "touch 500");
    stop_agent(agent);
    assert_touches(folder_report(agent->folder, "--by", "func"), 1500);
    assert_windows_abut(agent->folder);
}

static struct profile *window_of(uint64_t samples, uint64_t second)
{
    struct profile *window = test_profile("cpu-clock", true);
    add_samples(window, "main;work", "comm=server", samples);
    add_dropped(window, TALLY_FILTERED, "idle", 5);
    window->start_ns = second * NS_PER_SECOND;
    return window;
}

DEFINE_SCOPED(struct store *, store_free)

DEFINE_TEST(windows_past_the_bound_are_accounted_for_as_lost)
{
    const char *disk = small_disk(), *filler = fill_disk(disk);
    SCOPED(folder_close) struct folder folder;
    check(folder_open(&folder, disk));
    SCOPED(store_free_scoped) struct store *store = store_new(&folder, (struct retention){0}, 16000);
    for (uint64_t second = 1; second <= 20; second++)
        store_add(store, window_of(10, second));
    struct store_counters counters = store_counters(store);
    assert_int_equal(counters.waiting, 3);
    assert_int_equal(counters.dropped_samples, 170);
    check(unlink(filler) == 0 && store_finish(store, window_of(10, 21)));
    json_t *report = folder_report(disk, "--by", "func");
    assert_int_equal(event_number(report, "seen"), 21 * 15);
    assert_int_equal(event_number(report, "lost.unwritten"), 170);
    assert_int_equal(event_number(report, "counted"), 40);

    fill_disk(disk);
    check(!store_finish(store, window_of(7, 22)));
    assert_contains(error_message(), "7 samples in 1 window");
}

static const char *old_window(const char *folder, uint64_t second)
{
    char name[WINDOW_NAME_SIZE];
    window_name(name, second * NS_PER_SECOND, NS_PER_SECOND);
    return text("%s/%s", folder, name);
}

DEFINE_TEST(retention_deletes_only_its_own_files)
{
    struct agent *agent = new_agent();
    const char *folder = agent->folder, *target = temp_path("target");
    const char *kept[] = {text("%s/run.pb.gz", folder),
                          text("%s.copy", old_window(folder, 1)),
                          target,
                          old_window(folder, 2),
                          old_window(folder, 3),
                          old_window(folder, 4),
                          old_window(folder, 5)};
    check(mkdir(folder, 0) == 0 && chmod(folder, 01777) == 0);
    for (size_t i = 0; i < 4; i++)
        write_text(kept[i], "not the agent's");
    check(chown(kept[3], OTHER_USER, OTHER_USER) == 0 && symlink(target, kept[4]) == 0 &&
          mkfifo(kept[5], 0600) == 0 && mkdir(kept[6], 0700) == 0);
    write_text(old_window(folder, 1), "the agent's");
    assert_refused(run_ktally("report", folder), 1,
                   text("the window '%s': ", basename(old_window(folder, 1))));
    launch_agent(agent, ARGS("--keep", "0.001ms", "--interval", "200ms"), NULL);
    assert_contains(await_output(agent->process, "past --keep: deleted"), "neither deleted nor shipped");
    stop_agent(agent);
    check(access(old_window(folder, 1), F_OK) != 0);
    assert_int_equal(window_count(folder), 1);
    run_ok(ktally_path(), "agent", "--dir", folder, "--max-size", "1B", "--interval", "50ms", "--", "sleep",
           "0.3");
    assert_int_equal(window_count(folder), 1);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        check(access(kept[i], F_OK) == 0);
    folder_report(folder, "--by", "func");
}

DEFINE_TEST(planted_links_and_folders_are_not_followed)
{
    const char *victim = temp_folder(), *link = temp_path("link"), *theirs = temp_folder(),
               *shared = temp_folder();
    check(symlink(victim, link) == 0 && lchown(link, OTHER_USER, OTHER_USER) == 0);
    check(chown(theirs, OTHER_USER, OTHER_USER) == 0);
    check(symlink(text("%s/made", victim), text("%s/.lock", shared)) == 0);
    assert_refused(run_ktally("agent", "--dir", text("%s/a/b", link), "--", "true"), 1, "symbolic link");
    assert_refused(run_ktally("agent", "--dir", theirs, "--", "true"), 1, "another user's");
    assert_refused(run_ktally("agent", "--dir", shared, "--", "true"), 1, ".lock", "remove it");
    assert_string_equal(run_ok("ls", "-A", victim)->out, "");
}

static void remove_folder(void *path)
{
    AWAIT(rmdir(path) == 0);
}

DEFINE_TEST(samples_carry_host_labels_cgroup_container_and_unit)
{
    struct agent *agent = start_agent(EVERY_AGENT_FAULT, "--label", "env=prod eu", "--label", "rack=7");
    const char *units[] = {"web.service", "docker-" CONTAINER ".scope"};
    for (int i = 0; i < 2; i++) {
        char *folder = text("%s/%s", agent->cgroup->folder, units[i]);
        check(mkdir(folder, 0755) == 0);
        perform(agent, text("cgroup %s touch %d", (char *)defer(remove_folder, folder), 100 * (i + 1)));
    }
    stop_agent(agent);
    struct utsname system;
    check(uname(&system) == 0);
    json_t *report = folder_report(agent->folder, "--by", "func,host,env,rack,cgroup,container,unit");
    assert_touches(report, 300, "host", system.nodename, "env", "prod eu", "rack", "7");
    assert_touches(report, 100, "unit", units[0], "container", "null", "cgroup",
                   text("%s/%s", agent->cgroup->name, units[0]));
    assert_touches(report, 200, "unit", units[1], "container", CONTAINER);
}

DEFINE_TEST(a_command_gives_its_status_and_host_can_be_replaced)
{
    const char *folder = temp_path("made/on/demand");
    expect_status(run_ktally("agent", "--dir", folder, EVERY_AGENT_FAULT, "--label", "host=web1", "--by",
                             "cpu", "--", workload("act"), "touch", "100", "exit", "7"),
                  7);
    assert_touches(folder_report(folder, "--by", "func,host,cpu"), 100, "host", "web1");
    struct stat status;
    check(stat(folder, &status) == 0 && (status.st_mode & 0777) == 0700);
}

DEFINE_TEST(copies_of_a_program_keep_their_own_paths)
{
    struct agent *agent = start_agent(EVERY_AGENT_FAULT);
    const char *copies[] = {temp_path("one"), temp_path("two")};
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        copy_program(workload("act"), copies[i]);
        expect_status(finish(start_args(ARGS(copies[i], "touch", "100"), enter_cgroup, agent->cgroup)), 0);
    }
    stop_agent(agent);
    json_t *report = folder_report(agent->folder, "--by", "func");
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        assert_touches(report, 100, "module", copies[i]);
}

DEFINE_TEST(bad_usage_is_refused_before_anything_is_made)
{
    static const char *const cases[][3] = {{"--interval", "1ms", "10ms"},
                                           {"--max-size", "big", "500M"},
                                           {"--max-size", "0", "500M"},
                                           {"--max-size", "500", "needs a unit"},
                                           {"--keep", "forever", "duration"},
                                           {"--keep", "7", "30d"},
                                           {"--keep", "6M", "30d"},
                                           {"--label", "env", "env=prod"},
                                           {"--label", "pid=1", "own keys"},
                                           {"--budget", "0", "100"},
                                           {"--listen", "70000", "port"},
                                           {"--by", "fnc", "func"},
                                           {"--token-file", "token", "--listen"},
                                           {"--listen", "0.0.0.0:0", "--token-file"},
                                           {"--listen", "[::]:0", "--token-file"}};
    const char *folder = temp_path("windows");
    assert_refused(run_ktally("agent"), EXIT_USAGE, "--dir");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(run_ktally("agent", "--dir", folder, cases[i][0], cases[i][1], "--", "true"),
                       EXIT_USAGE, cases[i][2]);
    check(access(folder, F_OK) != 0);
}

RUN_TESTS(TEST(a_million_faults_across_windows_add_up_exactly),
          TEST(sigterm_writes_the_open_window_at_97_hz_with_stacks),
          TEST_IF(!in_guest(), after_sigkill_every_file_is_whole_and_the_folder_is_free),
          TEST_IF(!in_guest(), a_second_agent_is_refused), TEST(a_full_disk_is_reported_and_survived),
          TEST_IF(!in_guest(), windows_past_the_bound_are_accounted_for_as_lost),
          TEST_IF(!in_guest(), retention_deletes_only_its_own_files),
          TEST_IF(!in_guest(), planted_links_and_folders_are_not_followed),
          TEST(samples_carry_host_labels_cgroup_container_and_unit),
          TEST_IF(!in_guest(), a_command_gives_its_status_and_host_can_be_replaced),
          TEST_IF(!in_guest(), copies_of_a_program_keep_their_own_paths),
          TEST_IF(!in_guest(), bad_usage_is_refused_before_anything_is_made))
