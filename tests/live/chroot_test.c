#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include "tests/support/live.h"

static void enter_copy_of_root(const void *folder)
{
    check(unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
    check(mount("/", folder, NULL, MS_BIND | MS_REC, NULL) == 0 && chroot(folder) == 0 && chdir("/") == 0);
}

DEFINE_TEST(paths_are_those_of_ktally_s_own_root)
{
    const char *const *command = join_args(ARGS(ktally_path(), COUNT_FAULTS, "--"), act("touch 100"));
    json_t *report = report_of(start_args(command, enter_copy_of_root, temp_folder()));
    assert_touches(report, 100, "module", workload("act"));
}

RUN_TESTS(TEST(paths_are_those_of_ktally_s_own_root))
