// `ktally diff`: loads two saved profiles, or two ranges of time, and prints how they differ.
#include "report/diff/diff.h"

#include <math.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/default_file.h"
#include "cli/saved_options.h"

enum {
    OPTION_FAIL_ABOVE = 0x100,
    OPTION_FAIL_SLOWER,
    OPTION_SHARES,
    OPTION_TOTALS,
    OPTION_RATES,
    OPTION_OLD_SINCE,
    OPTION_OLD_UNTIL
};

struct limit {
    bool is_given;
    double value;
};

struct diff_options {
    struct saved_options saved;
    struct range_texts old_range;
    enum basis basis;
    bool shows_shares;
    struct limit share_limit, total_limit;
};

// Unlike a share, a total can grow by more than 100%.
static bool parse_growth(const char *text, double *percent)
{
    char *end;
    *percent = strtod(text, &end);
    return (end != text && (!*end || strcmp(end, "%") == 0) && isfinite(*percent) && *percent >= 0) ||
           fail_usage("--fail-slower: '%s' is not a percentage; give one such as 5 or 2.5%%", text);
}

static bool choose_basis(struct diff_options *options, enum basis basis)
{
    if (options->basis != BASIS_BEST && options->basis != basis)
        return fail_usage("--totals and --rates exclude each other; give one");
    options->basis = basis;
    return true;
}

static bool use_default_files(struct saved_options *saved)
{
    array_push(&saved->paths, EARLIER_DEFAULT_FILE);
    array_push(&saved->paths, DEFAULT_FILE);
    return access(EARLIER_DEFAULT_FILE, F_OK) == 0 ||
           fail_usage("no file was given, and this folder has no " EARLIER_DEFAULT_FILE
                      "; name two profiles, or run `ktally record` twice");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct diff_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->saved;
        return 0;
    case ARGP_KEY_NO_ARGS:
        return require(options->saved.paths.count || use_default_files(&options->saved));
    case OPTION_FAIL_ABOVE:
        options->share_limit.is_given = true;
        return require(parse_percent("--fail-above", text, &options->share_limit.value));
    case OPTION_FAIL_SLOWER:
        options->total_limit.is_given = true;
        return require(parse_growth(text, &options->total_limit.value));
    case OPTION_SHARES:
        options->shows_shares = true;
        return 0;
    case OPTION_TOTALS:
        return require(choose_basis(options, BASIS_TOTALS));
    case OPTION_RATES:
        return require(choose_basis(options, BASIS_RATES));
    case OPTION_OLD_SINCE:
        options->old_range.since = text;
        return 0;
    case OPTION_OLD_UNTIL:
        options->old_range.until = text;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"shares", OPTION_SHARES, NULL, 0, "Compare each row's share of the total, instead of its time",
             0},
            {"totals", OPTION_TOTALS, NULL, 0,
             "Compare totals: the default for commands that ran to their end", 0},
            {"rates", OPTION_RATES, NULL, 0,
             "Compare amounts per second: the default unless both commands ran to their end", 0},
            {"fail-slower", OPTION_FAIL_SLOWER, "PERCENT", 0,
             "Exit with status 1 if the total grew by more than this, and by more than the noise", 0},
            {"fail-above", OPTION_FAIL_ABOVE, "POINTS", 0,
             "Exit with status 1 if a share grew by more than this many "
             "percentage points, and by more than the noise",
             0},
            {"old-since", OPTION_OLD_SINCE, "TIME", 0,
             "The start of the old range, where --since and --until give the new one", 0},
            {"old-until", OPTION_OLD_UNTIL, "TIME", 0, "The end of the old range", 0},
            {0}},
    .parser = parse_option,
    .args_doc = "[OLD NEW]\nDIR --since TIME [--until TIME]",
    .doc = "Compare the time in two saved profiles, by function unless --by says otherwise. Given one "
           "folder of `ktally agent`, it compares a range with the equally long one before it. The default "
           "is " EARLIER_DEFAULT_FILE " and " DEFAULT_FILE "."
           "\vExamples:\n"
           "  ktally diff before.pb.gz after.pb.gz\n"
           "  ktally diff before.pb.gz after.pb.gz -o change.svg\n"
           "  ktally diff /var/lib/ktally --since 10m --old-since 25h --old-until 24h\n"
           "  ktally diff main.pb.gz branch.pb.gz --fail-slower 5",
    .children = (const struct argp_child[]){{.argp = &saved_options_parser}, {0}},
};

// Within one input, the old range by default ends where the new one starts, and is as long.
static bool complete_old_range(const struct range_texts *given, struct relative_range new, uint64_t now_ns,
                               struct relative_range *old)
{
    struct time_range *ends = &old->range;
    if (!given->until) {
        ends->until_ns = new.range.since_ns;
        old->until_is_offset = new.since_is_offset;
    }
    if (!given->since && new.since_is_offset == new.until_is_offset) {
        uint64_t length_ns = MIN(new.range.until_ns, MAX(now_ns, new.range.since_ns)) - new.range.since_ns;
        ends->since_ns = ends->until_ns - MIN(length_ns, ends->until_ns);
    }
    old->since_is_offset = given->since ? old->since_is_offset : old->until_is_offset;
    return old->since_is_offset != old->until_is_offset || ends->since_ns < ends->until_ns ||
           fail_usage("the old range is empty; start it before --since, or give --old-until");
}

static bool choose_ranges(const struct diff_options *options, struct saved_request *old_request,
                          struct relative_range *new)
{
    const struct saved_options *saved = &options->saved;
    const struct range_texts *given = &options->old_range;
    struct relative_range *old = &old_request->range;
    const char *first = saved->paths.items[0], *last = saved->paths.items[saved->paths.count - 1];
    if (saved->paths.count > 2 || (saved->paths.count == 1 && !saved->range.since))
        return fail_usage("diff takes two files, or one folder or file and --since; give the old profile, "
                          "then the new one");
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    if (!parse_relative_range(saved->range.since, saved->range.until, now_ns, new))
        return false;
    if (!parse_relative_range(given->since, given->until, now_ns, old))
        return fail_usage("in the old range: %s", error_message());
    if (strcmp(first, last) == 0 && saved->range.since) {
        old_request->range_name = given->until ? "the old range" : "the old range, which ends at --since";
        return complete_old_range(given, *new, now_ns, old);
    }
    // Between a file and a folder, the range is the folder's.
    bool first_is_folder = saved_input_is_folder(first), last_is_folder = saved_input_is_folder(last);
    if (given->since || given->until || (!first_is_folder && last_is_folder))
        return true;
    *old = *new;
    if (first_is_folder && !last_is_folder)
        *new = (struct relative_range){.range = ALL_TIME};
    return true;
}

// Only what the filters leave is kept, so that no side is in memory twice while the rest is done.
static bool load_side(struct diff *diff, enum side side, const char *const *path,
                      struct saved_request request, struct profile **profile)
{
    *profile = saved_input_read(path, 1, &request);
    if (!*profile)
        return false;
    // An older agent's windows name its command as their target, and do not say that they are only windows.
    if (saved_input_is_folder(*path) && (*profile)->runs.is_assumed)
        (*profile)->runs = (struct runs){0};
    if (!diff_set_side(diff, side, *profile))
        return false;
    if (diff->filtered[side])
        profile_free(TAKE(*profile));
    return true;
}

static bool compare(const struct diff_options *options)
{
    const struct saved_options *saved = &options->saved;
    struct saved_request old_request = {0}, new_request = {0};
    if (!choose_ranges(options, &old_request, &new_request.range) || !diff_check_view(&saved->shown.view))
        return false;
    SCOPED_OUTPUT struct output *output = output_open(saved->shown.output_path);
    SCOPED_PROFILE struct profile *old = NULL;
    SCOPED_PROFILE struct profile *new = NULL;
    SCOPED_DIFF struct diff *diff = diff_new(&saved->shown.view);
    diff->asked_basis = options->basis;
    diff->shows_shares = options->shows_shares;
    if (!output || !load_side(diff, SIDE_OLD, saved->paths.items, old_request, &old) ||
        !load_side(diff, SIDE_NEW, &saved->paths.items[saved->paths.count - 1], new_request, &new) ||
        !diff_compare(diff))
        return false;
    diff_print(diff, output_stream(output));
    return output_commit(output) &&
           (!options->total_limit.is_given || diff_check_total(diff, options->total_limit.value)) &&
           (!options->share_limit.is_given || diff_check_growth(diff, options->share_limit.value));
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
