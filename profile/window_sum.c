// Reads a folder's windows, and adds them to a sum. Reading a window takes far longer than adding it, so the
// next few are read meanwhile, each by a thread. They are still added in their order.
#include "profile/window_sum.h"

#include <inttypes.h>
#include <sched.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/worker.h"

enum {
    MOST_READERS = 4,
    JITTER_SHARE = 50 // A window's length is taken to be within this part of the agent's --interval.
};

static int compare_lengths(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

// Windows do not say what the agent's --interval was, but most of them last about that long.
static uint64_t usual_length(const window_list *windows)
{
    SCOPED_MEMORY uint64_t *lengths = allocate(windows->count, sizeof *lengths);
    for (size_t i = 0; i < windows->count; i++)
        lengths[i] = windows->items[i].duration_ns;
    qsort(lengths, windows->count, sizeof *lengths, compare_lengths);
    uint64_t median_ns = lengths[windows->count / 2];
    for (uint64_t unit_ns = 10 * NS_PER_SECOND; unit_ns > NS_PER_MS; unit_ns /= 10) {
        uint64_t round_ns = (median_ns + unit_ns / 2) / unit_ns * unit_ns;
        if (round_ns && MAX(round_ns, median_ns) - MIN(round_ns, median_ns) <= median_ns / JITTER_SHARE)
            return round_ns;
    }
    return median_ns ?: NS_PER_MS;
}

// The finest timeline that there is: that of an agent with --by time, or else a slice for each window.
static struct timeline finest_timeline(int folder, const window_list *windows)
{
    SCOPED_PROFILE struct profile *first = window_load(folder, windows->items, &(enum left_out_reason){0});
    struct timeline own = first ? profile_timeline(first) : (struct timeline){0};
    return own.slice_ns ? own : (struct timeline){windows->items[0].start_ns, usual_length(windows)};
}

bool windows_choose_timeline(int folder, const window_list *windows, uint64_t asked_ns, unsigned most_slices,
                             struct timeline *timeline)
{
    *timeline = finest_timeline(folder, windows);
    if (asked_ns)
        return slice_from_option(asked_ns, timeline->slice_ns, &timeline->slice_ns);
    const struct window_file *last = &windows->items[windows->count - 1];
    uint64_t span_ns = last->start_ns + last->duration_ns - windows->items[0].start_ns;
    timeline->slice_ns = slice_for_span(span_ns, timeline->slice_ns, most_slices);
    return true;
}

void summing_prepare(const struct summing *summing, struct profile *profile, uint64_t middle_ns)
{
    if (summing->timeline.slice_ns)
        profile_put_on_timeline(profile, summing->timeline, middle_ns);
    if (summing->reduction)
        profile_reduce(profile, summing->reduction);
}

struct profile *summing_finish(const struct summing *summing, struct merger *sum)
{
    struct profile *profile = merger_finish(sum);
    if (profile && summing->timeline.slice_ns)
        profile->start_ns = summing->timeline.origin_ns;
    return profile;
}

struct reading {
    const struct window_file *window;
    const struct summing *summing;
    pthread_t thread;
    struct profile *profile; // or else the two below
    char *failure;
    enum left_out_reason why_not;
    uint32_t rows; // as it was saved
    int folder;
    bool has_thread;
};

static void *read_window(void *context)
{
    struct reading *reading = context;
    const struct window_file *window = reading->window;
    reading->profile = window_load(reading->folder, window, &reading->why_not);
    if (!reading->profile) {
        reading->failure = copy_string(error_message());
        return NULL;
    }
    reading->rows = profile_sample_count(reading->profile);
    summing_prepare(reading->summing, reading->profile, window->start_ns + window->duration_ns / 2);
    return NULL;
}

static void await_reading(struct reading *reading)
{
    if (reading->has_thread)
        pthread_join(reading->thread, NULL);
    reading->has_thread = false;
}

static void end_reading(struct reading *reading)
{
    await_reading(reading);
    profile_free(TAKE(reading->profile));
    free(TAKE(reading->failure));
}

static bool add_window(struct reading *reading, uint64_t *rows, struct merger *sum,
                       struct window_failures *failures)
{
    const struct window_file *window = reading->window;
    uint64_t most_rows = reading->summing->most_rows;
    await_reading(reading);
    if (!reading->profile) {
        left_out_add_window(merger_left_out(sum), reading->why_not, window->name, window->duration_ns);
        failures->first[reading->why_not] = failures->first[reading->why_not] ?: TAKE(reading->failure);
        return true;
    }
    if (most_rows && (*rows += reading->rows) > most_rows)
        return fail_usage("these windows hold more than %" PRIu64 " rows; choose a shorter range, or use "
                          "`ktally report`",
                          most_rows);
    return merger_add(sum, reading->profile) ||
           fail("cannot add the window %s: %s, by narrowing the range", window->name, error_message());
}

static size_t reader_count(const struct summing *summing)
{
    cpu_set_t cpus;
    if (!summing->uses_threads)
        return 1;
    // The call fails on a machine with more CPUs than the set can hold.
    return sched_getaffinity(0, sizeof cpus, &cpus) != 0 || CPU_COUNT(&cpus) > 1 ? MOST_READERS : 1;
}

bool windows_sum(int folder, const window_list *windows, const struct summing *summing, struct merger *sum,
                 struct window_failures *failures)
{
    merger_accept_any_events(sum);
    struct reading readings[MOST_READERS] = {0};
    size_t readers = reader_count(summing), begun = 0;
    uint64_t rows = 0;
    bool is_good = true;
    for (size_t next = 0; is_good && next < windows->count; next++) {
        for (; begun < MIN(next + readers, windows->count); begun++) {
            struct reading *reading = &readings[begun % readers];
            *reading =
                (struct reading){.folder = folder, .window = &windows->items[begun], .summing = summing};
            reading->has_thread = readers > 1 && thread_start(&reading->thread, read_window, reading);
            if (!reading->has_thread)
                read_window(reading);
        }
        is_good = add_window(&readings[next % readers], &rows, sum, failures);
        end_reading(&readings[next % readers]);
    }
    for (size_t i = 0; i < readers; i++)
        end_reading(&readings[i]);
    return is_good;
}
