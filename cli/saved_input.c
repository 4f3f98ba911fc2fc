// Reads profiles from files and from the agent's folders, and sums them.
#include "cli/saved_input.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/error.h"
#include "profile/file.h"
#include "profile/window_sum.h"

enum {
    LARGEST_REUSED_BLOCK = 4 << 20
};

bool saved_input_is_folder(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static const char *range_name(const struct saved_request *request)
{
    return request->range_name ?: "that range";
}

static bool is_all_time(struct time_range range)
{
    return range.since_ns == ALL_TIME.since_ns && range.until_ns == ALL_TIME.until_ns;
}

static char *describe_windows(const window_list *windows)
{
    const struct window_file *last = &windows->items[windows->count - 1];
    SCOPED_MEMORY char *from = time_describe(windows->items[0].start_ns);
    SCOPED_MEMORY char *to = time_describe(last->start_ns + last->duration_ns);
    return format_string("%zu window%s, from %s to %s", windows->count, windows->count == 1 ? "" : "s", from,
                         to);
}

static void warn_of_future_windows(const window_list *windows, const char *path, struct time_range range)
{
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    size_t count = 0;
    array_each (window, windows)
        count += window->start_ns > now_ns && window->start_ns >= range.until_ns;
    if (count)
        warning("%s: %zu window%s dated in the future and not in the range; check the clock, or give a later "
                "--until",
                path, count, count == 1 ? " is" : "s are");
}

// A file, or a folder with its windows that are in the range.
struct input {
    const char *path;
    int folder; // -1 for a file
    window_list windows;
};

typedef ARRAY(struct input) input_list;

static void free_inputs(input_list *inputs)
{
    array_each (input, inputs) {
        cleanup_fd(&input->folder);
        array_free(&input->windows);
    }
    array_free(inputs);
}

// A folder with no window in the range is an error only if nothing else was given.
static bool choose_windows(struct input *input, const struct saved_request *request, bool is_alone)
{
    const char *path = input->path;
    window_list *windows = &input->windows;
    if (!window_folder_list_all(input->folder, windows))
        return fail("in '%s': %s; run ktally as the folder's owner, or with sudo", path, error_message());
    if (!windows->count)
        return fail(
            "the folder '%s' holds no window of `ktally agent`; name the files in it, or wait for the "
            "first window to end",
            path);
    struct time_range range = relative_range_from(request->range, windows->items[0].start_ns);
    SCOPED_MEMORY char *held = describe_windows(windows);
    warn_of_future_windows(windows, path, range);
    window_list_select(windows, range);
    if (!windows->count) {
        fail("no window of '%s' is in %s: it holds %s; choose a range among those", path, range_name(request),
             held);
        if (!is_alone)
            warning("%s", error_message());
        return !is_alone;
    }
    SCOPED_MEMORY char *chosen = describe_windows(windows);
    if (!is_all_time(range))
        warning("%s: %s", path, chosen);
    return true;
}

// One timeline serves all folders: it has the longest of their slices, from the earliest of their starts.
static bool choose_timeline(const input_list *inputs, const struct saved_request *request,
                            struct timeline *timeline)
{
    array_each (input, inputs) {
        struct timeline own;
        if (!input->windows.count || !request->most_slices)
            continue;
        if (!windows_choose_timeline(input->folder, &input->windows, request->slice_ns, request->most_slices,
                                     &own))
            return false;
        timeline->origin_ns = timeline->slice_ns ? MIN(timeline->origin_ns, own.origin_ns) : own.origin_ns;
        timeline->slice_ns = MAX(timeline->slice_ns, own.slice_ns);
    }
    return true;
}

static bool check_has_time(const struct profile *profile, const char *path, const char *option)
{
    return profile_timeline(profile).slice_ns ||
           fail_usage("%s needs the key time, and '%s' is a file that lacks it; record again with --by time, "
                      "or give an agent's folder",
                      option, path);
}

static struct profile *cut_file(const struct profile *whole, const char *path,
                                const struct saved_request *request)
{
    if (!check_has_time(whole, path, "a range"))
        return NULL;
    struct profile *cut = profile_cut(whole, relative_range_from(request->range, whole->start_ns));
    if (!cut)
        fail("no part of '%s' is in %s: %s", path, range_name(request), error_message());
    return cut;
}

static struct profile *load_file(const char *path, const struct saved_request *request)
{
    SCOPED_PROFILE struct profile *whole = profile_load(path);
    return !whole || is_all_time(request->range.range) ? TAKE(whole) : cut_file(whole, path, request);
}

// Gives the timeline the slices of --slice. It starts with the first file, unless it has a start already.
static bool slice_file(const struct profile *profile, const char *path, uint64_t asked_ns,
                       struct timeline *timeline)
{
    if (!asked_ns || timeline->slice_ns)
        return true;
    *timeline = profile_timeline(profile);
    return check_has_time(profile, path, "--slice") &&
           slice_from_option(asked_ns, profile->slice_ns, &timeline->slice_ns);
}

static struct profile *load_only_file(const char *path, const struct saved_request *request)
{
    SCOPED_PROFILE struct profile *profile = load_file(path, request);
    struct timeline timeline = {0};
    if (!profile || !slice_file(profile, path, request->slice_ns, &timeline))
        return NULL;
    if (timeline.slice_ns)
        profile_put_on_timeline(profile, timeline, profile->start_ns);
    return TAKE(profile);
}

// The lengths of the files' own slices. A file without the key time has 0.
struct slice_lengths {
    uint64_t shortest_ns, longest_ns;
};

// Recordings choose their slices themselves, so the user cannot know why the sum of them lacks the key.
static void explain_lack_of_time(struct slice_lengths lengths)
{
    if (!lengths.shortest_ns || lengths.shortest_ns >= lengths.longest_ns)
        return;
    SCOPED_MEMORY char *longest = slice_describe(lengths.longest_ns);
    warning("the files differ in their slices, so the sum lacks the key time; --slice %s keeps it", longest);
}

static bool add_file(struct merger *sum, const char *path, const struct saved_request *request,
                     struct summing *summing, struct slice_lengths *lengths)
{
    SCOPED_PROFILE struct profile *profile = load_file(path, request);
    if (!profile || !slice_file(profile, path, request->slice_ns, &summing->timeline))
        return false;
    uint64_t slice_ns = profile_timeline(profile).slice_ns;
    *lengths =
        (struct slice_lengths){MIN(lengths->shortest_ns, slice_ns), MAX(lengths->longest_ns, slice_ns)};
    // A file whose times are unknown or coarser gets none, and then the sum lacks the key.
    struct summing own = *summing;
    if (!profile->start_ns || (slice_ns ?: profile->duration_ns / 2) > own.timeline.slice_ns)
        own.timeline = (struct timeline){0};
    summing_prepare(&own, profile, profile->start_ns + profile->duration_ns / 2);
    return merger_add(sum, profile) || fail("cannot add '%s': %s", path, error_message());
}

static struct profile *sum_inputs(const input_list *inputs, const struct saved_request *request)
{
    // Each window would otherwise have its memory mapped, faulted in and given back anew.
    mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED_BLOCK);
    mallopt(M_TRIM_THRESHOLD, 4 * LARGEST_REUSED_BLOCK);
    struct summing summing = {.reduction = request->reduction, .uses_threads = true};
    if (!choose_timeline(inputs, request, &summing.timeline))
        return NULL;
    SCOPED_MERGER struct merger *sum = inputs->count == 1 ? merger_new_keeping_paths() : merger_new();
    SCOPED(window_failures_free) struct window_failures failures = {0};
    struct slice_lengths lengths = {.shortest_ns = UINT64_MAX};
    // A folder's windows may have different events. That is allowed before anything is added, so that the
    // order of the paths does not matter.
    array_each (input, inputs)
        if (input->folder >= 0)
            merger_accept_any_events(sum);
    array_each (input, inputs)
        if (input->folder >= 0 ? !windows_sum(input->folder, &input->windows, &summing, sum, &failures)
                               : !add_file(sum, input->path, request, &summing, &lengths))
            return NULL;
    struct profile *profile = summing_finish(&summing, sum);
    if (!profile)
        window_failures_explain(&failures);
    else if (request->most_slices && !(profile->keys & KEY_BIT(KEY_TIME)))
        explain_lack_of_time(lengths);
    for (size_t reason = 0; profile && reason < COUNT_OF(failures.first); reason++)
        if (failures.first[reason])
            warning("%s", failures.first[reason]);
    return profile;
}

// Each folder stays open from its listing to its sum, and there may be one for each of thousands of hosts.
static void allow_many_folders(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

struct profile *saved_input_read(const char *const *paths, size_t count, const struct saved_request *request)
{
    SCOPED(free_inputs) input_list inputs = {0};
    if (count > 1)
        allow_many_folders();
    for (size_t i = 0; i < count; i++) {
        int folder = strcmp(paths[i], "-") == 0 ? -1 : open(paths[i], O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (folder < 0 && count == 1)
            return load_only_file(paths[i], request);
        array_push(&inputs, (struct input){.path = paths[i], .folder = folder});
        if (folder >= 0 && !choose_windows(&inputs.items[i], request, count == 1))
            return NULL;
    }
    return sum_inputs(&inputs, request);
}
