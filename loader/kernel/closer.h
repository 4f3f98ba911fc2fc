// The kernel takes about a tenth of a second to let go of each probe, and does one at a time. So that nobody
// waits for that, a run's last descriptors are closed by a process of their own, the *closer*.
#pragma once

// From now on the next two functions only note what is to be done. Otherwise they do it at once.
void closer_collect(void);

// These take over the descriptor. The commands are lines, each written by itself whatever became of the last.
void closer_close(int fd);
void closer_write_and_close(int fd, const char *commands);

// Has the command written once ktally is gone, should it run out of memory before it hands the descriptor
// over.
void closer_write_if_cut_short(int fd, const char *command);

// Starts the closer, which does what was noted, in order, and exits.
void closer_start(void);
