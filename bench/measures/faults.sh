#!/bin/bash
# CPU time added to the target by each event, at -e page-faults -c 1
source bench/common.sh

count=300000
with_nothing() { "$@"; }
with_empty() { empty faults "$@"; }
with_ktally() { ktally -e page-faults -c 1 -- "$@"; }
with_perf() { perf record --no-buildid --no-buildid-cache --no-bpf-event -e page-faults -c 1 -o "$scratch/perf.data" -- "$@"; }
with_bpftrace() { bpftrace -e 'software:page-faults:1 { @[pid, reg("ip")] = count(); }' -c "$*"; }
added_ns() { calculate "int(($(least "$1") - $(least nothing)) * 1e6 / $count)"; }

for _ in 1 2 3 4 5 6 7; do
    for tool in nothing empty ktally perf bpftrace; do
        quietly "with_$tool" "$meter" "$scratch/inner" faults "$count" 1000
        reading cpu_ms inner | keep "$tool"
    done
done
show "ktally / perf record" "$(added_ns ktally)" ns "$(added_ns perf)"
show "empty program / perf record" "$(added_ns empty)" ns "$(added_ns perf)"
show "bpftrace / perf record" "$(added_ns bpftrace)" ns "$(added_ns perf)"
