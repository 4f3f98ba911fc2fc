// Parses the arguments of the commands that read saved profiles, and prints the view that they ask for.
#include "cli/saved_options.h"

#include "base/clock.h"
#include "base/error.h"
#include "cli/arguments.h"
#include "cli/default_file.h"
#include "cli/filter_options.h"
#include "profile/timeline.h"
#include "profile/window_sum.h"
#include "report/format.h"
#include "report/view_reduction.h"

enum {
    OPTION_SLICE = 0x2280
};

static bool use_default_file(struct saved_options *options)
{
    if (!options->has_default_file)
        return fail_usage("no file was given; name a profile that `ktally record -o FILE` saved");
    array_push(&options->paths, DEFAULT_FILE);
    return default_file_check_exists();
}

// NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the type
static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct saved_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->shown.view.filter;
        state->child_inputs[1] = &options->shown;
        state->child_inputs[2] = &options->range;
        return 0;
    case ARGP_KEY_ARG:
        array_push(&options->paths, text);
        return 0;
    case ARGP_KEY_NO_ARGS:
        return require(options->paths.count || use_default_file(options));
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp saved_options_parser = {
    .parser = parse_option,
    .children = (const struct argp_child[]){{.argp = &filter_options_parser},
                                            {.argp = &view_options_parser},
                                            {.argp = &range_options_parser},
                                            {0}},
};

// NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the type
static error_t parse_slice(int key, char *text, struct argp_state *state)
{
    struct saved_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = options;
        return 0;
    case OPTION_SLICE:
        return require(parse_duration("--slice", text, &options->slice_ns));
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp saved_sum_parser = {
    .options =
        (const struct argp_option[]){
            {"slice", OPTION_SLICE, "DURATION", 0,
             "The step of --by time (default: a file's own, or one that suits a folder's range)", 1},
            {0}},
    .parser = parse_slice,
    .children = (const struct argp_child[]){{.argp = &saved_options_parser}, {0}},
};

void saved_options_free(struct saved_options *options)
{
    view_options_free(&options->shown);
    array_free(&options->paths);
}

static bool goes_by_time(const struct view *view)
{
    return view_needed_keys(view) & KEY_BIT(KEY_TIME);
}

static bool choose_slices(const struct view *view, struct saved_request *request)
{
    if (view_format(view)->print == html_print)
        request->most_slices = MOST_SLICES_IN_PAGE;
    else if (goes_by_time(view) || (request->slice_ns && view_format(view)->print == pprof_print))
        request->most_slices = MOST_SLICES_IN_TABLE;
    return request->most_slices || !request->slice_ns ||
           fail_usage("--slice sets the step of the key time; add time to --by");
}

static bool reads_folder(const struct saved_options *options)
{
    array_each (path, &options->paths)
        if (saved_input_is_folder(*path))
            return true;
    return false;
}

// Other rows give their time in seconds from the start, which the user of a folder or a range has not seen.
static void explain_time(const struct saved_options *options, const struct profile *profile)
{
    bool is_plain_file = options->paths.count == 1 && !options->range.since && !reads_folder(options);
    if (is_plain_file || !goes_by_time(&options->shown.view) || !profile->slice_ns)
        return;
    SCOPED_MEMORY char *start = time_describe(profile->start_ns);
    SCOPED_MEMORY char *slice = slice_describe(profile->slice_ns);
    if (profile->shows_clock_times)
        warning("time is the local time at the start, in slices of %s; --slice sets their length", slice);
    else
        warning("time is in seconds from %s, in slices of %s; --slice sets their length", start, slice);
}

int saved_options_print(const struct saved_options *options)
{
    const struct view *view = &options->shown.view;
    SCOPED_REDUCTION struct reduction reduction = view_reduction(view);
    struct saved_request request = {.slice_ns = options->slice_ns,
                                    .reduction = view_reads_everything(view) ? NULL : &reduction};
    if (!parse_relative_range(options->range.since, options->range.until, clock_ns(CLOCK_REALTIME),
                              &request.range) ||
        !choose_slices(view, &request))
        return error_report();
    SCOPED_OUTPUT struct output *output = output_open(options->shown.output_path);
    SCOPED_PROFILE struct profile *profile =
        output ? saved_input_read(options->paths.items, options->paths.count, &request) : NULL;
    if (!profile)
        return error_report();
    profile->shows_clock_times = reads_folder(options) && view_format(view)->print == table_print &&
                                 profile->slice_ns % NS_PER_SECOND == 0;
    explain_time(options, profile);
    return view_print(view, profile, output_stream(output)) && output_commit(output) ? EXIT_SUCCESS
                                                                                     : error_report();
}
