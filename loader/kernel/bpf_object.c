// Checks that BPF can be used, and wraps libbpf's calls so that each failure names a remedy.
#include "loader/kernel/bpf_object.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "loader/kernel/cast.h"
#include "loader/kernel/features.h"
#include "loader/kernel/specialise.h"
#include "loader/kernel/used_types.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

DEFINE_SCOPED(struct btf *, btf__free)

static struct rlimit original_descriptor_limit;
static int types_fd = -1; // open from skeleton_open_options() until skeleton_load()

__attribute__((format(printf, 2, 0))) static int print_warnings(enum libbpf_print_level level,
                                                                const char *format, va_list arguments)
{
    return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, format, arguments);
}

bool has_capability(int capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

// Once there are threads, each growth of the table of descriptors makes them all wait for some tens of
// milliseconds, during which no sampled file is opened.
static void enlarge_descriptor_table(void)
{
    const int enough = 1000;
    int fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, enough);
    if (fd >= 0)
        close(fd);
}

bool prepare_for_bpf(bool verbose)
{
    libbpf_set_print(verbose ? print_warnings : NULL);
    if (!has_capability(CAP_SYS_ADMIN) && !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
        return fail("sampling needs root, or the capabilities CAP_BPF and CAP_PERFMON; run ktally with sudo");
    if (access(BTF_PATH, R_OK) != 0)
        return fail("the kernel's BTF is missing (" BTF_PATH ": %m); mount /sys, or boot a kernel built with "
                    "CONFIG_DEBUG_INFO_BTF=y");
    if (!original_descriptor_limit.rlim_max && getrlimit(RLIMIT_NOFILE, &original_descriptor_limit) == 0) {
        rlim_t most = original_descriptor_limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
        enlarge_descriptor_table();
    }
    return specialise_register() || fail_system_call("prepare for BPF");
}

// libbpf is told to relocate against a file in memory, which skeleton_load() fills. Naming a file also keeps
// it from searching the modules for a type that the kernel lacks, which needs CAP_SYS_ADMIN.
const struct bpf_object_open_opts *skeleton_open_options(void)
{
    static char path[sizeof "/proc/self/fd/2147483647"];
    static struct bpf_object_open_opts options = {.sz = sizeof options};
    // A limit on the size of files holds for those in memory too.
    struct rlimit limit;
    if (types_fd < 0 && getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY)
        types_fd = memfd_create("types", MFD_CLOEXEC);
    snprintf(path, sizeof path, "/proc/self/fd/%d", types_fd);
    if (access(path, R_OK) != 0)
        cleanup_fd(&types_fd);
    options.btf_custom_path = types_fd < 0 ? BTF_PATH : path;
    return &options;
}

void restore_descriptor_limit(void)
{
    if (original_descriptor_limit.rlim_max)
        setrlimit(RLIMIT_NOFILE, &original_descriptor_limit);
}

bool fail_system_call(const char *action)
{
    switch (errno) {
    case EMFILE:
    case ENFILE:
        return fail("cannot %s: too few file descriptors; raise the limit with 'ulimit -n'", action);
    case ENOMEM:
        return fail("cannot %s: out of memory; free some, or raise the cgroup's memory limit", action);
    case EPERM:
        return fail(
            "cannot %s: not permitted; run ktally with sudo, outside any user namespace, seccomp filter "
            "or kernel lockdown that forbids BPF",
            action);
    default:
        return fail("cannot %s: %m; -v shows the details, and 'ktally info' what the kernel lacks", action);
    }
}

// When its probe for shared memory fails, libbpf loads the object all the same, and unmaps its variables.
static bool has_variables(const struct bpf_object_skeleton *skeleton)
{
    for (int i = 0; i < skeleton->map_cnt; i++)
        if (skeleton->maps[i].mmaped && !*skeleton->maps[i].mmaped)
            return false;
    return true;
}

// Writes those that the object uses to `fd`.
static bool read_kernel_types(int fd, const struct bpf_object *object)
{
    SCOPED(btf__free_scoped) struct btf *kernel = btf__parse_raw(BTF_PATH);
    if (!kernel)
        return false;
    cast_find(kernel);
    SCOPED(btf__free_scoped) struct btf *used = used_types(kernel, bpf_object__btf(object));
    __u32 size;
    const void *bytes = used ? btf__raw_data(used, &size) : NULL;
    return bytes && write(fd, bytes, size) == (ssize_t)size;
}

bool skeleton_load(struct bpf_object_skeleton *skeleton)
{
    SCOPED_FD int types = take_fd(&types_fd);
    // libbpf turns a failure to open the kernel's BTF, or to probe a feature, into other errors.
    enum {
        DESCRIPTORS_FOR_LOADING = 48
    };
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < DESCRIPTORS_FOR_LOADING)
        errno = EMFILE;
    else if (types >= 0 && !read_kernel_types(types, *skeleton->obj))
        errno = ESRCH;
    else if (specialise_find_hooks(*skeleton->obj) && bpf_object__load_skeleton(skeleton) == 0)
        return has_variables(skeleton) ||
               fail("cannot share memory with the BPF programs; free some memory, and try again");
    if (errno == ESRCH)
        return fail("cannot read the kernel's BTF in " BTF_PATH "; free some memory, or see why with -v");
    bool lacks_room = errno == EMFILE || errno == ENFILE || errno == ENOMEM;
    return (lacks_room || kernel_check_features()) && fail_system_call("load the BPF programs");
}

bool program_attach(const struct bpf_program *program, link_list *links)
{
    struct bpf_link *link = bpf_program__attach(program);
    if (!link)
        return fail_system_call("attach a BPF program");
    array_push(links, link);
    return true;
}

// The last goes first. If the first of a tracepoint's two programs leaves before the second,
// tracepoint_remove_func waits for two grace periods.
void links_detach(link_list *links)
{
    while (links->count)
        bpf_link__destroy(links->items[--links->count]);
    array_free(links);
}

bool program_run(const struct bpf_program *program)
{
    LIBBPF_OPTS(bpf_test_run_opts, options);
    return bpf_prog_test_run_opts(bpf_program__fd(program), &options) == 0 ||
           fail_system_call("run a BPF program");
}
