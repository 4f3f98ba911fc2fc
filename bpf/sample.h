// One sample, as its program's context gave it.
#pragma once

#include "bpf/registers.h"

struct sample {
    struct task_struct *task;
    __u64 ip, sp;
    __u64 period;
    __u64 address, latency, data_source; // 0 unless they are asked for and the event has them
    __u64 event;
    __u64 in_kernel;
};
