#!/bin/bash
# From start to report, for a command that does nothing
source bench/common.sh

true=$(type -P true)
timed() {
    metered "${@:2}"
    reading wall_ms | keep "$1"
}

for _ in 1 2 3 4 5; do
    timed ktally ktally -- "$true"
    timed stacks ktally -g -- "$true"
    timed perf sh -c "perf record -o $scratch/perf.data $true && perf report --stdio -i $scratch/perf.data"
    timed bpftrace bpftrace -e 'profile:hz:997 { @[pid, reg("ip")] = count(); }' -c "$true"
done
show "ktally / perf record and report" "$(least ktally)" ms "$(least perf)" '<= 0.2'
show "ktally / perf record and report, tuned" "$(least ktally)" ms "$(least perf)" '<= 0.1'
show "bpftrace / perf record and report" "$(least bpftrace)" ms "$(least perf)"
show "ktally -g" "$(least stacks)" ms '' '<= 500'
