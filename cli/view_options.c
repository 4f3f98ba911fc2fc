// Parses the options that say what to print of a profile, in which format, and where.
#include "cli/view_options.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/parse.h"
#include "cli/arguments.h"
#include "cli/choice.h"
#include "cli/frame_options.h"
#include "cli/sort_option.h"
#include "cli/wait_options.h"
#include "report/format.h"

enum {
    OPTION_BY = 0x2000,
    OPTION_SUM,
    OPTION_HIST,
    OPTION_CUM,
    OPTION_FORMAT,
    OPTION_CALLERS,
    OPTION_CALLEES,
    OPTION_TREE,
    OPTION_PERCENT_LIMIT,
    OPTION_WHOLE_NAMES,
    OPTION_SHORT_NAMES,
    OPTION_STDIO,
    OPTION_FOCUS,
    OPTION_IGNORE,
    OPTION_WEIGHTS,
    OPTION_SYMFS,
    OPTION_NO_ANNOTATE,
};

#define SPACE_AND_NAME(id, name, ...) " " name

static const struct argp_option option_table[] = {
    {.doc = "What to print:", .group = 20},
    {"by", OPTION_BY, "KEY,...", 0,
     "Group by a probe's fields, such as arg0, args.NAME, str(FIELD) and retval, or by these keys (default "
     "ip; func in a table with stacks; comm,state,syscall,func for waits):" KEYS(SPACE_AND_NAME),
     0},
    {"sum", OPTION_SUM, "FIELD", 0, "Weigh each sample by a probe's field, such as args.count or duration",
     0},
    {"hist", OPTION_HIST, "FIELD", 0, "Show a field's distribution in each row, with percentiles", 0},
    {"rows", 'n', "N", 0, "Print the first N rows, or all for 0 (default 30 in a table, else all)", 0},
    {"cum", OPTION_CUM, "PERCENT", 0, "Print rows up to this cumulative share", 0},
    {"sort", 's', "ORDER", 0,
     "Order rows by self (default) or inclusive share; keys such as perf's comm,dso,sym work as --by", 0},
    {"callers", OPTION_CALLERS, "FUNC", 0, "Divide FUNC's time among the functions that call it", 0},
    {"callees", OPTION_CALLEES, "FUNC", 0, "Divide FUNC's time among the functions that it calls", 0},
    {"tree", OPTION_TREE, NULL, 0, "Print the call tree; with --callers, the tree of callers", 0},
    {"percent-limit", OPTION_PERCENT_LIMIT, "PERCENT", 0,
     "In a tree, leave out calls with less than this share (default 0.5)", 0},
    {"focus", OPTION_FOCUS, "REGEX", 0, "Keep only stacks in which a function matches, or has this name", 0},
    {"ignore", OPTION_IGNORE, "REGEX", 0, "Drop stacks in which a function matches", 0},
    {"whole-names", OPTION_WHOLE_NAMES, NULL, 0, "Do not shorten long names on a terminal", 0},
    {"short-names", OPTION_SHORT_NAMES, NULL, 0, "Shorten long names even in a pipe or a file", 0},
    {"stdio", OPTION_STDIO, NULL, 0, "Accepted as in perf; a table is the default", 0},
    {"format", OPTION_FORMAT, "FORMAT", 0, "table (default), json, csv, folded, svg, html or pprof", 0},
    {"weights", OPTION_WEIGHTS, NULL, 0, "In folded text, print summed periods instead of sample counts", 0},
    {"symfs", OPTION_SYMFS, "DIR", 0, "In html, look for binaries and sources under DIR first", 0},
    {"no-annotate", OPTION_NO_ANNOTATE, NULL, 0, "In html, leave out disassembly and source text", 0},
    {"output", 'o', "FILE", 0, "Write to FILE; without --format, its extension decides", 0},
    {0},
};

bool parse_field_option(const char *option, const char *text, const char **field)
{
    if (*field || strchr(text, ','))
        return fail_usage("%s takes one field; give each a run of its own", option);
    *field = text;
    return *text || fail_usage("%s: the value is empty; give a field, such as duration or arg0", option);
}

bool parse_folder(const char *what, const char *text, const char **folder)
{
    SCOPED_FD int fd = open(text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    *folder = text;
    return fd >= 0 || fail_usage("%s: cannot use '%s': %m; give a folder", what, text);
}

static bool parse_row_limit(struct view *view, const char *text)
{
    if (!parse_number("-n", text, 0, UINT32_MAX, &view->row_limit))
        return false;
    view->row_limit = view->row_limit ?: ALL_ROWS;
    return true;
}

bool parse_percent(const char *what, const char *text, double *percent)
{
    char *end;
    *percent = strtod(text, &end);
    if (end == text || end[strspn(end, " %")] || !(*percent >= 0 && *percent <= 100))
        return fail_usage("%s: '%s' is not valid; give a percentage up to 100, such as 90 or 2.5", what,
                          text);
    return true;
}

static bool parse_cumulative_limit(struct view *view, const char *text)
{
    return parse_percent("--cum", text, &view->cumulative_limit) &&
           (view->cumulative_limit > 0 ||
            fail_usage("--cum: 0 would print no row; give a larger percentage"));
}

static bool parse_format(struct view *view, const char *text)
{
    view->format = format_find(text);
    return view->format;
}

static bool parse_once(const char *what, const char **value, const char *text, const char *remedy)
{
    if (*value)
        return fail_usage("%s was given twice; %s", what, remedy);
    *value = text;
    return *text || fail_usage("%s: the value is empty; give a function's name", what);
}

static bool finish(struct view_options *options)
{
    if (!options->view.format && options->output_path)
        options->view.format = format_for_path(options->output_path);
    options->view.format = options->view.format ?: options->fallback_format;
    bool to_terminal =
        (!options->output_path || strcmp(options->output_path, "-") == 0) && isatty(STDOUT_FILENO);
    if (to_terminal && view_format(&options->view)->is_binary)
        return fail_usage("the %s format is not for a terminal; add -o FILE", options->view.format->name);
    options->view.shortens_names |= to_terminal && !options->wants_whole_names;
    return view_check_options(&options->view);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct view_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->view.filter;
        state->child_inputs[1] = &options->view.filter.frames;
        return 0;
    case OPTION_BY:
        return require(parse_word_list("--by", text, &options->view.keys));
    case OPTION_SUM:
        return require(parse_field_option("--sum", text, &options->view.summed));
    case OPTION_HIST:
        return require(parse_field_option("--hist", text, &options->view.distributed));
    case 'n':
        return require(parse_row_limit(&options->view, text));
    case OPTION_CUM:
        return require(parse_cumulative_limit(&options->view, text));
    case 's':
        return require(parse_sort_option(&options->view, text));
    case OPTION_FORMAT:
        return require(parse_format(&options->view, text));
    case OPTION_CALLERS:
        return require(parse_once("--callers", &options->view.filter.callers, text, "name one function"));
    case OPTION_CALLEES:
        return require(parse_once("--callees", &options->view.filter.callees, text, "name one function"));
    case OPTION_TREE:
        options->view.shows_tree = true;
        return 0;
    case OPTION_PERCENT_LIMIT:
        options->view.has_least_percent = true;
        return require(parse_percent("--percent-limit", text, &options->view.least_percent));
    case OPTION_WHOLE_NAMES:
    case OPTION_SHORT_NAMES:
        options->wants_whole_names = key == OPTION_WHOLE_NAMES;
        options->view.shortens_names = key == OPTION_SHORT_NAMES;
        return 0;
    case OPTION_STDIO:
        return 0;
    case OPTION_FOCUS:
        return require(parse_once("--focus", &options->view.filter.focus, text, "join the patterns with |"));
    case OPTION_IGNORE:
        return require(
            parse_once("--ignore", &options->view.filter.ignore, text, "join the patterns with |"));
    case OPTION_WEIGHTS:
        options->view.prints_weights = true;
        return 0;
    case OPTION_SYMFS:
        return require(parse_folder("--symfs", text, &options->view.symfs));
    case OPTION_NO_ANNOTATE:
        options->view.omits_code = true;
        return 0;
    case 'o':
        options->output_path = text;
        return require(*text || fail_usage("-o: the name is empty; give a file, or - for standard output"));
    case ARGP_KEY_END:
        return require(finish(options));
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp view_options_parser = {
    .options = option_table,
    .parser = parse_option,
    .children =
        (const struct argp_child[]){{.argp = &wait_options_parser}, {.argp = &frame_options_parser}, {0}},
};

void view_options_free(struct view_options *options)
{
    string_list_free(&options->view.keys);
    filter_free(&options->view.filter);
}
