// Opens files whose names other users control. Nothing but a regular file is ever opened for reading,
// so a FIFO cannot block us and a device's driver is never entered.
#pragma once

// `path`, and every symbolic link on the way, is resolved inside the folder `root_fd`; -1 is our own
// root. Returns a read-only descriptor, or -1 with errno set (EINVAL: not a regular file).
int open_regular_file(int root_fd, const char *path);

// The same, but the last part of the path may not be a symbolic link.
int open_regular_file_nofollow(int root_fd, const char *path);
