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

bool window_folder_list(int folder, window_list *windows)
{
    windows->count = 0;
    // A descriptor of its own has its own position.
    SCOPED_FD int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat folder_status, status;
    SCOPED(closedir_scoped) DIR *entries = fd >= 0 && fstat(fd, &folder_status) == 0 ? fdopendir(fd) : NULL;
    if (!entries)
        return fail("cannot list the windows: %m");
    take_fd(&fd);
    for (const struct dirent *entry; (errno = 0, entry = readdir(entries));) {
        struct window_file window;
        if (window_parse_name(entry->d_name, &window) &&
            fstatat(folder, window.name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            is_trusted(&status, &folder_status)) {
            window.disk_bytes = (uint64_t)status.st_size;
            array_push(windows, window);
        }
    }
    if (errno)
        return fail("cannot list the windows: %m");
    if (windows->count)
        qsort(windows->items, windows->count, sizeof *windows->items, compare_names);
    return true;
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

struct profile *window_load(int folder, const struct window_file *window, bool *is_gone)
{
    SCOPED_FD int fd =
        openat(folder, window->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    *is_gone = fd < 0 && errno == ENOENT;
    struct stat folder_status, status;
    if (fd < 0 || fstat(fd, &status) != 0 || fstat(folder, &folder_status) != 0) {
        fail("cannot read '%s': %m%s", window->name,
             errno == EACCES ? "; run ktally as its owner, or with sudo" : "");
        return NULL;
    }
    if (!is_trusted(&status, &folder_status)) {
        fail("cannot read '%s': another user has replaced it; let only the agent write to its folder",
             window->name);
        return NULL;
    }
    SCOPED_MEMORY char *path = format_string("/proc/self/fd/%d", fd);
    struct profile *profile = profile_load(path);
    // The cause follows the path, which means nothing to the user.
    const char *cause = profile ? NULL : strstr(error_message(), "': ");
    if (cause)
        fail("cannot read the window '%s%s", window->name, cause);
    return profile;
}

bool window_list_sum(int folder, const window_list *windows, uint64_t most_rows, struct merger *sum)
{
    uint64_t rows = 0;
    array_each (window, windows) {
        bool is_gone;
        SCOPED_PROFILE struct profile *profile = window_load(folder, window, &is_gone);
        if (is_gone)
            continue;
        if (!profile)
            return false;
        if ((rows += profile_sample_count(profile)) > most_rows)
            return fail_usage("these windows hold more than %" PRIu64 " rows; choose a shorter range, or use "
                              "`ktally report`",
                              most_rows);
        if (!merger_add(sum, profile))
            return fail("cannot add the window %s: %s, with --since and --until", window->name,
                        error_message());
    }
    return true;
}
