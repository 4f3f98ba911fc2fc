// `ktally report`: prints the sum of saved profiles.
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/default_file.h"
#include "cli/saved_options.h"

// NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the type
static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct saved_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = options;
        return 0;
    case 'i':
        array_push(&options->paths, text);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options = (const struct argp_option[]){{"input", 'i', "FILE", 0, "Another way to name a file", 1}, {0}},
    .parser = parse_option,
    .args_doc = "[FILE...]\nDIR [--since TIME] [--until TIME]",
    .doc = "Print saved profiles, summed. A file is pprof, folded text or the output of `perf script`, "
           "gzipped or not; - is standard "
           "input. A folder is that of `ktally agent`. The default is a profile that is piped in, or "
           "else " DEFAULT_FILE "."
           "\vExamples:\n"
           "  ktally report run.pb.gz --by func\n"
           "  ktally report run.pb.gz --comm redis-server -k\n"
           "  ktally report run.pb.gz --callers malloc\n"
           "  ktally report hosts/*.pb.gz --by host,module\n"
           "  ktally report /var/lib/ktally --since 10m --until 5m\n"
           "  ktally report /var/lib/ktally --by time --slice 1h\n"
           "  ktally report run.pb.gz --since +2s --until +5s\n"
           "  ktally report stacks.folded -o flames.svg",
    .children = (const struct argp_child[]){{.argp = &saved_sum_parser}, {0}},
};

static int run(int argc, char **argv)
{
    SCOPED_SAVED_OPTIONS struct saved_options options = {.has_default_file = true};
    parse_arguments(&parser, argc, argv, &options);
    return saved_options_print(&options);
}

COMMAND("report", "Print saved profiles, summed", run);
