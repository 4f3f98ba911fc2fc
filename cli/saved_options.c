#include "cli/saved_options.h"

#include "base/error.h"
#include "cli/arguments.h"
#include "cli/filter_options.h"
#include "profile/merge.h"

// NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the type
static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct saved_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->shown.view.filter;
        state->child_inputs[1] = &options->shown;
        return 0;
    case ARGP_KEY_ARG:
        array_push(&options->paths, text);
        return 0;
    case ARGP_KEY_NO_ARGS:
        return require(fail_usage("no file was given; name a profile that `ktally record -o FILE` saved"));
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp saved_options_parser = {
    .parser = parse_option,
    .children =
        (const struct argp_child[]){{.argp = &filter_options_parser}, {.argp = &view_options_parser}, {0}},
};

void saved_options_free(struct saved_options *options)
{
    view_options_free(&options->shown);
    array_free(&options->paths);
}

int saved_options_print(const struct saved_options *options)
{
    SCOPED_OUTPUT struct output *output = output_open(options->shown.output_path);
    SCOPED_PROFILE struct profile *profile =
        output ? profile_load_all(options->paths.items, options->paths.count) : NULL;
    if (!profile || !view_print(&options->shown.view, profile, output_stream(output)) ||
        !output_commit(output))
        return error_report();
    return EXIT_SUCCESS;
}
