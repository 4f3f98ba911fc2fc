#!/bin/bash
# Four large programs at once, from a cold start
source bench/common.sh

# LARGE_PROGRAMS names another script to measure in the same way.
workload=$(realpath "${LARGE_PROGRAMS:-bench/workloads/large-programs}")
browser=$PWD/bench/workloads/large-programs
mkdir "$scratch/work" && cd "$scratch/work"

# agent 'OPTION...' WORKLOAD...: leaves its windows in $scratch/windows.
agent() {
    rm -rf "$scratch/windows"
    footprint_apart "agent --dir $scratch/windows $1" "${@:2}"
}

# keep_reason SERIES REASON: keeps the share of the agent's stacks that were cut short for this reason.
keep_reason() {
    ktally report --format json "$scratch/windows" |
        jq --arg reason "$2" '.events[0] | (.truncated[$reason] // 0) / .counted * 1e4 | ceil / 100' | keep "$1"
}

under_ktally_stacks() { ktally -g -e cpu-clock -o "$scratch/report" -- "$@"; }
under_perf_stacks() { perf record "${lean_perf[@]}" --call-graph dwarf -o "$scratch/perf.data" -- "$@"; }

quietly bash "$workload"
for _ in 1 2 3 4 5; do
    for profiler in env under_ktally_stacks under_perf_stacks; do
        quietly "$profiler" "$meter" "$scratch/inner" bash "$workload"
        reading wall_ms inner | keep "$profiler"
    done
    agent '-F 997 --budget 100' bash "$workload"
    calculate "100 * $(reading cpu_ms) / $(reading cpu_ms apart)" | keep cpu
    keep once <<<"$once_mib" && keep sum <<<"$sum_mib"
    keep_reason late 'table not ready'
done
show "the agent's CPU time at 997 Hz / the workload's" "$(median cpu)" % '' '<= 8'
show "wall time under perf's DWARF recording / alone" "$(median under_perf_stacks)" ms "$(median env)"
show "wall time under -g / alone" "$(median under_ktally_stacks)" ms "$(median env)" \
    "<= $(calculate "int(100 * $(median under_perf_stacks) / $(median env) + 0.5) / 100")"
show "table not ready" "$(median late)" % '' '<= 0.5'
once_mib=$(median once) sum_mib=$(median sum)
show_footprint "the agent" '<= 96'

agent '-F 997 --budget 100' "$browser" chromium
keep_reason late_with_browser 'table not ready'
show "with Chromium: table not ready" "$(median late_with_browser)" % '' '<= 0.5'
show "with Chromium: the agent's CPU / the workload's" "$(calculate "100 * $(reading cpu_ms) / $(reading cpu_ms apart)")" %
show_footprint "with Chromium"
agent '' sh -c "$browser chromium && $browser chromium"
show "with Chromium: changes of the default frequency" "$(grep -c 'the frequency' "$scratch/log" || true)" '' '' '<= 0'

# cost_of_each COUNT: the agent's CPU time for each of this many copies of GCC's compiler, which run in turn.
cost_of_each() {
    for copy in $(seq "$1"); do cp "$(g++ -print-prog-name=cc1plus)" "cc1plus-$copy"; done
    # shellcheck disable=SC2016 # for the inner shell
    agent '-F 997 --budget 100' sh -c 'for cc in ./cc1plus-*; do $cc -quiet -fpreprocessed -O1 plain.ii || exit; done'
    calculate "($(reading cpu_ms) - $idle_ms) / $1"
}
echo '#include <map>
int count(int key) { std::map<int, int> counts; return ++counts[key]; }' | g++ -E -x c++ -o plain.ii -
for _ in 1 2 3; do agent '-F 997 --budget 100' true && reading cpu_ms | keep idle; done
idle_ms=$(least idle)
few_ms=$(cost_of_each 3)
show "cost of each program: 30 distinct / 3" "$(cost_of_each 30)" ms "$few_ms" '<= 1'
