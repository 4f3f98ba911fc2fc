// Tells of a file that could not be read for a passing reason: a failing disk, or a lack of memory or of
// descriptors. Most readers take such a file for one that has no symbols or lines, which would mislead.
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <sys/types.h>

// If errno has such a cause, these warn of it and return true. They leave errno as it is.
bool note_read_trouble(const char *path);
bool note_descriptor_trouble(int fd);

// This is pread(), and notes its trouble.
ssize_t read_at(int fd, void *bytes, size_t size, off_t offset);

// Returns the result of a library's call that may read the file, and notes the trouble that errno shows.
#define NOTING_TROUBLE(path, call)                                                                           \
    ({                                                                                                       \
        int earlier_ = errno;                                                                                \
        errno = 0;                                                                                           \
        __auto_type result_ = (call);                                                                        \
        note_read_trouble(path);                                                                             \
        errno = errno ?: earlier_;                                                                           \
        result_;                                                                                             \
    })

// Use these around work that would be wrong if a read failed. The calling thread's trouble is then no
// warning, but makes the second return false with an error, until the first is called again.
void require_reads(void);
bool all_were_read(void);
