// The agent's hold on its folder. Other users may be able to write there, so no name in it is followed,
// and none is written to.
#pragma once

#include "profile/window_folder.h"

// 0 is no limit.
struct retention {
    uint64_t keep_ns, most_bytes;
};

struct folder {
    const char *path;
    int fd, lock_fd;
    uid_t owner;
    gid_t group;
};

#define CLOSED_FOLDER ((struct folder){.fd = -1, .lock_fd = -1})

// Creates it if need be, and locks out other agents. Close it in either case.
bool folder_open(struct folder *folder, const char *path);
void folder_close(struct folder *folder);

// The window appears whole or not at all. The message gives only the cause.
bool folder_write(const struct folder *folder, uint64_t start_ns, uint64_t duration_ns, const void *bytes,
                  size_t size);

// Deletes the oldest windows, but never the newest for its size. Sets `*kept` to how many remain.
bool folder_prune(const struct folder *folder, struct retention retention, uint64_t now_ns, size_t *kept);
