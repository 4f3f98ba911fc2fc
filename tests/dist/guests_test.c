// Runs the one file in guests that have busybox and no library, and on a kernel that is too old.
#include "tests/dist/one_file.h"

static const char *run_in_bare_guest(const char *guest, const char *machine, const char *command)
{
    const char *folder = temp_folder(), *ktally = text("%s/ktally", folder),
               *split = text("%s/split", folder);
    copy_program(one_file(machine), ktally);
    copy_program(static_split(machine), split);
    const char *job =
        text("set -e; [ -z \"$(find /lib* /usr /etc -name '*.so*' 2>/dev/null)\" ]; %s", command);
    return run_ok("env", "GUEST_IS_BARE=1", "tests/vm/boot", guest, folder, job, ktally, split,
                  "tests/dist/use-ktally")
        ->out;
}

DEFINE_TEST(it_works_on_x86_with_no_library)
{
    run_in_bare_guest("x86-6.1", "x86_64", "tests/dist/use-ktally ktally build/split");
}

DEFINE_TEST(it_works_on_arm64_with_no_library)
{
    run_in_bare_guest("arm64-6.12", "aarch64", "tests/dist/use-ktally ktally build/split");
}

DEFINE_TEST(an_old_kernel_is_refused_for_what_it_lacks)
{
    const char *said = run_in_bare_guest("x86-5.10", "x86_64",
                                         "for command in record stat; do ktally $command -d 1 2>error || "
                                         "echo \"$command $? $(cat error)\"; done; "
                                         "ktally info");
    for (const char *const *command = ARGS("record", "stat"); *command; command++)
        assert_contains(said, text("%s 1 ktally: this kernel lacks bpf_get_current_task_btf (Linux 5.11), "
                                   "atomic exchange (Linux 5.12), ",
                                   *command));
    assert_contains(said, "bpf_loop (Linux 5.17), bpf_copy_from_user_task (Linux 5.18), "
                          "maple trees of mappings (Linux 6.1); boot a newer kernel\n");
    assert_contains(said, "ring buffers                 yes");
    assert_contains(said, "bpf_loop                     no");
    assert_contains(said, "Linux 5.17, in commit e6f2dd0f8067");
}

RUN_TESTS(TEST(it_works_on_x86_with_no_library), TEST(it_works_on_arm64_with_no_library),
          TEST(an_old_kernel_is_refused_for_what_it_lacks))
