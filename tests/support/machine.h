// Tells a test about the machine that it runs on, and gives it cgroups, CPUs, users and settings there.
#pragma once

#include <stdbool.h>

// Returns the guest's name, such as "arm64", or "" on the host. Only a guest may be reconfigured.
const char *guest_name(void);
bool in_guest(void);
bool has_emulated_pmu(void);
// Since glibc 2.41 one function makes all the system calls that can be cancelled, which adds a frame to them.
bool libc_shares_cancellable_calls(void);

// These return how many CPUs this test may use, and the number of one of them.
int usable_cpu_count(void);
int usable_cpu(int index);

struct cgroup {
    const char *folder; // in the file system
    const char *name;   // as /proc/PID/cgroup gives it
};

// Makes a cgroup v2 under `parent`, or under the test's own if that is NULL. When the test ends, its
// processes are killed and it is removed.
const struct cgroup *scratch_cgroup(const struct cgroup *parent);

// These can be the `prepare` of start_args(). Their contexts are a struct cgroup, an int and a uid_t.
void enter_cgroup(const void *cgroup);
void pin_to_cpu(const void *cpu);
void become_user(const void *uid);

// Changes a setting under /proc/sys or /sys until the test ends. This is allowed only in a guest.
void change_setting(const char *path, const char *value);

static inline bool runs_on_x86(void)
{
#if defined(__x86_64__)
    return true;
#else
    return false;
#endif
}
