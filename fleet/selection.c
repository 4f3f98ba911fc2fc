// Finds the windows that a query covers. A window is selected if its middle lies in the range. If none does,
// those that overlap the range are taken.
#include "fleet/selection.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text_stream.h"
#include "fleet/schema.h"

#define LAST_NS (INT32_MAX * NS_PER_SECOND * 2) // the latest time that ClickHouse's DateTime holds

static char *like_pattern(const char *wildcards)
{
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    for (const char *next = wildcards; *next; next++)
        fprintf(out, "%s%c", strchr("%_\\", *next) ? "\\" : "", *next == '*' ? '%' : *next);
    return text_stream_close(&stream);
}

static char *host_condition(const string_list *hosts)
{
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    array_each (host, hosts) {
        SCOPED_MEMORY char *pattern = strchr(*host, '*') ? like_pattern(*host) : NULL;
        SCOPED_MEMORY char *literal = sql_string(pattern ?: *host);
        fprintf(out, "%s host %s %s", host == hosts->items ? " AND (" : " OR", pattern ? "LIKE" : "=",
                literal);
    }
    fputs(hosts->count ? ")" : "", out);
    return text_stream_close(&stream);
}

static char *day_condition(uint64_t first_ns, uint64_t last_ns)
{
    return format_string("day >= toDate(%" PRIu64 ") AND day <= toDate(%" PRIu64 ")", first_ns / NS_PER_DAY,
                         last_ns / NS_PER_DAY);
}

// Returns a condition that the table's indexes can use, for windows whose middles lie between the two times.
static char *index_condition(uint64_t first_ns, uint64_t last_ns, const string_list *hosts)
{
    last_ns = last_ns < LAST_NS ? last_ns : LAST_NS;
    first_ns = first_ns < last_ns ? first_ns : last_ns;
    SCOPED_MEMORY char *days = day_condition(first_ns, last_ns);
    SCOPED_MEMORY char *on_hosts = host_condition(hosts);
    return format_string("%s AND hour >= toDateTime(%" PRIu64 ") AND hour <= toDateTime(%" PRIu64 ")%s", days,
                         (first_ns - first_ns % NS_PER_HOUR) / NS_PER_SECOND, last_ns / NS_PER_SECOND,
                         on_hosts);
}

// The server gives each delivery a random number, so min(delivery) picks one delivery of each window,
// whichever shard holds it.
static bool list_windows(struct selection *selection, struct rows *rows, const char *index, const char *times)
{
    return clickhouse_select(selection->server, rows, NULL,
                             "SELECT min(delivery), toUInt32(any(hour)) FROM %s.windows WHERE %s AND %s "
                             "GROUP BY id, start_ns",
                             selection->database, index, times);
}

// Both are rounded down to milliseconds, as in the names of a folder's windows, so both select the same ones.
#define START "intDiv(start_ns, 1000000) * 1000000"
#define DURATION "intDiv(duration_ns, 1000000) * 1000000"

static bool list_by_middle(struct selection *selection, struct rows *rows, const struct fleet_query *query)
{
    struct time_range range = query->range;
    uint64_t last_ns = range.until_ns < LAST_NS ? range.until_ns + NS_PER_SECOND : LAST_NS;
    SCOPED_MEMORY char *index = index_condition(range.since_ns, last_ns, &query->hosts);
    SCOPED_MEMORY char *times =
        format_string("%1$s >= %2$" PRIu64 " AND %1$s < %3$" PRIu64, START " + intDiv(" DURATION ", 2)",
                      range.since_ns, range.until_ns);
    return list_windows(selection, rows, index, times);
}

static bool list_by_overlap(struct selection *selection, struct rows *rows, const struct fleet_query *query)
{
    struct time_range range = query->range;
    SCOPED_MEMORY char *index =
        index_condition(range.since_ns > NS_PER_DAY ? range.since_ns - NS_PER_DAY : 0,
                        range.until_ns < LAST_NS ? range.until_ns + NS_PER_DAY : LAST_NS, &query->hosts);
    SCOPED_MEMORY char *times = format_string(START " < %" PRIu64 " AND " START " + " DURATION " > %" PRIu64,
                                              range.until_ns, range.since_ns);
    return list_windows(selection, rows, index, times);
}

static bool explain_none(const struct fleet_query *query)
{
    SCOPED_MEMORY char *since = time_describe(query->range.since_ns);
    SCOPED_MEMORY char *until = time_describe(query->range.until_ns);
    return fail("the server has no window%s from %s to %s; widen --since, or %s",
                query->hosts.count ? " of those hosts" : "", since, until,
                query->hosts.count ? "see --by host for their names"
                                   : "check that the agents have --clickhouse");
}

bool selection_make(struct selection *selection, struct clickhouse *server, const struct fleet_query *query)
{
    *selection = (struct selection){.server = server, .database = clickhouse_quoted_database(server)};
    SCOPED_ROWS struct rows rows = {0};
    if (!list_by_middle(selection, &rows, query) ||
        (!rows_remain(&rows) && !list_by_overlap(selection, &rows, query)))
        return false;
    uint64_t first_ns = UINT64_MAX, last_ns = 0;
    for (; rows_remain(&rows); selection->count++) {
        put_u64(&selection->deliveries, take_u64(&rows));
        uint64_t hour_ns = take_number(&rows, 4) * NS_PER_SECOND;
        first_ns = hour_ns < first_ns ? hour_ns : first_ns;
        last_ns = hour_ns > last_ns ? hour_ns : last_ns;
    }
    selection->windows = index_condition(first_ns, last_ns, &query->hosts);
    selection->days = day_condition(first_ns, last_ns);
    return rows_check(&rows) && (selection->count || explain_none(query));
}

void selection_free(struct selection *selection)
{
    array_free(&selection->deliveries);
    free(selection->windows);
    free(selection->days);
}

bool selection_read(const struct selection *selection, struct rows *rows, const char *columns,
                    const char *nested, const char *rest)
{
    return clickhouse_select(selection->server, rows, &selection->deliveries,
                             "SELECT %s FROM %s.windows %s%s PREWHERE %s AND delivery IN given %s", columns,
                             selection->database, nested ? "ARRAY JOIN " : "", nested ?: "",
                             selection->windows, rest);
}

bool selection_changed(void)
{
    return fail("the server's sums do not agree, as when windows expire during a query; try again, and check "
                "that only ktally writes to these tables");
}
