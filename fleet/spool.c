#include "fleet/spool.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/error.h"

static const char list_name[] = ".shipped", new_list_name[] = ".shipped.new";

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

bool spool_refresh(struct spool *spool)
{
    SCOPED_ARRAY window_list files = {0};
    if (!window_folder_list(spool->folder, &files))
        return false;
    __typeof__(spool->windows) windows = {0};
    spool->overdue += spool_waiting(spool);
    array_each (file, &files) {
        const struct spooled *known = find(spool, file->name);
        spool->overdue -= known && known->state == WINDOW_WAITING;
        array_push(&windows, known ? *known : (struct spooled){.file = *file});
    }
    array_free(&spool->windows);
    spool->windows = windows;
    return true;
}

// Other users may be able to write to the folder, and must not hold windows back with a list of theirs.
static FILE *open_own_list(int folder)
{
    SCOPED_FD int fd = openat(folder, list_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid())
        return NULL;
    FILE *file = fdopen(fd, "r");
    if (file)
        take_fd(&fd);
    return file;
}

static void read_list(struct spool *spool)
{
    SCOPED_FILE FILE *file = open_own_list(spool->folder);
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
    *spool = (struct spool){.folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), .list = -1};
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
    cleanup_fd(&spool->list);
    array_free(&spool->windows);
}

static bool append(struct spool *spool, const struct spooled *window)
{
    spool->listed++;
    return dprintf(spool->list, "%s\n", window->file.name) > 0;
}

static bool write_list(struct spool *spool)
{
    cleanup_fd(&spool->list);
    unlinkat(spool->folder, new_list_name, 0);
    spool->list = openat(spool->folder, new_list_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    spool->listed = 0;
    bool written = spool->list >= 0 && dprintf(spool->list, "%s", spool->heading) > 0;
    array_each (window, &spool->windows)
        written = written && (window->state != WINDOW_SHIPPED || append(spool, window));
    return written && renameat(spool->folder, new_list_name, spool->folder, list_name) == 0;
}

// A list that cannot be written, as on a full disk, is tried again with the next window.
void spool_mark_shipped(struct spool *spool, struct spooled *window)
{
    window->state = WINDOW_SHIPPED;
    bool is_stale = spool->list < 0 || spool->listed > 2 * spool->windows.count;
    if (!(is_stale ? write_list(spool) : append(spool, window)))
        cleanup_fd(&spool->list);
}

size_t spool_waiting(const struct spool *spool)
{
    size_t count = 0;
    array_each (window, &spool->windows)
        count += window->state == WINDOW_WAITING;
    return count;
}
