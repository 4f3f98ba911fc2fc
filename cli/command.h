// A subcommand. Each one is a file that defines itself with COMMAND.
#pragma once

struct command {
    const char *name;
    const char *summary; // one line for `ktally --help`
    // argv[0] is "ktally NAME". Returns the exit status.
    int (*run)(int argc, char **argv);
};

// The linker gathers these, so a build has exactly the commands whose files it links.
#define COMMAND(command_name, command_summary, function)                                                     \
    static const struct command command = {command_name, command_summary, function};                         \
    static const struct command *const command_entry __attribute__((used, section("commands"))) = &command

// NULL if there is none. The name "" is ktally without a subcommand.
const struct command *command_find(const char *name);

// NULL if no name is close.
const char *command_nearest_name(const char *typed);

// A list for --help. The caller frees it.
char *commands_describe(void);
