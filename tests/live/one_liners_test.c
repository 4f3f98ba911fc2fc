// Runs the commands of docs/one-liners.md: those that need kprobes or a PMU in the guest that has both, and
// the rest on the host.

#include "tests/support/libc.h"
#include "tests/support/live.h"

#define GUEST_HEADING "\n## With kprobes"

static const char *shortened(const char *command)
{
    const char *duration = strstr(command, " -d ");
    return duration ? text("%.*s -d %s%s", (int)(duration - command), command, in_guest() ? "1" : "0.5",
                           strchrnul(duration + 4, ' '))
                    : command;
}

static bool has_rows(char *output)
{
    for (char *line; (line = strsep(&output, "\n"));)
        if (*line != '#' && strpbrk(line, "123456789"))
            return true;
    return false;
}

static size_t run_commands(char *page)
{
    const char *folder = temp_folder(), *server = text("%s/server", folder);
    use_private_libc();
    copy_program(workload("errands"), server);
    const struct cgroup *cgroup = scratch_cgroup(NULL);
    pid_t pid = start_args(ARGS(server, "wait"), enter_cgroup, cgroup)->pid;
    const char *setting =
        text("set -e; cd %s; PATH=%s:$PATH PID=%d CGROUP=%s", folder, build_path("."), pid, cgroup->name);
    size_t count = 0;
    bool in_block = false;
    for (char *line; (line = strsep(&page, "\n"));) {
        in_block ^= strncmp(line, "```", strlen("```")) == 0;
        if (!in_block || strncmp(line, "ktally ", strlen("ktally ")) != 0)
            continue;
        const char *file = strstr(line, " -o ");
        char *output = run_ok("sh", "-c", text("%s; %s", setting, shortened(line)))->out;
        if (file)
            run_ok("test", "-s", text("%s/%.*s", folder, (int)strcspn(file + 4, " "), file + 4));
        else if (strstr(line, "-e block:")) // The machine need have no disk, or no work for it.
            assert_contains(output, " seen = ");
        else if (!has_rows(text("%s", output)))
            fail_test("no answer from %s:\n%s", line, output);
        count++;
    }
    return count;
}

DEFINE_TEST(every_question_gets_an_answer)
{
    char *page = read_file("docs/one-liners.md", NULL), *guest_part = strstr(page, GUEST_HEADING);
    check(guest_part);
    *guest_part++ = '\0';
    check(in_guest() ? run_commands(guest_part) >= 4 : run_commands(page) >= 40);
}

RUN_TESTS(TEST_IF(!in_guest() || has_emulated_pmu(), every_question_gets_an_answer))
