#!/bin/bash
# BPF time for a counted sample with its stack: ktally from tables, bpftrace by frame pointers
source bench/common.sh

ktally_stacks() { ktally -e cpu-clock -g -- "$@"; }
bpftrace_stacks() { bpftrace -e 'profile:hz:997 { @[kstack, ustack] = count(); } END { clear(@); }' -c "$*"; }

# Go keeps frame pointers everywhere, so both tools get whole stacks. These have 26 frames on average, and few repeat.
varied=(gofmt -l "$(go env GOROOT)/src/cmd/compile/internal/ssa/")
for _ in 1 2 3 4 5; do
    sample_time ktally ktally_stacks deep 1000
    sample_time bpftrace bpftrace_stacks deep-fp 1000
    for tool in ktally bpftrace; do sample_time "varied-$tool" "${tool}_stacks" "${varied[@]}"; done
done
show "24 frames: ktally / bpftrace" "$(median ktally)" ns "$(median bpftrace)" '<= 0.6'
show "stacks that vary: ktally / bpftrace" "$(median varied-ktally)" ns "$(median varied-bpftrace)" '<= 0.8'
