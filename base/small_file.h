// Files in /proc and /sys that hold a value or a few lines.
#pragma once

// The text without its final newline, for the caller to free. NULL with errno set on failure.
char *small_file_read(const char *path_format, ...) __attribute__((format(printf, 1, 2)));
