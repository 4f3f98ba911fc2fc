// empty clock|faults COMMAND...: the floor for any profiler. While the command runs, a BPF program
// that only returns takes cpu-clock at 997 Hz, or every page fault, on each CPU.
#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/workloads/workload.h"

int main(int argc, char **argv)
{
    require(argc > 2, "usage: empty clock|faults COMMAND...");
    const struct bpf_insn code[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
    int program = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "empty", "Dual BSD/GPL", code, 2, NULL);
    require(program >= 0, "bpf_prog_load");
    int is_clock = strcmp(argv[1], "clock") == 0;
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = is_clock ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_PAGE_FAULTS,
        .sample_period = is_clock ? NS_PER_SECOND / 997 : 1,
    };
    for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
        int event = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        require(event < 0 ? errno == ENODEV : ioctl(event, PERF_EVENT_IOC_SET_BPF, program) == 0, "event");
    }
    pid_t child = fork();
    if (child == 0)
        require(execvp(argv[2], argv + 2) == 0, argv[2]);
    int status;
    require(child > 0 && waitpid(child, &status, 0) == child, "waitpid");
    return status != 0;
}
