#include "report/diff.h"
#include "base/error.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/saved_options.h"
#include "profile/file.h"

enum {
    OPTION_FAIL_ABOVE = 0x100
};

struct diff_options {
    struct saved_options saved;
    bool has_limit;
    double limit;
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct diff_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->saved;
        return 0;
    case OPTION_FAIL_ABOVE:
        options->has_limit = true;
        return require(parse_percent("--fail-above", text, &options->limit));
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options = (const struct argp_option[]){{"fail-above", OPTION_FAIL_ABOVE, "POINTS", 0,
                                             "Exit with status 1 if a share grew by more than this many "
                                             "percentage points, and by more than the noise",
                                             0},
                                            {0}},
    .parser = parse_option,
    .args_doc = "OLD NEW",
    .doc = "Compare the shares of two saved profiles, by function unless --by says otherwise."
           "\vExamples:\n"
           "  ktally diff before.pb.gz after.pb.gz\n"
           "  ktally diff before.pb.gz after.pb.gz -o change.svg\n"
           "  ktally diff main.pb.gz branch.pb.gz --fail-above 2",
    .children = (const struct argp_child[]){{.argp = &saved_options_parser}, {0}},
};

static bool compare(const struct diff_options *options)
{
    const struct saved_options *saved = &options->saved;
    if (saved->paths.count != 2)
        return fail_usage("diff takes two files; give the old profile, then the new one");
    if (!diff_check_view(&saved->shown.view))
        return false;
    SCOPED_OUTPUT struct output *output = output_open(saved->shown.output_path);
    SCOPED_PROFILE struct profile *old = output ? profile_load(saved->paths.items[0]) : NULL;
    SCOPED_PROFILE struct profile *new = old ? profile_load(saved->paths.items[1]) : NULL;
    SCOPED_DIFF struct diff *diff = new ? diff_new(&saved->shown.view, old, new) : NULL;
    if (!diff)
        return false;
    diff_print(diff, output_stream(output));
    return output_commit(output) && (!options->has_limit || diff_check_growth(diff, options->limit));
}

static int run(int argc, char **argv)
{
    struct diff_options options = {0};
    parse_arguments(&parser, argc, argv, &options);
    int status = compare(&options) ? EXIT_SUCCESS : error_report();
    saved_options_free(&options.saved);
    return status;
}

COMMAND("diff", "Compare two saved profiles", run);
