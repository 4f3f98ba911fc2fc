// ktally without a subcommand: sample, then print the report.
#include "base/cleanup.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/sampling.h"

static char *append_commands(int key, const char *text, void *input __attribute__((unused)))
{
    if (key != ARGP_KEY_HELP_POST_DOC)
        return (char *)text;
    SCOPED_MEMORY char *commands = commands_describe();
    return format_string("%s\n\n%s", text, commands);
}

static const struct argp parser = {
    .parser = sampling_connect_children,
    .args_doc = "[-- COMMAND...]\nSUBCOMMAND [OPTION...]",
    .doc =
        "Sample a command, running processes or the whole system, and print where the time goes. The default "
        "event is cycles, or cpu-clock without a PMU, at 997 Hz."
        "\vExamples:\n"
        "  ktally -- ./program            the hottest instructions of a program\n"
        "  ktally -p 1234 --by func       a running process, until Ctrl-C\n"
        "  ktally -a -d 5 --by comm,func  the whole system, for five seconds\n"
        "  ktally -e page-faults -c 1 -- ./program\n"
        "                                 every page fault, by instruction",
    .children = sampling_children,
    .help_filter = append_commands,
};

static int sample_command(int argc, char **argv)
{
    struct sampling_options options = {0};
    parse_arguments(&parser, argc, argv, &options);
    return sample_and_print(&options);
}

COMMAND("", NULL, sample_command);
