// Runs the examples of the manual, each page's in order and in a folder of their own. An example must
// succeed, and must print the column titles that the page shows for it. live/one_liners runs the one-liners.
#include <signal.h>

#include "base/text.h"
#include "tests/support/live.h"

struct reader {
    const char *setting; // shell commands that prepare for an example
    const char *command, *output;
    int titles_checked, commands_run;
};

static const char *after(const char *line, const char *prefix)
{
    return starts_with(line, prefix) ? line + strlen(prefix) : NULL;
}

static const char *without_spaces(const char *original)
{
    char *copy = text("%s", original), *end = copy;
    for (const char *at = original; *at; at++)
        if (*at != ' ')
            *end++ = *at;
    *end = '\0';
    return copy;
}

// These need a terminal, a server or another tool's recording, and have tests of their own.
static bool needs_more_than_a_folder(const char *command)
{
    for (const char *const *word = ARGS(" top ", " fleet ", "/var/lib/ktally", "pg.pb.gz", "perf.txt"); *word;
         word++)
        if (strstr(command, *word))
            return true;
    return false;
}

static const char *shortened(const char *command)
{
    const char *duration = strstr(command, " -d ");
    return duration ? text("%.*s -d 0.1%s", (int)(duration - command), command, strchrnul(duration + 4, ' '))
                    : command;
}

static void follow_command(struct reader *reader, const char *command)
{
    reader->command = command;
    reader->output = NULL;
    if (needs_more_than_a_folder(command)) {
        // The options before --help are still checked.
        run_ok("sh", "-c", text("%s; PID=$$; %s --help", reader->setting, command));
    } else {
        struct process *running = strstr(command, "$PID") ? start(workload("errands"), "wait") : NULL;
        const char *script =
            text("%s; PID=%d; %s", reader->setting, running ? running->pid : 0, shortened(command));
        reader->output = run_ok("sh", "-c", script)->out;
        if (running)
            stop(running, SIGKILL);
        reader->commands_run++;
    }
}

static void follow_line(struct reader *reader, const char *line)
{
    const char *typed = after(line, "$ ") ?: line, *command = after(typed, "sudo ") ?: typed;
    if (after(command, "ktally ")) {
        follow_command(reader, command);
    } else if (reader->output &&
               (after(line, "# counts") || after(line, "# seconds") || after(line, "# comm"))) {
        if (!strstr(without_spaces(reader->output), text("%s\n", without_spaces(line))))
            fail_test("the manual shows\n%s\nbut %s prints\n%s", line, reader->command, reader->output);
        reader->titles_checked++;
    }
}

static void follow_page(struct reader *reader, char *page)
{
    bool in_example = false;
    for (char *line; (line = strsep(&page, "\n"));)
        if (after(line, "```"))
            in_example = strcmp(line, "```sh") == 0 || strcmp(line, "```console") == 0;
        else if (in_example)
            follow_line(reader, line);
}

static const char *example_script(void)
{
    const char *start = strstr(read_file("docs/languages.md", NULL), "```python\n");
    check(start);
    start += strlen("```python\n");
    return text("%.*s", (int)strcspn(start, "`"), start);
}

DEFINE_TEST(every_example_runs_as_it_is_shown)
{
    const char *const *pages =
        ARGS("../README", "agent", "diff", "explore", "fleet", "format", "languages", "probes", "reports",
             "sampling", "saved-profiles", "stacks", "stat-and-trace", "symbols", "waits");

    struct reader reader = {0};
    for (; *pages; pages++) {
        const char *folder = temp_folder();
        copy_program(workload("errands"), text("%s/server", folder));
        write_text(text("%s/app.py", folder), example_script());
        reader.setting = text("set -e; cd %s; PATH=%s:/usr/bin:$PATH", folder, build_path("."));
        follow_page(&reader, read_file(text("docs/%s.md", *pages), NULL));
    }
    check(reader.commands_run >= 30 && reader.titles_checked >= 10);
}

RUN_TESTS(TEST(every_example_runs_as_it_is_shown))
