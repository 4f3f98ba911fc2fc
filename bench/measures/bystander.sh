#!/bin/bash
# What a busy process loses while another one is profiled with -p at 997 Hz
source bench/common.sh

taskset -c "$first_cpu" split 600000 &
target=$!
bystander=("$(type -P taskset)" -c "$last_cpu" gaps)

# The command only says for how long to sample, and is no target. Each fails unless the target was sampled.
ktally_with() {
    ktally -e cpu-clock -p $target -o "$scratch/report" "$@" -- "${bystander[@]}" &&
        grep -qE '= [1-9][0-9]* counted' "$scratch/report"
}
perf_with() {
    perf record "${lean_perf[@]}" -o "$scratch/perf.data" -p $target -- "${bystander[@]}" &&
        perf report -i "$scratch/perf.data" --stats | grep -E 'SAMPLE events: +[1-9]'
}
bpftrace_with() {
    bpftrace -e "profile:hz:997 /pid == $target/ { @[reg(\"ip\")] = count(); }" -c "${bystander[*]}" \
        -o "$scratch/report" && grep -q '^@\[' "$scratch/report"
}

for _ in 1 2 3 4 5 6 7; do
    added_gaps ktally ktally_with
    added_gaps 'ktally -g' ktally_with -g
    added_gaps 'ktally --per-task' ktally_with --per-task
    added_gaps perf perf_with
    added_gaps bpftrace bpftrace_with
done
for profiler in ktally 'ktally -g' 'ktally --per-task' perf bpftrace; do
    show "$profiler" "$(printf %.2f "$(calculate "$(median "$profiler") * 997 / 1e7")")" '% of its time'
done
