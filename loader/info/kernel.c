// The part of `ktally info` about BPF, privileges and limits.
#include <inttypes.h>
#include <linux/capability.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/small_file.h"
#include "loader/info/info.h"
#include "loader/kernel/bpf_object.h"
#include "loader/kernel/features.h"
#include "loader/kernel/sysctl.h"
#include "loader/plan/options.h"
#include "loader/targets/cgroup.h"
#include "maps/settings.h"

static void print_need(FILE *out, const char *label, bool is_met, const char *remedy)
{
    info_line(out, label, is_met ? NULL : remedy, is_met ? "yes" : "no");
}

static void print_feature(FILE *out, const struct kernel_feature *feature)
{
    SCOPED_MEMORY char *newer = format_string("boot a newer kernel; this came with Linux %s, in commit %s",
                                              feature->release, feature->commit);
    print_need(out, feature->name, kernel_has(feature), feature->remedy ?: newer);
}

static void print_bpf(FILE *out)
{
    fputs("BPF\n", out);
    print_need(out, "kernel BTF", access("/sys/kernel/btf/vmlinux", R_OK) == 0,
               "mount /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF=y");
    SCOPED_MEMORY char *jit = small_file_read("/proc/sys/net/core/bpf_jit_enable");
    if (jit)
        print_need(out, "JIT compiler", *jit != '0', "sysctl net.core.bpf_jit_enable=1");
    if (!prepare_for_bpf(false) ||
        !(kernel_can_be_probed() ||
          fail("boot with CONFIG_BPF_SYSCALL=y, and let no security module or seccomp filter forbid bpf"))) {
        info_line(out, "programs", error_message(), "cannot be loaded");
        return;
    }
    for (size_t i = 0; i < kernel_feature_count; i++)
        print_feature(out, &kernel_features[i]);
    SCOPED_FD int cgroup = cgroup_open("/");
    print_need(out, "cgroup v2", cgroup >= 0, "mount cgroup2, for the cgroup filters");
}

static void print_setting(FILE *out, const char *name, int64_t lowest, int64_t highest, const char *remedy)
{
    int64_t value = sysctl_number(name, 0);
    info_line(out, name, value < lowest || value > highest ? remedy : NULL, "%" PRId64, value);
}

static void print_privileges(FILE *out)
{
    bool is_admin = has_capability(CAP_SYS_ADMIN);
    fputs("Privileges\n", out);
    info_line(out, "user", NULL, "%u", geteuid());
    print_need(out, "CAP_BPF", is_admin || has_capability(CAP_BPF), "run ktally with sudo");
    print_need(out, "CAP_PERFMON", is_admin || has_capability(CAP_PERFMON), "run ktally with sudo");
    print_need(out, "CAP_SYSLOG", has_capability(CAP_SYSLOG),
               "run ktally with sudo, to check that kernel stacks are whole");
    print_need(out, "CAP_SYS_ADMIN", is_admin, "run ktally with sudo, for uprobes and for tracepoints");
    print_setting(out, "perf_event_paranoid", INT64_MIN, is_admin ? INT64_MAX : 2,
                  "run ktally with sudo, or sysctl kernel.perf_event_paranoid=2");
    print_setting(out, "kptr_restrict", 0, 1,
                  "sysctl kernel.kptr_restrict=1, to check that kernel stacks are whole");
    SCOPED_MEMORY char *lockdown = small_file_read("/sys/kernel/security/lockdown");
    if (lockdown)
        info_line(out, "lockdown",
                  strstr(lockdown, "[confidentiality]") ? "boot with lockdown=integrity" : NULL, "%s",
                  lockdown);
}

static void print_limits(FILE *out)
{
    fputs("Limits\n", out);
    print_setting(out, "perf_event_max_sample_rate", DEFAULT_FREQUENCY, INT64_MAX,
                  "sysctl kernel.perf_event_max_sample_rate=100000");
    print_setting(out, "perf_cpu_time_max_percent", 0, 100, NULL);
    print_setting(out, "perf_event_max_stack", PERF_MAX_STACK_DEPTH, INT64_MAX,
                  "sysctl kernel.perf_event_max_stack=127");
    // A run needs a descriptor on each CPU for each event and for the side-band ring, and some more for BPF
    // objects and the files being named.
    uint64_t wanted = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) * (MAX_EVENTS + 1) + 256;
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    info_line(out, "open files", files.rlim_max < wanted ? "raise the limit with 'ulimit -n'" : NULL,
              "%" PRIu64, (uint64_t)files.rlim_max);
    info_line(out, "events at once", NULL, "%d", MAX_EVENTS);
    info_line(out, "comparisons in --where", NULL, "%d", MAX_WHERE_TESTS);
}

void info_print_kernel(FILE *out)
{
    print_bpf(out);
    print_privileges(out);
    print_limits(out);
}
