// Finds out which machine a test runs on, and undoes the test's cgroups and settings when it ends.
#include "tests/support/machine.h"

#include <gnu/libc-version.h>
#include <mntent.h>
#include <sched.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

const char *guest_name(void)
{
    return getenv("KTALLY_GUEST") ?: "";
}

bool in_guest(void)
{
    return *guest_name() != '\0';
}

bool libc_shares_cancellable_calls(void)
{
    return strverscmp(gnu_get_libc_version(), "2.41") >= 0;
}

bool has_emulated_pmu(void)
{
    return strcmp(guest_name(), "arm64") == 0 || strcmp(guest_name(), "arm64-6.12") == 0;
}

static cpu_set_t usable_cpus(void)
{
    cpu_set_t cpus;
    check(sched_getaffinity(0, sizeof cpus, &cpus) == 0);
    return cpus;
}

int usable_cpu_count(void)
{
    cpu_set_t cpus = usable_cpus();
    return CPU_COUNT(&cpus);
}

int usable_cpu(int index)
{
    cpu_set_t cpus = usable_cpus();
    for (int cpu = 0, found = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus) && found++ == index)
            return cpu;
    fail_test("the test needs %d CPUs", index + 1);
}

static const char *cgroup_mount_point(void)
{
    SCOPED_FILE FILE *mounts = fopen("/proc/self/mounts", "re");
    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
        if (strcmp(mount->mnt_type, "cgroup2") == 0)
            return text("%s", mount->mnt_dir);
    fail_test("no cgroup2 file system is mounted");
}

static const char *own_cgroup_name(void)
{
    char *line = strstr(text("\n%s", read_file("/proc/self/cgroup", NULL)), "\n0::");
    check(line);
    char *name = line + strlen("\n0::");
    *strchrnul(name, '\n') = '\0';
    return strcmp(name, "/") == 0 ? "" : name;
}

static void remove_cgroup(void *folder)
{
    write_text(text("%s/cgroup.kill", (char *)folder), "1");
    AWAIT(rmdir(folder) == 0 || errno != EBUSY);
}

const struct cgroup *scratch_cgroup(const struct cgroup *parent)
{
    const char *mount_point = cgroup_mount_point();
    char *folder = text("%s%s/ktally-test-XXXXXX", mount_point, parent ? parent->name : own_cgroup_name());
    if (!mkdtemp(folder))
        fail_test("cannot create %s: %m", folder);
    struct cgroup *cgroup = defer(free, allocate(1, sizeof *cgroup));
    *cgroup = (struct cgroup){.folder = defer(remove_cgroup, folder), .name = folder + strlen(mount_point)};
    return cgroup;
}

void enter_cgroup(const void *cgroup)
{
    write_text(text("%s/cgroup.procs", ((const struct cgroup *)cgroup)->folder), "0");
}

void pin_to_cpu(const void *cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(*(const int *)cpu, &cpus);
    check(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
}

// This uses raw system calls. The C library would signal the other threads, and the thread that
// ThreadSanitizer keeps dies of that signal.
void become_user(const void *uid)
{
    uid_t user = *(const uid_t *)uid;
    check(syscall(SYS_setgroups, 0, NULL) == 0 && syscall(SYS_setgid, user) == 0 &&
          syscall(SYS_setuid, user) == 0);
}

struct setting {
    const char *path, *value;
};

static void restore_setting(void *object)
{
    const struct setting *setting = object;
    write_text(setting->path, setting->value);
}

void change_setting(const char *path, const char *value)
{
    check(in_guest());
    struct setting *previous = defer(free, allocate(1, sizeof *previous));
    *previous = (struct setting){text("%s", path), read_file(path, NULL)};
    defer(restore_setting, previous);
    write_text(path, value);
}
