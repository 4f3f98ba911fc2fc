// Looks in the kernel's BTF for what measuring waits needs. Each feature is found by its name, and not by the
// kernel's version.
#include "loader/kernel/scheduler.h"

#include <bpf/btf.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "loader/kernel/bpf_object.h"

DEFINE_SCOPED(struct btf *, btf__free)

static bool has_member(const struct btf *btf, const char *type_name, const char *member)
{
    int id = btf__find_by_name_kind(btf, type_name, BTF_KIND_STRUCT);
    const struct btf_type *type = id > 0 ? btf__type_by_id(btf, (__u32)id) : NULL;
    for (__u32 index = 0; type && index < btf_vlen(type); index++)
        if (strcmp(btf__name_by_offset(btf, btf_members(type)[index].name_off), member) == 0)
            return true;
    return false;
}

// Finds a variable that each CPU has, and its offset among those.
static bool has_cpu_variable(const struct btf *btf, const char *name, long *offset)
{
    int id = btf__find_by_name_kind(btf, ".data..percpu", BTF_KIND_DATASEC);
    const struct btf_type *section = id > 0 ? btf__type_by_id(btf, (__u32)id) : NULL;
    for (__u32 index = 0; section && index < btf_vlen(section); index++) {
        const struct btf_var_secinfo *place = btf_var_secinfos(section) + index;
        if (strcmp(btf__name_by_offset(btf, btf__type_by_id(btf, place->type)->name_off), name) != 0)
            continue;
        *offset = place->offset;
        return true;
    }
    return false;
}

// From Linux 6.2 to 6.14 the count lies in pcpu_hot, just after a pointer to the current task.
static bool find_x86_preempt_count(const struct btf *btf, struct wait_settings *settings)
{
    long queue, count;
    if (has_cpu_variable(btf, "pcpu_hot", &count))
        count += (long)sizeof(void *);
    else if (!has_cpu_variable(btf, "__preempt_count", &count))
        return false;
    if (!has_cpu_variable(btf, "runqueues", &queue) || !has_member(btf, "cfs_rq", "rq"))
        return false;
    settings->preempt_count_distance = (__s32)(count - queue);
    return true;
}

static bool describe_interrupts(const struct btf *btf, struct wait_settings *settings)
{
    // Kernels that count how often interrupts are disabled do so in the third byte, and so have moved the
    // counts of interrupts and NMIs to the fourth.
    const __u32 serving_softirq = 0x100, third_byte = 0xff0000, fourth_byte = 0x7f000000;
    long ignored;
    settings->interrupt_mask =
        serving_softirq |
        (has_cpu_variable(btf, "local_interrupt_disable_state", &ignored) ? fourth_byte : third_byte);
#if defined(__x86_64__)
    const bool is_x86 = true;
#else
    const bool is_x86 = false;
#endif
    return !is_x86 || find_x86_preempt_count(btf, settings);
}

bool scheduler_describe(struct wait_settings *settings, bool wants_waker)
{
    SCOPED(btf__free_scoped) struct btf *btf = btf__load_vmlinux_btf();
    if (!btf)
        return fail_system_call("read the kernel's BTF");
    settings->ends_in_switch = btf__find_by_name_kind(btf, "btf_trace_sched_exit_tp", BTF_KIND_TYPEDEF) < 0;
    return !wants_waker || describe_interrupts(btf, settings) ||
           fail("this kernel gives no way to tell an interrupt from a thread, which the key waker needs; "
                "leave "
                "that key out, or boot a kernel built with CONFIG_FAIR_GROUP_SCHED=y");
}
