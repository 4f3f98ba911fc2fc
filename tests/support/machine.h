// The machine that a test runs on.
#pragma once

#include <stdbool.h>

// The guest's name, such as "arm64", or "" on the host. Only a guest may be reconfigured.
const char *guest_name(void);
bool in_guest(void);
bool has_emulated_pmu(void);

// The CPUs that this test may use: how many, and the number of one of them.
int usable_cpu_count(void);
int usable_cpu(int index);

struct cgroup {
    const char *folder; // in the file system
    const char *name;   // as /proc/PID/cgroup gives it
};

// A new cgroup v2 under `parent`, or under the test's own if that is NULL. When the test ends, its
// processes are killed and it is removed.
const struct cgroup *scratch_cgroup(const struct cgroup *parent);

// For start_args(); their contexts are a struct cgroup, an int and a uid_t.
void enter_cgroup(const void *cgroup);
void pin_to_cpu(const void *cpu);
void become_user(const void *uid);

// Writes a file under /proc/sys or /sys until the test ends. Guests only.
void change_setting(const char *path, const char *value);
