#include <unistd.h>

#include "tests/support/live.h"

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

RUN_TESTS(TEST(a_recording_reports_after_its_program_is_gone))
