#include "cli/view_options.h"

#include "base/error.h"
#include "base/parse.h"
#include "base/spelling.h"
#include "report/format.h"

enum {
    OPTION_BY = 0x2000,
    OPTION_CUM,
    OPTION_SORT,
    OPTION_FORMAT,
};

static const struct argp_option option_table[] = {
    {.doc = "What to print:"},
    {"by", OPTION_BY, "KEY,...", 0,
     "Group by these keys (default ip): ip func module line pid tid comm uid cpu cgroup level time addr page "
     "mem",
     0},
    {"rows", 'n', "N", 0, "Print the first N rows, or all for 0 (default 30 in a table, else all)", 0},
    {"cum", OPTION_CUM, "PERCENT", 0, "Print rows up to this cumulative share", 0},
    {"sort", OPTION_SORT, "ORDER", 0, "Order rows by self (default) or inclusive share", 0},
    {"format", OPTION_FORMAT, "FORMAT", 0, "table (default), json or csv", 0},
    {"output", 'o', "FILE", 0, "Write to FILE; without --format, its extension decides", 0},
    {0},
};

static bool parse_keys(struct view *view, const char *text)
{
    static const char separators[] = ", \t\r\n";
    if (!text[strspn(text, separators)])
        return fail_usage("--by: the list is empty; give keys such as func or comm,ip");
    SCOPED_MEMORY char *copy = copy_string(text);
    char *rest;
    for (char *key = strtok_r(copy, separators, &rest); key; key = strtok_r(NULL, separators, &rest))
        array_push(&view->keys, copy_string(key));
    return true;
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

static bool parse_order(struct view *view, const char *text)
{
    static const char *const names[] = {[ORDER_BY_SELF] = "self", [ORDER_BY_INCLUSIVE] = "inclusive"};
    for (view->order = 0; view->order < COUNT_OF(names); view->order++)
        if (*text && strncasecmp(text, names[view->order], strlen(text)) == 0)
            return true;
    SCOPED_MEMORY char *advice = spelling_advice(text, names, COUNT_OF(names));
    return fail_usage("--sort: unknown order '%s'; %s", text, advice);
}

static bool parse_format(struct view *view, const char *text)
{
    view->format = format_find(text);
    return view->format;
}

static error_t checked(bool parsed)
{
    if (!parsed)
        exit(error_report());
    return 0;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct view_options *options = state->input;
    switch (key) {
    case OPTION_BY:
        return checked(parse_keys(&options->view, text));
    case 'n':
        return checked(parse_row_limit(&options->view, text));
    case OPTION_CUM:
        return checked(parse_cumulative_limit(&options->view, text));
    case OPTION_SORT:
        return checked(parse_order(&options->view, text));
    case OPTION_FORMAT:
        return checked(parse_format(&options->view, text));
    case 'o':
        options->output_path = text;
        return checked(*text || fail_usage("-o: the name is empty; give a file, or - for standard output"));
    case ARGP_KEY_END:
        if (!options->view.format && options->output_path)
            options->view.format = format_for_path(options->output_path);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp view_options_parser = {.options = option_table, .parser = parse_option};

void view_options_free(struct view_options *options)
{
    array_each (key, &options->view.keys)
        free(*key);
    array_free(&options->view.keys);
}
