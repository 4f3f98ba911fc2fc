#include <linux/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "profile/file.h"
#include "tests/support/live.h"
#include "tests/support/profiles.h"

DEFINE_TEST(a_recording_reports_after_its_program_is_gone)
{
    const char *program = temp_path("split"), *path = temp_path("run.pb.gz");
    copy_program(workload("split"), program);
    run_ok(ktally_path(), "record", "-u", "-o", path, "--by", "cpu", "--", program, "1000");
    check(unlink(program) == 0);
    json_t *report = report_of(run_ktally("report", path, "--by", "func,comm,cpu", "--format", "json"));
    assert_share(report, 50, 70, "func", "heavy", "module", program, "comm", "split");
    assert_refused(run_ktally("report", path, "--by", "tid"), 2, "'tid' was not recorded");
}

static void drop_syslog(const void *unused)
{
    (void)unused;
    if (prctl(PR_CAPBSET_DROP, CAP_SYSLOG) != 0)
        _exit(EXIT_FAILURE);
}

static uint64_t saved_kernel_base(void (*prepare)(const void *))
{
    const char *path = temp_path("run.pb.gz");
    expect_status(finish(start_args(
                      ARGS(ktally_path(), "record", "-k", "-o", path, "--", workload("act"), "copy", "100"),
                      prepare, NULL)),
                  0);
    const struct profile *profile = owned(profile_load(path));
    array_each (module, &profile->modules) {
        if (strcmp(profile_string(profile, module->path), "kernel") == 0) {
            check(module->build_id && module->base);
            return module->base;
        }
    }
    fail_test("no sample is in the kernel");
}

DEFINE_TEST(the_kernel_is_identified_and_placed_even_if_it_hides_its_layout)
{
    assert_int_equal(saved_kernel_base(drop_syslog), saved_kernel_base(NULL));
}

RUN_TESTS(TEST(the_kernel_is_identified_and_placed_even_if_it_hides_its_layout),
          TEST(a_recording_reports_after_its_program_is_gone))
