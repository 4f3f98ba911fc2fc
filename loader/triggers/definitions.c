// Defines probes in tracefs, and removes them. A run holds a shared lock on the file from defining its events
// until they are open. So an event that is listed under the exclusive lock is either in use, and cannot be
// removed, or will never be used again.
#include "loader/triggers/definitions.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#include "base/last_steps.h"
#include "base/small_file.h"
#include "base/text_stream.h"
#include "loader/events/tracepoint.h"
#include "loader/kernel/closer.h"

#define REMOVAL "-:" OWN_TRACE_SYSTEM "/%s\n"

struct definitions {
    int root, fd;
    string_list names; // of the events to remove
};

static void list_earlier(struct definitions *definitions, const char *file)
{
    SCOPED_MEMORY char *text = small_file_read("/proc/self/fd/%d/%s", definitions->root, file);
    SCOPED_STRINGS string_list lines = {0};
    names_split(&lines, text ?: "", "\n");
    array_each (line, &lines) {
        char name[32];
        if (sscanf(*line, "%*[^:]:" OWN_TRACE_SYSTEM "/%31[0-9a-z_]", name) == 1)
            array_push(&definitions->names, copy_string(name));
    }
}

struct definitions *definitions_open(const char *file)
{
    SCOPED_FD int root = tracefs_open_for_writing();
    SCOPED_FD int fd = root < 0 ? -1 : openat(root, file, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct definitions *definitions = allocate(1, sizeof *definitions);
    *definitions = (struct definitions){.root = take_fd(&root), .fd = take_fd(&fd)};
    if (flock(definitions->fd, LOCK_EX | LOCK_NB) == 0)
        list_earlier(definitions, file);
    if (TEMP_FAILURE_RETRY(flock(definitions->fd, LOCK_SH)) == 0)
        return definitions;
    definitions_remove(definitions);
    return NULL;
}

// The name is random, since process ids repeat from one PID namespace to the next.
bool definitions_add(struct definitions *definitions, const char *type, const char *place,
                     struct perf_event_attr *attr)
{
    uint64_t number;
    arc4random_buf(&number, sizeof number);
    SCOPED_MEMORY char *name = format_string("probe_%016" PRIx64, number);
    SCOPED_MEMORY char *line = format_string("%s:" OWN_TRACE_SYSTEM "/%s %s\n", type, name, place);
    SCOPED_MEMORY char *removal = format_string(REMOVAL, name);
    HOLD_OFF_LAST_STEPS;
    closer_write_if_cut_short(definitions->fd, removal);
    if (write(definitions->fd, line, strlen(line)) < 0)
        return false;
    array_push(&definitions->names, copy_string(name));
    SCOPED_MEMORY char *id =
        small_file_read("/proc/self/fd/%d/events/" OWN_TRACE_SYSTEM "/%s/id", definitions->root, name);
    if (id)
        *attr = (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT, .config = strtoull(id, NULL, 10)};
    return id != NULL;
}

void definitions_settle(struct definitions *definitions)
{
    flock(definitions->fd, LOCK_UN);
}

void definitions_remove(struct definitions *definitions)
{
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    array_each (name, &definitions->names)
        fprintf(out, REMOVAL, *name);
    SCOPED_MEMORY char *commands = text_stream_close(&stream);
    closer_write_and_close(definitions->fd, commands);
    close(definitions->root);
    string_list_free(&definitions->names);
    free(definitions);
}
