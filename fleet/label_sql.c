// Writes SQL that reads and tests labels. The server's test of a filter only saves work, so it errs towards
// passing. The exact filter runs afterwards.
#include "fleet/label_sql.h"

#include <inttypes.h>

#include "base/text_stream.h"
#include "fleet/clickhouse.h"

// The host is stored in a column of its own, not among a series' labels.
static bool is_host(const char *name)
{
    return strcmp(name, HOST_LABEL) == 0;
}

static char *value_sql(const char *name)
{
    if (is_host(name))
        return copy_string("host");
    SCOPED_MEMORY char *literal = sql_string(name);
    return format_string("series.label_values[indexOf(series.label_names, %s)]", literal);
}

char *largest_hist_value_sql(void)
{
    SCOPED_MEMORY char *value = value_sql(HIST_LABEL);
    return format_string("max(toInt64OrZero(%s))", value);
}

char *label_values_sql(const key_list *labels)
{
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    array_each (label, labels) {
        SCOPED_MEMORY char *value = value_sql(label->name);
        SCOPED_MEMORY char *literal = sql_string(label->name);
        if (is_host(label->name))
            fprintf(out, ", notEmpty(host), %s", value);
        else
            fprintf(out, ", has(series.label_names, %s), %s", literal, value);
    }
    return text_stream_close(&stream);
}

// Texts are compared by prefix, since a cgroup includes those below it. They are also compared as decimal
// numbers, since a number may have been typed in another base.
static void print_condition(const struct label_condition *condition, FILE *out)
{
    SCOPED_MEMORY char *value = value_sql(condition->name);
    fputs(" AND (", out);
    array_each (text, &condition->texts) {
        SCOPED_MEMORY char *literal = sql_string(*text);
        // To a filter, an empty label is the number 0.
        if (**text && strcmp(*text, "0") != 0)
            fprintf(out, "substring(%s, 1, %zu) = %s OR ", value, strlen(*text), literal);
        else
            fputs("1 OR ", out);
    }
    fprintf(out, "%s IN ('-'", value);
    array_each (text, &condition->texts)
        fprintf(out, ", '%llu'", strtoull(*text, NULL, 0));
    array_each (number, &condition->numbers)
        fprintf(out, ", '%" PRIu32 "'", *number);
    fputs("))", out);
}

char *label_may_pass_sql(const struct filter *filter)
{
    // A sample's level may be worked out from its code. So a filter on the level needs the code of all
    // samples, even of those that a later condition removes.
    array_each (condition, &filter->conditions)
        if (strcmp(condition->name, key_name(KEY_LEVEL)) == 0)
            return copy_string("1");
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    fputs("1", out);
    array_each (condition, &filter->conditions)
        print_condition(condition, out);
    return text_stream_close(&stream);
}
