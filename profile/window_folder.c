// Names, lists and opens the windows in an agent's folder.
#include "profile/window_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/error.h"
#include "profile/file.h"

#define NAME_START "ktally-%Y%m%dT%H%M%S."

DEFINE_SCOPED(DIR *, closedir)

void window_name(char name[WINDOW_NAME_SIZE], uint64_t start_ns, uint64_t duration_ns)
{
    time_t seconds = (time_t)(start_ns / NS_PER_SECOND);
    struct tm time = {0};
    gmtime_r(&seconds, &time);
    size_t length = strftime(name, WINDOW_NAME_SIZE, NAME_START, &time);
    snprintf(name + length, WINDOW_NAME_SIZE - length, "%03" PRIu64 "Z-%" PRIu64 "ms.pb.gz",
             start_ns % NS_PER_SECOND / NS_PER_MS, duration_ns / NS_PER_MS);
}

bool window_parse_name(const char *name, struct window_file *window)
{
    struct tm time = {0};
    char *rest = strptime(name, NAME_START, &time);
    if (!rest)
        return false;
    window->start_ns = (uint64_t)timegm(&time) * NS_PER_SECOND + strtoull(rest, &rest, 10) * NS_PER_MS;
    if (strncmp(rest, "Z-", strlen("Z-")) != 0)
        return false;
    window->duration_ns = strtoull(rest + strlen("Z-"), NULL, 10) * NS_PER_MS;
    window_name(window->name, window->start_ns, window->duration_ns);
    return strcmp(window->name, name) == 0 && (window->start_ns | window->duration_ns) <= INT64_MAX;
}

static bool is_trusted(const struct stat *file, const struct stat *folder)
{
    return S_ISREG(file->st_mode) &&
           (file->st_uid == folder->st_uid || file->st_uid == 0 || file->st_uid == geteuid());
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct window_file *)a)->name, ((const struct window_file *)b)->name);
}

bool window_folder_list_all(int folder, window_list *windows)
{
    windows->count = 0;
    // Opening the folder again gives this listing a position of its own, which no other thread can move.
    SCOPED_FD int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat folder_status, status;
    SCOPED(closedir_scoped) DIR *entries = fd >= 0 && fstat(fd, &folder_status) == 0 ? fdopendir(fd) : NULL;
    if (!entries)
        return fail("cannot list the windows: %m");
    take_fd(&fd);
    for (const struct dirent *entry; (errno = 0, entry = readdir(entries));) {
        struct window_file window = {0};
        if (!window_parse_name(entry->d_name, &window))
            continue;
        if (fstatat(folder, window.name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
            window.disk_bytes = (uint64_t)status.st_size;
            window.is_trusted = is_trusted(&status, &folder_status);
        } else if (errno == ENOENT) {
            continue;
        }
        array_push(windows, window);
    }
    if (errno)
        return fail("cannot list the windows: %m");
    if (windows->count)
        qsort(windows->items, windows->count, sizeof *windows->items, compare_names);
    return true;
}

void window_list_keep_trusted(window_list *windows)
{
    size_t kept = 0;
    array_each (window, windows)
        if (window->is_trusted)
            windows->items[kept++] = *window;
    windows->count = kept;
}

bool window_folder_list(int folder, window_list *windows)
{
    bool listed = window_folder_list_all(folder, windows);
    window_list_keep_trusted(windows);
    return listed;
}

struct window_file *window_list_find(const window_list *windows, const char *name)
{
    struct window_file wanted = {0};
    snprintf(wanted.name, sizeof wanted.name, "%s", name);
    return windows->count ? bsearch(&wanted, windows->items, windows->count, sizeof wanted, compare_names)
                          : NULL;
}

static bool middle_is_in(const struct window_file *window, struct time_range range)
{
    uint64_t middle_ns = window->start_ns + window->duration_ns / 2;
    return middle_ns >= range.since_ns && middle_ns < range.until_ns;
}

static bool overlaps(const struct window_file *window, struct time_range range)
{
    return window->start_ns < range.until_ns && window->start_ns + window->duration_ns > range.since_ns;
}

void window_list_select(window_list *windows, struct time_range range)
{
    bool has_middle = false;
    array_each (window, windows)
        has_middle |= middle_is_in(window, range);
    size_t kept = 0;
    array_each (window, windows)
        if (has_middle ? middle_is_in(window, range) : overlaps(window, range))
            windows->items[kept++] = *window;
    windows->count = kept;
}

// Finds the file without opening it, since another user may have put a device in its place.
static int find_trusted(int folder, const char *name, enum left_out_reason *why_not)
{
    SCOPED_FD int fd = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat folder_status, status;
    if (fd < 0 || fstat(fd, &status) != 0 || fstat(folder, &folder_status) != 0) {
        *why_not = errno == ENOENT ? LEFT_OUT_DELETED : LEFT_OUT_UNREADABLE;
        fail("%m");
        return -1;
    }
    if (is_trusted(&status, &folder_status))
        return take_fd(&fd);
    *why_not = LEFT_OUT_UNTRUSTED;
    if (S_ISREG(status.st_mode))
        fail(
            "it belongs to user %u and the folder to user %u; if you trust it, give it to the folder's owner "
            "with chown",
            status.st_uid, folder_status.st_uid);
    else
        fail("it is not a regular file; put the window itself there, or remove it");
    return -1;
}

int window_folder_open_trusted(int folder, const char *name, enum left_out_reason *why_not)
{
    SCOPED_FD int found = find_trusted(folder, name, why_not);
    if (found < 0)
        return -1;
    SCOPED_MEMORY char *path = format_string("/proc/self/fd/%d", found);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        *why_not = LEFT_OUT_UNREADABLE;
        fail("%m%s", errno == EACCES ? "; run ktally as its owner, or with sudo" : "");
    }
    return fd;
}

bool window_folder_give_to_owner(int folder, int fd)
{
    struct stat status;
    return geteuid() != 0 || (fstat(folder, &status) == 0 &&
                              (status.st_uid == 0 || fchown(fd, status.st_uid, status.st_gid) == 0));
}

static struct profile *load_by_name(int folder, const char *name, enum left_out_reason *why_not)
{
    int fd = window_folder_open_trusted(folder, name, why_not);
    if (fd < 0)
        return NULL;
    *why_not = LEFT_OUT_DAMAGED;
    SCOPED_PROFILE struct profile *profile = profile_read(fd);
    if (!profile || !profile->foreign)
        return TAKE(profile);
    fail("the agent did not write it; move it out of the folder");
    return NULL;
}

struct profile *window_load(int folder, const struct window_file *window, enum left_out_reason *why_not)
{
    struct profile *profile = load_by_name(folder, window->name, why_not);
    if (!profile)
        fail("cannot read the window '%s': %s", window->name, error_message());
    return profile;
}

void window_failures_free(struct window_failures *failures)
{
    for (size_t reason = 0; reason < COUNT_OF(failures->first); reason++)
        free(TAKE(failures->first[reason]));
}

bool window_failures_explain(const struct window_failures *failures)
{
    for (size_t reason = 0; reason < COUNT_OF(failures->first); reason++)
        if (failures->first[reason])
            return fail("no window in that range can be used: %s", failures->first[reason]);
    return fail("no window is in that range; widen it");
}
