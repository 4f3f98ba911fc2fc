// Writes windows to the folder, or keeps them until it can. Every window joins a queue in its saved form, and
// leaves the queue when it is written or dropped.
#include "agent/store.h"

#include <inttypes.h>
#include <sys/queue.h>

#include "agent/accounting.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/small_file.h"
#include "base/text_stream.h"
#include "profile/file.h"

enum {
    BOOKKEEPING_BYTES = 4096, // roughly what a waiting window takes beyond its saved form
    // Pruning lists the whole folder, so one pruning is skipped for every this many windows in the folder.
    WINDOWS_PER_SKIPPED_PRUNING = 1000
};

struct waiting_window {
    STAILQ_ENTRY(waiting_window) link;
    uint64_t start_ns, duration_ns;
    struct moment ended;
    char *bytes;
    size_t size;
    struct profile *accounting;
};

struct store {
    const struct folder *folder;
    struct pruner *pruner;
    STAILQ_HEAD(, waiting_window) waiting;
    size_t waiting_bytes, most_waiting_bytes;
    struct profile *dropped_accounting; // for the next window to report, or NULL
    struct store_counters counters;
    size_t windows_until_pruning;
    bool cannot_write, is_dropping;
};

static struct moment read_clocks(void)
{
    return (struct moment){clock_ns(CLOCK_BOOTTIME), clock_ns(CLOCK_REALTIME)};
}

static void prune(struct store *store, struct moment now)
{
    store->windows_until_pruning = pruner_prune(store->pruner, now) / WINDOWS_PER_SKIPPED_PRUNING;
}

struct store *store_new(const struct folder *folder, struct retention retention, size_t most_waiting_bytes)
{
    SCOPED_MEMORY char *boot_id = small_file_read("/proc/sys/kernel/random/boot_id");
    struct store *store = allocate(1, sizeof *store);
    *store = (struct store){.folder = folder,
                            .pruner = pruner_new(folder, retention, boot_id ?: "", read_clocks()),
                            .most_waiting_bytes = most_waiting_bytes};
    STAILQ_INIT(&store->waiting);
    return store;
}

static void enqueue(struct store *store, struct profile *profile, struct moment now)
{
    if (store->dropped_accounting)
        accounting_add(&profile, store->dropped_accounting);
    profile_free(TAKE(store->dropped_accounting));
    struct waiting_window *window = allocate(1, sizeof *window);
    *window = (struct waiting_window){
        .start_ns = profile->start_ns, .duration_ns = profile->duration_ns, .ended = now};
    struct text_stream stream;
    profile_save(profile, text_stream_open(&stream));
    window->bytes = text_stream_close(&stream);
    window->size = stream.size;
    accounting_add(&window->accounting, profile);
    STAILQ_INSERT_TAIL(&store->waiting, window, link);
    store->waiting_bytes += window->size + BOOKKEEPING_BYTES;
    store->counters.waiting++;
}

static void dequeue(struct store *store)
{
    struct waiting_window *window = STAILQ_FIRST(&store->waiting);
    STAILQ_REMOVE_HEAD(&store->waiting, link);
    store->waiting_bytes -= window->size + BOOKKEEPING_BYTES;
    store->counters.waiting--;
    profile_free(window->accounting);
    free(window->bytes);
    free(window);
}

void store_free(struct store *store)
{
    if (!store)
        return;
    while (!STAILQ_EMPTY(&store->waiting))
        dequeue(store);
    profile_free(store->dropped_accounting);
    pruner_free(store->pruner);
    free(store);
}

static bool write_waiting(struct store *store)
{
    for (const struct waiting_window *window; (window = STAILQ_FIRST(&store->waiting)); dequeue(store)) {
        char name[WINDOW_NAME_SIZE];
        if (!folder_write(store->folder, window->start_ns, window->duration_ns, window->bytes, window->size,
                          name)) {
            store->counters.write_failures++;
            return fail("cannot write to '%s': %s", store->folder->path, error_message());
        }
        pruner_add_window(store->pruner, name, window->ended);
        store->counters.written++;
        store->counters.written_bytes += window->size;
    }
    if (store->cannot_write)
        warning("writing to '%s' works again, and the windows that waited are there", store->folder->path);
    store->cannot_write = store->is_dropping = false;
    return true;
}

static void drop_oldest(struct store *store)
{
    if (!store->is_dropping)
        warning(
            "too many windows are waiting, so the oldest are dropped and counted as lost; make room in '%s'",
            store->folder->path);
    store->is_dropping = true;
    struct profile *accounting = STAILQ_FIRST(&store->waiting)->accounting;
    store->counters.dropped++;
    store->counters.dropped_samples += accounting_counted(accounting);
    accounting_write_off(accounting, "unwritten");
    accounting_add(&store->dropped_accounting, accounting);
    dequeue(store);
}

void store_add(struct store *store, struct profile *window)
{
    struct moment now = read_clocks();
    enqueue(store, window, now);
    if (!write_waiting(store)) {
        if (!store->cannot_write)
            warning("%s; sampling goes on, and windows wait in memory until there is room", error_message());
        store->cannot_write = true;
    }
    while (store->waiting_bytes > store->most_waiting_bytes)
        drop_oldest(store);
    if (store->windows_until_pruning-- == 0)
        prune(store, now);
}

bool store_finish(struct store *store, struct profile *window)
{
    struct moment now = read_clocks();
    enqueue(store, window, now);
    if (store->cannot_write)
        prune(store, now);
    if (write_waiting(store)) {
        prune(store, now);
        return true;
    }
    uint64_t samples = 0;
    const struct waiting_window *waiting;
    STAILQ_FOREACH(waiting, &store->waiting, link)
    samples += accounting_counted(waiting->accounting);
    return fail("%s, which loses %" PRIu64 " samples in %" PRIu64 " window%s; make room, or lower --max-size",
                error_message(), samples, store->counters.waiting, store->counters.waiting == 1 ? "" : "s");
}

struct store_counters store_counters(const struct store *store)
{
    return store->counters;
}
