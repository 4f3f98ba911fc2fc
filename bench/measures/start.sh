#!/bin/bash
# From start to report, for a command that does nothing
source bench/common.sh

true=$(type -P true)
and_report="-o $scratch/perf.data $true && perf report --stdio -i $scratch/perf.data"
timed() {
    metered "${@:2}"
    reading wall_ms | keep "$1"
}

for _ in 1 2 3 4 5; do
    timed ktally ktally -- "$true"
    timed stacks ktally -g -- "$true"
    timed perf sh -c "perf record -F 997 $and_report"
    timed lean sh -c "perf record ${lean_perf[*]} $and_report"
    timed bpftrace bpftrace -e 'profile:hz:997 { @[pid, reg("ip")] = count(); }' -c "$true"
done
show "ktally / perf record and report" "$(least ktally)" ms "$(least perf)" '<= 0.1'
show "ktally / perf at its cheapest" "$(least ktally)" ms "$(least lean)"
show "ktally / bpftrace" "$(least ktally)" ms "$(least bpftrace)"
show "ktally -g" "$(least stacks)" ms '' '<= 500'
