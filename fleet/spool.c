// Keeps a list of the windows that have been sent. It grows by a line for each, and is rewritten once it has
// gone stale.
#include "fleet/spool.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/error.h"
#include "base/text_stream.h"

static const char list_name[] = ".shipped";

static int compare_name(const void *name, const void *window)
{
    return strcmp(name, ((const struct spooled *)window)->file.name);
}

static struct spooled *find(const struct spool *spool, const char *name)
{
    if (!spool->windows.count)
        return NULL;
    return bsearch(name, spool->windows.items, spool->windows.count, sizeof(struct spooled), compare_name);
}

static size_t count_unknown(const struct spool *spool, const window_list *files)
{
    size_t count = 0;
    array_each (file, files)
        count += !find(spool, file->name);
    return count;
}

bool spool_refresh(struct spool *spool)
{
    SCOPED_ARRAY window_list files = {0};
    if (!window_folder_list(spool->folder, &files))
        return false;
    // The windows' true ages decide the order of sending, which matters only if more than one can be waiting.
    if (spool_waiting(spool) || count_unknown(spool, &files) > 1)
        window_ages_recall(spool->folder, &files);
    __typeof__(spool->windows) windows = {0};
    spool->deleted_unsent += spool_waiting(spool);
    array_each (file, &files) {
        const struct spooled *known = find(spool, file->name);
        spool->deleted_unsent -= known && known->state == WINDOW_WAITING;
        struct spooled window = known ? *known : (struct spooled){0};
        window.file = *file;
        array_push(&windows, window);
    }
    array_free(&spool->windows);
    spool->windows = windows;
    return true;
}

static void read_list(struct spool *spool)
{
    SCOPED_FILE FILE *file = side_file_read(spool->folder, list_name);
    char line[WINDOW_NAME_SIZE + 1];
    if (!file || !fgets(line, sizeof line, file) || strcmp(line, spool->heading) != 0)
        return;
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        struct spooled *window = find(spool, line);
        if (window)
            window->state = WINDOW_SHIPPED;
    }
}

bool spool_open(struct spool *spool, const char *folder, uint64_t destination)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    *spool = (struct spool){.folder = fd, .list = {fd, list_name, .fd = -1}};
    if (spool->folder < 0)
        return fail("cannot open '%s': %m; check its name and permissions", folder);
    snprintf(spool->heading, sizeof spool->heading, "sent to %016" PRIx64 "\n", destination);
    if (!spool_refresh(spool))
        return false;
    read_list(spool);
    return true;
}

void spool_free(struct spool *spool)
{
    cleanup_fd(&spool->folder);
    side_file_close(&spool->list);
    array_free(&spool->windows);
}

// The oldest go first, as retention deletes them first. Those that failed go last, so that one which the
// server always refuses holds up no other.
static int compare_send_order(const void *left, const void *right)
{
    const struct spooled *a = *(struct spooled *const *)left, *b = *(struct spooled *const *)right;
    return COMPARE(a->failures, b->failures) ?: COMPARE(a->file.steady_ns, b->file.steady_ns) ?: COMPARE(a, b);
}

window_queue spool_queue(const struct spool *spool)
{
    window_queue queue = {0};
    array_each (window, &spool->windows)
        if (window->state == WINDOW_WAITING)
            array_push(&queue, window);
    if (queue.count)
        qsort(queue.items, queue.count, sizeof(struct spooled *), compare_send_order);
    return queue;
}

static void write_list(struct spool *spool)
{
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    fputs(spool->heading, out);
    array_each (window, &spool->windows)
        if (window->state == WINDOW_SHIPPED)
            fprintf(out, "%s\n", window->file.name);
    SCOPED_MEMORY char *text = text_stream_close(&stream);
    side_file_replace(&spool->list, text);
}

// A list that cannot be written, as on a full disk, is tried again with the next window.
void spool_mark_shipped(struct spool *spool, struct spooled *window)
{
    window->state = WINDOW_SHIPPED;
    if (side_file_is_stale(&spool->list, spool->windows.count))
        write_list(spool);
    else
        side_file_append(&spool->list, window->file.name);
}

size_t spool_waiting(const struct spool *spool)
{
    size_t count = 0;
    array_each (window, &spool->windows)
        count += window->state == WINDOW_WAITING;
    return count;
}
