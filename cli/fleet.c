// `ktally fleet`: prints the sum of many hosts' windows from ClickHouse, and creates or expires its tables.
#include "base/clock.h"
#include "base/error.h"
#include "cli/arguments.h"
#include "cli/choice.h"
#include "cli/clickhouse_options.h"
#include "cli/command.h"
#include "cli/filter_options.h"
#include "cli/view_options.h"
#include "fleet/query.h"
#include "fleet/schema.h"
#include "report/format.h"

enum {
    OPTION_SINCE = 0x100,
    OPTION_UNTIL,
    OPTION_HOST,
    OPTION_CREATE,
    OPTION_SCHEMA,
    OPTION_CLUSTER,
    OPTION_EXPIRE,
};

struct fleet_options {
    struct clickhouse_settings server;
    struct view_options shown;
    const char *since, *until, *cluster;
    struct fleet_query query;
    int action; // the option that asks for something other than a report, or 0
    uint64_t kept_ns;
};

static const struct argp_option option_table[] = {
    {"since", OPTION_SINCE, "TIME", 0, "From this time on, as in 10m, 14:30 or 2026-03-01 (default: 1h)", 1},
    {"until", OPTION_UNTIL, "TIME", 0, "Up to this time", 1},
    {"host", OPTION_HOST, "NAME,...", 0, "Only these hosts; * stands for anything", 1},
    {.doc = "Instead of printing a report:", .group = 9},
    {"create", OPTION_CREATE, NULL, 0, "Create the tables on this server", 0},
    {"schema", OPTION_SCHEMA, NULL, 0, "Print the SQL that creates the tables", 0},
    {"cluster", OPTION_CLUSTER, "NAME", 0, "With --create or --schema, shard the tables over this cluster",
     0},
    {"expire", OPTION_EXPIRE, "DURATION", 0, "Delete this server's data older than this, as in 30d", 0},
    {0},
};

static bool choose_action(struct fleet_options *options, int action)
{
    if (options->action && options->action != action)
        return fail_usage("--create, --schema and --expire exclude each other; give one");
    options->action = action;
    return true;
}

static bool check_options(struct fleet_options *options)
{
    if (!options->server.url && options->action != OPTION_SCHEMA)
        return fail_usage("no server was named; add --clickhouse URL, as in http://localhost:8123");
    if (options->cluster && options->action != OPTION_CREATE && options->action != OPTION_SCHEMA)
        return fail_usage("--cluster says how to make the tables; add --create or --schema");
    // These actions ignore filters. Someone who tries to expire one host's windows must not lose those of all
    // hosts.
    if (options->action && (options->since || options->until || options->query.hosts.count ||
                            !filter_is_empty(&options->shown.view.filter)))
        return fail_usage("--create, --schema and --expire apply to all windows; leave out the filters");
    const char *since = options->since ?: options->until ? NULL : "1h";
    struct time_range *range = &options->query.range;
    if (!parse_time_range(since, options->until, clock_ns(CLOCK_REALTIME), range))
        return false;
    if (!since && range->until_ns > NS_PER_HOUR)
        range->since_ns = range->until_ns - NS_PER_HOUR;
    return true;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct fleet_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->shown.view.filter;
        state->child_inputs[1] = &options->shown;
        state->child_inputs[2] = &options->server;
        return 0;
    case OPTION_SINCE:
        options->since = text;
        return 0;
    case OPTION_UNTIL:
        options->until = text;
        return 0;
    case OPTION_HOST:
        return require(parse_word_list("--host", text, &options->query.hosts));
    case OPTION_CLUSTER:
        options->cluster = text;
        return require(sql_is_plain_name(text) ||
                       fail_usage("--cluster: '%s' is not valid; use letters, digits, _ and -", text));
    case OPTION_EXPIRE:
        // A bare number is seconds elsewhere, but whoever types 30 here means days.
        return require(choose_action(options, key) && parse_duration("--expire", text, &options->kept_ns) &&
                       (options->kept_ns >= NS_PER_DAY ||
                        fail_usage("--expire: '%s' is less than a day; write it like 30d", text)));
    case OPTION_CREATE:
    case OPTION_SCHEMA:
        return require(choose_action(options, key));
    case ARGP_KEY_ARG:
        return require(fail_usage("fleet takes no file or command; name the server with --clickhouse URL"));
    case ARGP_KEY_END:
        return require(check_options(options));
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options = option_table,
    .parser = parse_option,
    .doc = "Print the sum of what agents have shipped to ClickHouse."
           "\vExamples:\n"
           "  ktally fleet --clickhouse URL --since 1h --by func\n"
           "  ktally fleet --clickhouse URL --by host,unit\n"
           "  ktally fleet --clickhouse URL --host 'web*' --label env=prod -o flames.svg\n"
           "  ktally fleet --clickhouse URL --expire 30d",
    .children = (const struct argp_child[]){{.argp = &filter_options_parser},
                                            {.argp = &view_options_parser},
                                            {.argp = &clickhouse_options_parser},
                                            {0}},
};

static void choose_keys(struct fleet_query *query, const struct view *view)
{
    array_each (name, &view->keys)
        key_list_add(&query->keys, *name);
    // A format may ask for pid and comm. Only comm means the same on every host, so only that is fetched.
    key_set needed = view_needed_keys(view);
    if (needed & KEY_BIT(KEY_COMM))
        key_list_add(&query->keys, key_name(KEY_COMM));
    query->needs_code = needed & CODE_KEYS;
    query->needs_fields = view_has_rows_of_fields(view) || view_format(view)->is_binary;
    query->wait_keys = view_keys_for_waits(view);
    // A thread's id means nothing without its host.
    if (view->filter.drops_idle_threads) {
        key_list_add(&query->keys, key_name(KEY_TID));
        key_list_add(&query->keys, HOST_LABEL);
    }
    query->filter = &view->filter;
}

static bool print_report(struct clickhouse *server, struct fleet_options *options)
{
    choose_keys(&options->query, &options->shown.view);
    SCOPED_OUTPUT struct output *output = output_open(options->shown.output_path);
    SCOPED_PROFILE struct profile *sum = output ? fleet_query_run(server, &options->query) : NULL;
    return sum && view_print(&options->shown.view, sum, output_stream(output)) && output_commit(output);
}

static bool print_schema(const struct fleet_options *options)
{
    SCOPED_OUTPUT struct output *output = output_open(options->shown.output_path);
    if (output)
        schema_print(clickhouse_database(&options->server), options->cluster, output_stream(output));
    return output && output_commit(output);
}

static bool expire(struct clickhouse *server, uint64_t kept_ns)
{
    size_t days;
    if (!schema_expire(server, kept_ns, &days))
        return false;
    printf("dropped %zu day%s\n", days, days == 1 ? "" : "s");
    return true;
}

static bool act(struct fleet_options *options)
{
    if (options->action == OPTION_SCHEMA)
        return print_schema(options);
    SCOPED_CLICKHOUSE struct clickhouse *server = clickhouse_new(&options->server);
    if (!server)
        return false;
    if (options->action == OPTION_CREATE)
        return schema_create(server, options->cluster);
    return options->action == OPTION_EXPIRE ? expire(server, options->kept_ns)
                                            : print_report(server, options);
}

static void fleet_options_free(struct fleet_options *options)
{
    view_options_free(&options->shown);
    string_list_free(&options->query.hosts);
    array_free(&options->query.keys);
}

static int run(int argc, char **argv)
{
    SCOPED(fleet_options_free) struct fleet_options options = {0};
    parse_arguments(&parser, argc, argv, &options);
    return act(&options) ? EXIT_SUCCESS : error_report();
}

COMMAND("fleet", "Print the sum of many hosts' profiles, from ClickHouse", run);
