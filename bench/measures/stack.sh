#!/bin/bash
# BPF time for a stack of 24 frames: ktally from tables, bpftrace by frame pointers
source bench/common.sh

ktally_stacks() { ktally -e cpu-clock -g -- "$@"; }
bpftrace_stacks() { bpftrace -e 'profile:hz:997 { @[kstack, ustack] = count(); }' -c "$*"; }

for _ in 1 2 3 4 5; do
    sample_time ktally ktally_stacks deep 1000
    sample_time bpftrace bpftrace_stacks deep-fp 1000
done
show "ktally / bpftrace" "$(median ktally)" ns "$(median bpftrace)" '<= 1.5'
show "ktally / bpftrace, tuned" "$(median ktally)" ns "$(median bpftrace)" '<= 1.0'
