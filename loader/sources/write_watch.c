// Watches files for writes. All watches share one inotify descriptor, since each user may have only a few.
// Its events are read when someone asks.
#include "loader/sources/write_watch.h"

#include <pthread.h>
#include <sys/inotify.h>

#include "base/array.h"
#include "base/cleanup.h"

// The kernel gives all watches of one file the same number.
struct watched_file {
    int number;
    unsigned users;
    uint64_t writes;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int events_fd = -1; // open while anyone watches, or is about to
static unsigned events_users;
static ARRAY(struct watched_file) files;

static void read_events(void)
{
    struct inotify_event events[64]; // those of a file carry no name
    for (ssize_t size; (size = read(events_fd, events, sizeof events)) > 0;)
        for (const struct inotify_event *event = events; event < events + (size_t)size / sizeof *event;
             event++)
            array_each (file, &files)
                file->writes += file->number == event->wd || (event->mask & IN_Q_OVERFLOW);
}

static struct watched_file *find_file(int number)
{
    array_each (file, &files)
        if (file->number == number)
            return file;
    array_push(&files, (struct watched_file){.number = number});
    return &files.items[files.count - 1];
}

static int hold_events(void)
{
    pthread_mutex_lock(&lock);
    if (!events_users++)
        events_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    int fd = events_fd;
    pthread_mutex_unlock(&lock);
    return fd;
}

// A write through a mapping has no event of its own, but the file's closing has.
static int add_watch(int fd, int handle)
{
    SCOPED_MEMORY char *link = format_string("/proc/self/fd/%d", handle);
    return inotify_add_watch(fd, link, IN_MODIFY | IN_CLOSE_WRITE | IN_MASK_ADD);
}

struct write_watch write_watch_start(int handle)
{
    int fd = hold_events();
    struct write_watch watch = {.number = add_watch(fd, handle)};
    pthread_mutex_lock(&lock);
    read_events();
    struct watched_file *file = find_file(watch.number);
    file->users++;
    watch.earlier_writes = file->writes;
    pthread_mutex_unlock(&lock);
    // Adding can hang, so it is done without the lock, and the file's last user may have removed the watch
    // just then.
    if (watch.number < 0 || add_watch(fd, handle) != watch.number)
        write_watch_stop(&watch);
    return watch;
}

void write_watch_stop(struct write_watch *watch)
{
    if (!watch->number)
        return;
    pthread_mutex_lock(&lock);
    struct watched_file *file = find_file(watch->number);
    if (!--file->users) {
        inotify_rm_watch(events_fd, file->number);
        *file = files.items[--files.count];
    }
    if (!--events_users) {
        cleanup_fd(&events_fd);
        array_free(&files);
    }
    pthread_mutex_unlock(&lock);
    *watch = (struct write_watch){0};
}

bool write_watch_saw_write(const struct write_watch *watch)
{
    pthread_mutex_lock(&lock);
    read_events();
    bool was_written = find_file(watch->number)->writes != watch->earlier_writes;
    pthread_mutex_unlock(&lock);
    return was_written;
}
