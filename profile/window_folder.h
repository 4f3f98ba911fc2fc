// The folder that the agent fills: one saved profile for each window. A file's name gives its times,
// so windows are chosen without opening them. docs/agent.md describes it.
#pragma once

#include "profile/merge.h"
#include "profile/time_range.h"

enum {
    WINDOW_NAME_SIZE = 64
};

struct window_file {
    char name[WINDOW_NAME_SIZE];    // unique in the folder; names sort by time
    uint64_t start_ns, duration_ns; // the profile's own, rounded down to milliseconds
    uint64_t disk_bytes;
};

typedef ARRAY(struct window_file) window_list;

void window_name(char name[WINDOW_NAME_SIZE], uint64_t start_ns, uint64_t duration_ns);

// Fills in the name and times. False unless window_name gives exactly this name.
bool window_parse_name(const char *name, struct window_file *window);

// Replaces `windows` with those in the open folder, oldest first. Only regular files count, and only
// those of the folder's owner, of root and of the caller. Any thread may call it.
bool window_folder_list(int folder, window_list *windows);

// Keeps the windows whose middle is in the range, so that adjacent ranges share none. If there is no
// such window, it keeps those that overlap the range.
void window_list_select(window_list *windows, struct time_range range);

// NULL on failure. `*is_gone` then says whether the file has been deleted since it was listed.
struct profile *window_load(int folder, const struct window_file *window, bool *is_gone);

// Adds the windows that are not gone. Fails once they have held more than `most_rows` distinct samples.
bool window_list_sum(int folder, const window_list *windows, uint64_t most_rows, struct merger *sum);
