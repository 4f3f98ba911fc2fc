// Tests that a sample belongs to the file that was mapped there at that moment. The programs alpha and omega
// have the same code, addresses and build ID, and differ only in their function's name.
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/elf_fixtures.h"
#include "tests/support/live.h"

#define BY_FUNCTION "-u", "-e", "cpu-clock", "--by", "func"
#define profile_functions(...) profile_json(BY_FUNCTION, __VA_ARGS__)
#define profile_script(...) profile_functions("--", "sh", "-ec", text(__VA_ARGS__))

// Starting programs takes a share that varies, so the two functions are compared with each other.
static void assert_alpha_to_omega(const json_t *report, double percent)
{
    double alpha = (double)count_where(report, "func", "alpha"),
           omega = (double)count_where(report, "func", "omega");
    assert_in_report(report, alpha + omega, 200, 100000);
    assert_in_report(report, 100 * alpha / (alpha + omega), percent - 10, percent + 10);
}

static void assert_only(const json_t *report, const char *function, const char *never)
{
    assert_count(report, 100, 100000, "func", function);
    assert_count(report, 0, 0, "func", never);
}

static const char *copy_of(const char *fixture)
{
    const char *path = temp_path("program");
    copy_program(names_fixture(fixture), path);
    return path;
}

// Attaches to a workload that has said "ready", and lets it run to its end.
static json_t *profile_waiting(struct process *target)
{
    struct process *ktally = start_sampling("--format", "json", BY_FUNCTION, "-p", text("%d", target->pid));
    expect_status(finish(target), 0);
    return report_of(finish(ktally));
}

static struct process *start_waiting(const char *path)
{
    struct process *target = start(path, "200", "wait");
    await_output(target, "ready");
    return target;
}

DEFINE_TEST(every_kind_of_program_is_named_after_its_exit)
{
    static const char *const kinds[] = {"alpha", "pie", "static", "far",
#ifdef __x86_64__
                                        "i386"
#endif
    };
    const char *script = "";
    for (size_t index = 0; index < COUNT_OF(kinds); index++)
        script = text("%s%s 100\n", script, names_fixture(kinds[index]));
    json_t *report = profile_json("-u", "-e", "cpu-clock", "--", "sh", "-ec", script);
    for (size_t index = 0; index < COUNT_OF(kinds); index++) {
        const char *path = names_fixture(kinds[index]);
        assert_count(report, 60, 150, "func", "alpha", "module", path);
        json_t *row = json_array_get(rows_where(report, "func", "alpha", "module", path), 0);
        assert_int_equal(strtoull(row_text(row, "ip"), NULL, 0) - strtoull(row_text(row, "offset"), NULL, 0),
                         address_of(path, "alpha"));
    }
}

DEFINE_TEST(exec_at_the_same_addresses)
{
    const char *alpha = names_fixture("alpha"), *omega = names_fixture("omega");
    assert_int_equal(address_of(alpha, "alpha"), address_of(omega, "omega"));
    json_t *report = profile_functions("--", alpha, "300", "exec", omega, "100");
    assert_alpha_to_omega(report, 75);
    assert_count(report, 0, 0, "func", "alpha", "module", omega);
    assert_count(report, 0, 0, "func", "omega", "module", alpha);
}

DEFINE_TEST(dlclose_then_dlopen_at_the_same_address)
{
    assert_alpha_to_omega(profile_functions("--", names_fixture("plugin_host"), "20",
                                            names_fixture("alpha.so"), "15", names_fixture("omega.so"), "5"),
                          75);
}

DEFINE_TEST(a_program_deleted_before_sampling)
{
    const char *path = copy_of("alpha");
    struct process *target = start_waiting(path);
    check(unlink(path) == 0);
    assert_only(profile_waiting(target), "alpha", "omega");
}

DEFINE_TEST(a_program_replaced_while_it_runs)
{
    const char *path = copy_of("alpha");
    struct process *target = start_waiting(path);
    check(unlink(path) == 0);
    copy_program(names_fixture("omega"), path);
    assert_only(profile_waiting(target), "alpha", "omega");
}

// The new file is likely to get the inode number of the old.
DEFINE_TEST(a_program_replaced_between_two_runs)
{
    const char *path = copy_of("alpha");
    assert_alpha_to_omega(
        profile_script("%s 300; rm %s; cp %s %s; %s 100", path, path, names_fixture("omega"), path, path),
        75);
}

DEFINE_TEST(a_program_rewritten_in_place_between_two_runs)
{
    const char *path = copy_of("alpha");
    assert_alpha_to_omega(
        profile_script("%s 300; cat %s > %s; %s 100", path, names_fixture("omega"), path, path), 75);
}

DEFINE_TEST(a_program_rewritten_with_its_old_time_restored)
{
    const char *path = copy_of("alpha"), *stamp = temp_path("stamp");
    assert_alpha_to_omega(
        profile_script("touch %s; touch -r %s %s; %s 300; cat %s > %s; touch -r %s %s; %s 100", stamp, stamp,
                       path, path, names_fixture("omega"), path, stamp, path, path),
        75);
}

// Each program is too brief to be read before it changes, so a name may be missing. The command name tells
// which one ran.
DEFINE_TEST(brief_runs_of_a_changing_file_never_swap_names)
{
    const char *folder = temp_folder();
    check(symlink("program", text("%s/as-alpha", folder)) == 0 &&
          symlink("program", text("%s/as-omega", folder)) == 0);
    copy_program(names_fixture("alpha"), text("%s/program", folder));
    json_t *report = profile_json("-u", "-e", "cpu-clock", "--by", "comm,func", "--", "sh", "-ec",
                                  text("cd %s; for i in $(seq 20); do cat %s > program; ./as-alpha 3; cat %s "
                                       "> program; ./as-omega 3; done",
                                       folder, names_fixture("alpha"), names_fixture("omega")));
    assert_count(report, 30, 10000, "comm", "as-alpha");
    assert_count(report, 0, 0, "comm", "as-alpha", "func", "omega");
    assert_count(report, 0, 0, "comm", "as-omega", "func", "alpha");
}

// Stopping ktally stands in for a machine so busy that it comes late to the file.
DEFINE_TEST(a_library_rewritten_and_reloaded_before_it_is_read)
{
    const char *path = temp_path("plugin.so");
    struct process *target =
        start(names_fixture("reloader"), path, names_fixture("alpha.so"), names_fixture("omega.so"));
    await_output(target, "ready");
    struct process *ktally = start_sampling("--format", "json", BY_FUNCTION, "-p", text("%d", target->pid));
    check(kill(ktally->pid, SIGSTOP) == 0);
    send_input(target, "\n");
    await_output(target, "reloaded");
    check(kill(ktally->pid, SIGCONT) == 0);
    json_t *report = report_of(stop(ktally, SIGINT));
    assert_count(report, 100, 400, "module", path);
    assert_count(report, 0, 0, "func", "omega");
}

// Only the file's change time tells the second library from the first.
DEFINE_TEST(a_library_rewritten_and_reloaded_has_its_new_names)
{
    struct process *target = start(names_fixture("reloader"), temp_path("plugin.so"),
                                   names_fixture("alpha.so"), names_fixture("omega.so"));
    await_output(target, "ready");
    json_t *report = profile_waiting(target);
    assert_count(report, 100, 300, "func", "omega");
    assert_count(report, 0, 300, "func", "alpha");
}

static void enter_private_mounts(void)
{
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0)
        _exit(125);
}

// The context is a folder to mount, then the place for it.
static void cover_folder(const void *context)
{
    const char *const *folders = context;
    enter_private_mounts();
    if (mount(folders[0], folders[1], NULL, MS_BIND, NULL) != 0)
        _exit(125);
}

DEFINE_TEST(another_file_at_that_path_outside_the_mount_namespace)
{
    const char *inside = temp_folder(), *outside = temp_folder(), *path = text("%s/program", outside);
    copy_program(names_fixture("alpha"), text("%s/program", inside));
    copy_program(names_fixture("omega"), path);
    struct process *target = start_args(ARGS(path, "200", "wait"), cover_folder, ARGS(inside, outside));
    await_output(target, "ready");
    assert_only(profile_waiting(target), "alpha", "omega");
}

// The upper layer needs a file system that is not itself an overlay.
DEFINE_TEST(overlayfs_before_and_after_a_copy_up)
{
    const char *script =
        text("mount -t tmpfs none %1$s; cd %1$s; mkdir lower upper work merged; cp %2$s lower/program\n"
             "mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none merged\n"
             "merged/program 300; cat %3$s > merged/program; merged/program 100",
             temp_folder(), names_fixture("alpha"), names_fixture("omega"));
    assert_alpha_to_omega(profile_functions("--", "unshare", "-m", "sh", "-ec", script), 75);
}

DEFINE_TEST(two_images_with_fixed_times_on_one_loop_device)
{
    const char *folder = temp_folder();
    const char *build = text("cd %s; mkdir mounted alpha omega; cp %s alpha/program; cp %s omega/program\n"
                             "truncate -s 1M alpha/program omega/program\n"
                             "for name in alpha omega; do mksquashfs $name $name.image -all-time 0; done",
                             folder, names_fixture("alpha"), names_fixture("omega"));
    expect_status(run("sh", "-ec", build), 0);
    const char *script = text("cd %s; use() { mount -o loop,ro $1 mounted; mounted/program $2; }\n"
                              "use alpha.image 300; umount mounted; sleep 0.3; use omega.image 100",
                              folder);
    assert_alpha_to_omega(profile_functions("--", "unshare", "-m", "sh", "-ec", script), 75);
}

DEFINE_TEST(ktally_in_a_pid_namespace_and_the_target_deeper)
{
    const char *script = text("mount -t tmpfs none /tmp; %s 200; %s 200; sleep 0.3", "./alpha", "./jit");
    json_t *report = report_of(run("unshare", "-pf", "--mount-proc", ktally_path(), "--format", "json", "-u",
                                   "-e", "cpu-clock", "--by", "pid,func", "--", "unshare", "-mpf", "sh",
                                   "-ec", text("cd %s; %s", workload("names"), script)));
    assert_count(report, 100, 300, "func", "alpha");
    assert_count(report, 100, 400, "func", "compiled code");
    json_t *row = json_array_get(rows_where(report, "func", "alpha"), 0);
    assert_between(strtol(row_text(row, "pid"), NULL, 10), 4, 30);
}

DEFINE_TEST(a_main_thread_that_exits_first)
{
    const char *path = copy_of("orphan");
    struct process *target = start_waiting(path);
    check(unlink(path) == 0);
    json_t *report = profile_waiting(target);
    assert_share(report, 90, 100, "func", "survivor");
}

DEFINE_TEST(stripped_code_is_one_unnamed_row_unless_it_has_a_debug_file)
{
    const char *stripped = names_fixture("stripped"), *linked = names_fixture("linked");
    json_t *report = profile_script("%s 100; %s 100", stripped, linked);
    const char *start = text("%#llx", (unsigned long long)address_of(names_fixture("alpha"), "alpha"));
    assert_count(report, 60, 150, "module", stripped, "func", "null", "ip", start);
    assert_count(report, 0, 0, "module", stripped, "func", "alpha");
    assert_count(report, 60, 150, "module", linked, "func", "alpha");
}

DEFINE_TEST(plt_stubs_and_the_vdso)
{
    json_t *report =
        profile_json("-e", "page-faults", "-c", "1", "--by", "func", "--", names_fixture("calls"), "50");
    assert_count(report, 50, 50, "func", "getppid@plt");
    report = profile_functions("--", names_fixture("calls"), "300");
    assert_count(report, 20, 400, "module", "[vdso]");
    // Some kernels' clock_gettime only jumps to a function that the vDSO does not export.
    assert_int_equal(count_where(report, "module", "[vdso]"),
                     count_where(report, "module", "[vdso]", "func", "*clock_gettime") +
                         count_where(report, "module", "[vdso]", "func", "null"));
}

DEFINE_TEST(a_damaged_file_costs_only_its_own_names)
{
    const char *damaged = copy_of("omega"), *shrunk = copy_of("omega");
    size_t size;
    char *bytes = read_file(damaged, &size);
    size_t symbols = section_place(damaged, ".symtab").offset;
    memset(bytes + symbols, 0xee, size - symbols);
    write_file(damaged, bytes, size);
    check(truncate(shrunk, (off_t)symbols + 100) == 0);
    json_t *report =
        profile_script("%s 100; %s 100; : > %s; %s 200", damaged, shrunk, shrunk, names_fixture("alpha"));
    assert_only(report, "alpha", "omega");
    assert_count(report, 60, 200, "module", damaged, "func", "null");
    assert_count(report, 60, 200, "module", shrunk, "func", "null");
}

static void remove_file(void *path)
{
    unlink(path);
}

static json_t *profile_jit(const char *owner)
{
    struct process *ktally =
        run_ktally("--format", "json", BY_FUNCTION, "--", names_fixture("jit"), "200", owner);
    const char *map = strstr(ktally->err, "/tmp/perf-");
    check(map);
    defer(remove_file, text("%.*s", (int)strcspn(map, "\n"), map));
    return report_of(ktally);
}

DEFINE_TEST(the_later_entry_of_a_jit_map_wins)
{
    assert_only(profile_jit("0"), "compiled code", "replaced");
}

DEFINE_TEST(another_users_jit_map_is_not_read)
{
    json_t *report = profile_jit("54321");
    assert_count(report, 100, 400, "module", "[jit]", "func", "null");
    assert_count(report, 0, 0, "func", "compiled code");
}

DEFINE_TEST(two_jits_with_one_id_and_one_tmp)
{
    const char *script = text("cd %s; mount -t tmpfs none /tmp; unshare -pf ./jit 200\n"
                              "unshare -pf sh -c 'echo 0 1 next >/tmp/perf-$$.map'; sleep 0.7",
                              workload("names"));
    assert_only(profile_functions("--", "unshare", "-m", "sh", "-ec", script), "compiled code", "next");
}

DEFINE_TEST(a_jit_map_does_not_outlive_an_exec)
{
    const char *script = text("cd %s; mount -t tmpfs none /tmp; THEN_EXEC=1 ./jit 300", workload("names"));
    json_t *report = profile_functions("--", "unshare", "-m", "sh", "-ec", script);
    assert_share(report, 35, 60, "func", "compiled code");
}

DEFINE_TEST(a_jit_seen_from_a_time_namespace)
{
    const char *script = text("cd %s; mount -t tmpfs none /tmp; ./jit 200", workload("names"));
    json_t *report = report_of(run("unshare", "-T", "--monotonic=-10", ktally_path(), "--format", "json",
                                   BY_FUNCTION, "--", "unshare", "-m", "sh", "-ec", script));
    assert_only(report, "compiled code", "replaced");
}

DEFINE_TEST(ktally_under_chroot)
{
    const char *script = "mount --rbind / /mnt; exec chroot /mnt \"$@\"";
    const char *program = names_fixture("alpha");
    json_t *report = report_of(run("unshare", "-m", "sh", "-ec", script, "sh", ktally_path(), "--format",
                                   "json", BY_FUNCTION, "--", program, "100"));
    assert_share(report, 80, 100, "module", program);
}

DEFINE_TEST(a_child_from_before_ktally_is_not_the_command)
{
    const char *script = text("(sleep 1; exec %s 100) & exec \"$@\" -- sh -c '%s 200; sleep 2'",
                              names_fixture("omega"), names_fixture("alpha"));
    assert_only(report_of(run("sh", "-c", script, "sh", ktally_path(), "--format", "json", BY_FUNCTION)),
                "alpha", "omega");
}

RUN_TESTS(TEST(every_kind_of_program_is_named_after_its_exit), TEST(exec_at_the_same_addresses),
          TEST(dlclose_then_dlopen_at_the_same_address), TEST(a_program_deleted_before_sampling),
          TEST(a_program_replaced_while_it_runs), TEST(a_program_replaced_between_two_runs),
          TEST(a_program_rewritten_in_place_between_two_runs),
          TEST(a_program_rewritten_with_its_old_time_restored),
          TEST(brief_runs_of_a_changing_file_never_swap_names),
          TEST(a_library_rewritten_and_reloaded_before_it_is_read),
          TEST(a_library_rewritten_and_reloaded_has_its_new_names),
          TEST(another_file_at_that_path_outside_the_mount_namespace),
          TEST(overlayfs_before_and_after_a_copy_up), TEST(ktally_in_a_pid_namespace_and_the_target_deeper),
          TEST(a_main_thread_that_exits_first),
          TEST(stripped_code_is_one_unnamed_row_unless_it_has_a_debug_file), TEST(plt_stubs_and_the_vdso),
          TEST(a_damaged_file_costs_only_its_own_names), TEST(the_later_entry_of_a_jit_map_wins),
          TEST(another_users_jit_map_is_not_read), TEST(two_jits_with_one_id_and_one_tmp),
          TEST(a_jit_map_does_not_outlive_an_exec), TEST_IF(!in_guest(), ktally_under_chroot),
          TEST_IF(!in_guest(), a_jit_seen_from_a_time_namespace),
          TEST_IF(!in_guest(), a_child_from_before_ktally_is_not_the_command),
          TEST_IF(!in_guest(), two_images_with_fixed_times_on_one_loop_device))
