// Writes a row's distribution in each format. Every form takes its numbers from profile/distribution.h, so
// they cannot disagree.
#include "report/distributions.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/text_stream.h"
#include "profile/probe_fields.h"
#include "report/escape.h"
#include "report/summary.h"

#define INDENT "    "
#define FULL_BAR "@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@"

enum {
    LONGEST_GAP = 3, // more empty bars in a row are shown as one line
    LEAST_BOUND_WIDTH = 7
};

struct number_text hist_value_text(const struct profile *profile, int64_t value)
{
    return field_value_text(value, profile_field_is_time(profile, profile->hist));
}

// Returns a text such as "p50 12.0 us, p90 80.1 us, p99 1.20 ms, max 3.05 ms", for the caller to free.
static char *percentiles_text(const struct profile *profile, struct distribution distribution)
{
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    for (size_t i = 0; i < PERCENTILES; i++)
        fprintf(
            out, "%s%s %s", i ? ", " : "", percentiles[i].name,
            hist_value_text(profile, distribution_percentile(distribution, percentiles[i].percent)).digits);
    return text_stream_close(&stream);
}

static char *padded_range(const struct profile *profile, struct bar bar, int width)
{
    struct number_text low = hist_value_text(profile, bar.low), high = hist_value_text(profile, bar.high);
    if (bar.low == bar.high)
        return format_string("%*s", width ? 2 * width + (int)strlen(" .. ") : 0, low.digits);
    return format_string("%*s .. %*s", width, low.digits, width, high.digits);
}

char *bar_range_text(const struct profile *profile, struct bar bar)
{
    return padded_range(profile, bar, 0);
}

// Whether a view with room for one distribution of a row shows that of its inclusive samples.
static bool shows_inclusive_distribution(const struct histogram *histogram, const struct histogram_row *row,
                                         size_t event)
{
    uint64_t self = histogram_self(histogram, row)[event].count;
    return histogram->has_inclusive && histogram_inclusive(histogram, row)[event].count > self &&
           (!self || histogram->order == ORDER_BY_INCLUSIVE);
}

static size_t gap_at(const struct bar *bar)
{
    size_t length = 0;
    while (!bar[length].count)
        length++;
    return length;
}

static void print_bars(const struct profile *profile, struct distribution distribution, FILE *out)
{
    SCOPED_ARRAY bar_list bars = distribution_bars(distribution);
    uint64_t most = 0, total = distribution_count(distribution);
    size_t width = LEAST_BOUND_WIDTH;
    array_each (bar, &bars) {
        most = MAX(most, bar->count);
        width = MAX(width, strlen(hist_value_text(profile, bar->low < 0 ? bar->low : bar->high).digits));
    }
    int count_width = MAX(snprintf(NULL, 0, "%" PRIu64, most), LEAST_BOUND_WIDTH);
    for (size_t i = 0; i < bars.count; i++) {
        struct bar bar = bars.items[i];
        size_t gap = gap_at(&bars.items[i]);
        if (gap > LONGEST_GAP) {
            i += gap - 1;
            bar.high = bars.items[i].high;
        }
        SCOPED_MEMORY char *range = padded_range(profile, bar, (int)width);
        // Rounded up, so that a single outlier shows.
        int length = (int)ceil((double)bar.count / (double)most * (double)strlen(FULL_BAR));
        fprintf(out, INDENT "%s %*" PRIu64 " %6.2f%% |%-*.*s|\n", range, count_width, bar.count,
                percent(bar.count, total), (int)strlen(FULL_BAR), length, FULL_BAR);
    }
}

void distributions_print(const struct histogram *histogram, const struct histogram_row *row, FILE *out)
{
    const struct profile *profile = histogram->profile;
    for (size_t event = 0; event < profile->events.count; event++) {
        bool is_inclusive = shows_inclusive_distribution(histogram, row, event);
        struct distribution distribution = histogram_distribution(histogram, row, event, is_inclusive);
        if (!distribution.bucket_count)
            continue;
        fprintf(out, INDENT "%s", profile_string(profile, profile->hist));
        if (profile->events.count > 1) {
            fputs(" of ", out);
            put_printable(profile_string(profile, profile->events.items[event].name), out);
        }
        if (is_inclusive)
            fprintf(out, ", inclusive (%" PRIu64 ")", distribution_count(distribution));
        SCOPED_MEMORY char *text = percentiles_text(profile, distribution);
        fprintf(out, ": %s\n", text);
        print_bars(profile, distribution, out);
    }
}

static void set_member(json_t *object, const char *prefix, const char *name, json_t *value)
{
    SCOPED_MEMORY char *whole = format_string("%s%s", prefix, name);
    json_object_set_new(object, whole, value);
}

json_t *distribution_json(struct distribution distribution, const char *prefix)
{
    json_t *object = json_object(), *array = json_array();
    SCOPED_ARRAY bar_list bars = distribution_bars(distribution);
    array_each (bar, &bars)
        if (bar->count)
            json_array_append_new(array, json_pack("{sI sI sI}", "low", (json_int_t)bar->low, "high",
                                                   (json_int_t)bar->high, "count", (json_int_t)bar->count));
    set_member(object, prefix, "hist", array);
    for (size_t i = 0; i < PERCENTILES; i++)
        set_member(object, prefix, percentiles[i].name,
                   bars.count ? json_integer(distribution_percentile(distribution, percentiles[i].percent))
                              : json_null());
    return object;
}

bool is_distribution_member(const char *name)
{
    static const char *const prefixes[] = {"inclusive_", "old_", "new_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        name += strncmp(name, prefixes[i], strlen(prefixes[i])) == 0 ? strlen(prefixes[i]) : 0;
    for (size_t i = 0; i < PERCENTILES; i++)
        if (strcmp(name, percentiles[i].name) == 0)
            return true;
    return strcmp(name, "hist") == 0;
}

void distribution_put_csv(struct distribution distribution, FILE *out)
{
    for (size_t i = 0; i < PERCENTILES; i++) {
        putc(',', out);
        if (distribution.bucket_count)
            fprintf(out, "%" PRId64, distribution_percentile(distribution, percentiles[i].percent));
    }
}
