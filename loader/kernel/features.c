// The table of features and their probes. A run that loads its programs never comes here.
#include "loader/kernel/features.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/error.h"
#include "base/text_stream.h"

static bool has_program_type(int type)
{
    return libbpf_probe_bpf_prog_type(type, NULL) == 1;
}

static bool has_map_type(int type)
{
    return libbpf_probe_bpf_map_type(type, NULL) == 1;
}

// libbpf finds every helper in a type of program that the kernel does not have.
static bool has_helper_in(enum bpf_prog_type type, int helper)
{
    return has_program_type(type) && libbpf_probe_bpf_helper(type, helper, NULL) == 1;
}

static bool has_helper(int helper)
{
    return has_helper_in(BPF_PROG_TYPE_TRACEPOINT, helper);
}

static bool has_sleeping_helper(int helper)
{
    return has_helper_in(BPF_PROG_TYPE_SYSCALL, helper);
}

static bool has_atomic(int operation)
{
    const struct bpf_insn code[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0},
        {.code = BPF_STX | BPF_MEM | BPF_DW, .dst_reg = BPF_REG_10, .off = -8},
        {.code = BPF_STX | BPF_ATOMIC | BPF_DW, .dst_reg = BPF_REG_10, .off = -8, .imm = operation},
        {.code = BPF_JMP | BPF_EXIT}};
    SCOPED_FD int fd = bpf_prog_load(BPF_PROG_TYPE_SOCKET_FILTER, NULL, "GPL", code, COUNT_OF(code), NULL);
    return fd >= 0;
}

// BPF walks this tree to find a process's mappings. If the types cannot be read, loading has a better error.
static bool has_maple_tree(int unused __attribute__((unused)))
{
    struct btf *types = btf__load_vmlinux_btf();
    bool has_it = !types || btf__find_by_name_kind(types, "maple_tree", BTF_KIND_STRUCT) > 0;
    btf__free(types);
    return has_it;
}

#ifdef __x86_64__
#define ATOMICS_CAME "5.12", "5ffa25502b5a"
#else
#define ATOMICS_CAME "5.18", "1902472b4fa9" // in arm64's compiler
#endif
#define EVENTS "boot a kernel built with CONFIG_BPF_EVENTS=y"
#define LOCKDOWN "boot without lockdown=confidentiality"

const struct kernel_feature kernel_features[] = {
    {"uprobe programs", "4.3", "2541517c32be", EVENTS, has_program_type, BPF_PROG_TYPE_KPROBE},
    {"tracepoint programs", "4.7", "98b5c2c65c29", EVENTS, has_program_type, BPF_PROG_TYPE_TRACEPOINT},
    {"perf_event programs", "4.9", "0515e5999a46", EVENTS, has_program_type, BPF_PROG_TYPE_PERF_EVENT},
    {"bpf_probe_read_kernel", "5.5", "6ae08ae3dea2", LOCKDOWN, has_helper, BPF_FUNC_probe_read_kernel},
    {"ring buffers", "5.8", "457f44363a88", NULL, has_map_type, BPF_MAP_TYPE_RINGBUF},
    {"bpf_get_current_task_btf", "5.11", "3ca1032ab7ab", NULL, has_helper, BPF_FUNC_get_current_task_btf},
    {"atomic exchange", ATOMICS_CAME, NULL, has_atomic, BPF_XCHG},
    {"bpf_task_storage_get", "5.13", "a10787e6d58c", NULL, has_helper, BPF_FUNC_task_storage_get},
    {"bpf_snprintf", "5.13", "7b15523a989b", NULL, has_helper, BPF_FUNC_snprintf},
    {"syscall programs", "5.14", "79a7f8bdb159", NULL, has_program_type, BPF_PROG_TYPE_SYSCALL},
    {"bpf_get_attach_cookie", "5.15", "7adfc6c9b315", NULL, has_helper, BPF_FUNC_get_attach_cookie},
    {"bpf_task_pt_regs", "5.15", "dd6e10fbd9fb", NULL, has_helper, BPF_FUNC_task_pt_regs},
    {"bpf_kallsyms_lookup_name", "5.16", "d6aef08a872b", NULL, has_sleeping_helper,
     BPF_FUNC_kallsyms_lookup_name},
    {"bpf_loop", "5.17", "e6f2dd0f8067", NULL, has_helper, BPF_FUNC_loop},
    {"bpf_copy_from_user_task", "5.18", "376040e47334", NULL, has_sleeping_helper,
     BPF_FUNC_copy_from_user_task},
    {"maple trees of mappings", "6.1", "d4af56c5c7c6", NULL, has_maple_tree, 0}};
const size_t kernel_feature_count = COUNT_OF(kernel_features);

bool kernel_has(const struct kernel_feature *feature)
{
    return feature->probe(feature->number);
}

bool kernel_can_be_probed(void)
{
    return has_atomic(BPF_ADD);
}

// The oldest features come first, so the first remedy is the one to try first.
static bool fail_for_missing(void)
{
    const struct kernel_feature *first = NULL;
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    for (const struct kernel_feature *each = kernel_features; each < kernel_features + kernel_feature_count;
         each++) {
        if (kernel_has(each))
            continue;
        fprintf(out, "%s%s (Linux %s)", first ? ", " : "", each->name, each->release);
        first = first ?: each;
    }
    SCOPED_MEMORY char *names = text_stream_close(&stream);
    return !first || fail("this kernel lacks %s; %s", names, first->remedy ?: "boot a newer kernel");
}

bool kernel_check_features(void)
{
    int error = errno;
    bool has_all = !kernel_can_be_probed() || fail_for_missing();
    errno = error;
    return has_all;
}
