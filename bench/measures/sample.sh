#!/bin/bash
# BPF time for a sample without a call stack
source bench/common.sh

under_where() { ktally -e cpu-clock --where 'comm == "no-such-name" && user' -- "$@"; }

for _ in 1 2 3 4 5; do
    for tool in empty ktally where bpftrace; do sample_time "$tool" "under_$tool" split 700; done
done
for _ in 1 2 3; do
    for tool in empty ktally bpftrace; do sample_time "scattered-$tool" "under_$tool" scatter 1000; done
done
show "ktally / empty program" "$(median ktally)" ns "$(median empty)" '<= 2.5'
show "ktally / empty program, tuned" "$(median ktally)" ns "$(median empty)" '<= 1.5'
show "rejected by --where / empty program" "$(median where)" ns "$(median empty)" '<= 1.5'
show "bpftrace / empty program" "$(median bpftrace)" ns "$(median empty)"
for tool in ktally bpftrace; do
    show "many addresses: $tool / empty program" "$(median "scattered-$tool")" ns "$(median scattered-empty)"
done
