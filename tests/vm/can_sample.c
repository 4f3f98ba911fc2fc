// Succeeds where the live tests can run, and otherwise says why not. It shares no code with ktally, so
// that a fault in ktally is not taken for a limit of the machine.
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *obstacle(void)
{
    if (access("/sys/kernel/btf/vmlinux", R_OK) != 0)
        return "its kernel has no BTF";
    if (libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_PERF_EVENT, NULL) != 1)
        return "it cannot load BPF programs";
    struct perf_event_attr clock = {
        .size = sizeof clock, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK};
    if (syscall(SYS_perf_event_open, &clock, -1, 0, -1, 0) < 0)
        return "it cannot open perf events";
    return NULL;
}

int main(void)
{
    const char *reason = obstacle();
    if (reason)
        printf("This machine cannot sample: %s.\n", reason);
    return reason != NULL;
}
