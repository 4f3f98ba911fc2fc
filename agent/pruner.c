// Deletes old windows. The windows' true ages come from profile/window_ages.h. This file applies the limits
// and writes the log.
#include "agent/pruner.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/error.h"
#include "profile/window_ages.h"

#define SMALLEST_STEP_NS (2 * NS_PER_SECOND)
#define DATE_TOLERANCE_NS (3600 * NS_PER_SECOND)

enum {
    // A pruning is routine, and is not logged, if it deletes at most this many more windows than were
    // written. A few more are to be expected when a large window replaces small ones.
    ROUTINE_EXCESS = 10
};

enum limit {
    LIMIT_KEEP,
    LIMIT_SIZE,
    LIMITS
};

struct deletion {
    size_t count;
    const struct window_file *first, *last;
};

struct pruner {
    const struct folder *folder;
    struct retention retention;
    struct window_ages ages;
    struct moment last;
    size_t written; // since the last pruning
    // These record what has been logged, so that it is not logged again.
    bool has_deleted[LIMITS], has_misdated, has_untrusted, cannot_prune;
};

struct pruner *pruner_new(const struct folder *folder, struct retention retention, const char *boot_id,
                          struct moment now)
{
    struct pruner *pruner = allocate(1, sizeof *pruner);
    *pruner = (struct pruner){.folder = folder, .retention = retention, .last = now};
    window_ages_open(&pruner->ages, folder->fd, boot_id, now.boot_ns);
    return pruner;
}

void pruner_free(struct pruner *pruner)
{
    if (pruner)
        window_ages_close(&pruner->ages);
    free(pruner);
}

static void log_clock_step(struct pruner *pruner, struct moment now)
{
    uint64_t expected_ns = pruner->last.date_ns + (now.boot_ns - pruner->last.boot_ns);
    pruner->last = now;
    if (llabs((long long)(now.date_ns - expected_ns)) < (long long)SMALLEST_STEP_NS)
        return;
    SCOPED_MEMORY char *from = time_describe(expected_ns);
    SCOPED_MEMORY char *to = time_describe(now.date_ns);
    warning(
        "the clock was set %s, from %s to %s; earlier windows keep their dates, and expire by their true age",
        now.date_ns > expected_ns ? "forward" : "back", from, to);
    pruner->has_misdated = true;
}

void pruner_add_window(struct pruner *pruner, const char *name, struct moment ended)
{
    log_clock_step(pruner, ended);
    window_ages_add(&pruner->ages, name, ended.boot_ns);
    pruner->written++;
}

static void log_untrusted(struct pruner *pruner, const window_list *windows)
{
    array_each (window, windows) {
        if (window->is_trusted || pruner->has_untrusted)
            continue;
        warning("'%s/%s' is another user's or not a regular file, so it and its like are neither deleted nor "
                "shipped; remove them, or give them to the folder's owner with chown",
                pruner->folder->path, window->name);
        pruner->has_untrusted = true;
    }
}

static void log_misdated(struct pruner *pruner, const struct window_file *kept, uint64_t date_ns)
{
    uint64_t keep_ns = pruner->retention.keep_ns, end_ns = kept->start_ns + kept->duration_ns;
    bool is_ahead = kept->start_ns > date_ns + DATE_TOLERANCE_NS;
    bool seems_old = keep_ns && end_ns < date_ns && date_ns - end_ns > keep_ns + DATE_TOLERANCE_NS;
    if (pruner->has_misdated || !(is_ahead || seems_old))
        return;
    warning("'%s/%s' is dated %s; it and its like expire by the time that the agent has seen pass",
            pruner->folder->path, kept->name,
            is_ahead ? "in the future, so the clock was set"
                     : "before --keep, but the clock may have been set while no agent ran");
    pruner->has_misdated = true;
}

static void log_deletion(struct pruner *pruner, enum limit limit, struct deletion deletion)
{
    if (!deletion.count || (pruner->has_deleted[limit] && deletion.count <= pruner->written + ROUTINE_EXCESS))
        return;
    SCOPED_MEMORY char *from = time_describe(deletion.first->start_ns);
    SCOPED_MEMORY char *to = time_describe(deletion.last->start_ns + deletion.last->duration_ns);
    warning("%s: deleted %zu window%s, from %s to %s%s",
            limit == LIMIT_KEEP ? "past --keep" : "the folder has reached --max-size", deletion.count,
            deletion.count == 1 ? "" : "s", from, to,
            pruner->has_deleted[limit] ? ""
                                       : "; from now on, only large deletions for this limit are logged");
    pruner->has_deleted[limit] = true;
}

// `windows` are oldest first.
static bool delete_excess(struct pruner *pruner, const window_list *windows, struct moment now, size_t *kept)
{
    struct retention retention = pruner->retention;
    uint64_t bytes = 0;
    array_each (window, windows)
        bytes += window->disk_bytes;
    struct deletion deletions[LIMITS] = {0};
    bool succeeded = true;
    array_each (window, windows) {
        bool is_newest = window == &windows->items[windows->count - 1];
        bool is_old =
            retention.keep_ns && window_ages_age(&pruner->ages, window, now.boot_ns) > retention.keep_ns;
        if (!is_old && (!retention.most_bytes || bytes <= retention.most_bytes || is_newest)) {
            log_misdated(pruner, window, now.date_ns);
            ++*kept;
            continue;
        }
        bytes -= window->disk_bytes;
        struct deletion *deletion = &deletions[is_old ? LIMIT_KEEP : LIMIT_SIZE];
        if (unlinkat(pruner->folder->fd, window->name, 0) == 0)
            *deletion = (struct deletion){deletion->count + 1, deletion->first ?: window, window};
        else if (errno != ENOENT)
            succeeded = fail("cannot delete '%s/%s': %m", pruner->folder->path, window->name);
    }
    for (enum limit limit = 0; limit < LIMITS; limit++)
        log_deletion(pruner, limit, deletions[limit]);
    return succeeded;
}

static bool prune(struct pruner *pruner, struct moment now, size_t *kept)
{
    SCOPED_ARRAY window_list windows = {0};
    if (!window_folder_list_all(pruner->folder->fd, &windows))
        return false;
    log_untrusted(pruner, &windows);
    window_list_keep_trusted(&windows);
    window_ages_sort(&pruner->ages, &windows, now.boot_ns);
    return delete_excess(pruner, &windows, now, kept);
}

size_t pruner_prune(struct pruner *pruner, struct moment now)
{
    size_t kept = 0;
    bool pruned = prune(pruner, now, &kept);
    if (!pruned && !pruner->cannot_prune)
        warning("%s; the folder may outgrow --keep and --max-size", error_message());
    pruner->cannot_prune = !pruned;
    pruner->written = 0;
    return kept;
}
