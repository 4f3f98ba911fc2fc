#!/bin/bash
# Python's frames: BPF time for 24 of them, and the whole cost beside py-spy, if that is on the PATH
source bench/common.sh

scene=(/usr/bin/python3 -S tests/workloads/python/scenes.py)
ktally_stacks() { ktally -e cpu-clock -g -o "$scratch/report" -- "$@"; }

for _ in 1 2 3 4 5; do
    sample_time native ktally_stacks deep 1000
    sample_time python ktally_stacks "${scene[@]}" ladder 1000
done
show "24 Python frames / 24 native ones" "$(median python)" ns "$(median native)" '<= 2'

command -v py-spy >/dev/null || { echo "  skipped: py-spy is not on the PATH" && exit; }

# Both sample at py-spy's default rate, for ten seconds of the target's CPU time.
rate=100 ms=10000

# cost PROFILER...: the profiler's own CPU time, plus the time for which it kept the target off the CPU.
cost() {
    metered "$@" -- "${scene[@]}" ladder $ms
    calculate "$(reading cpu_ms) - 2 * $(reading own_cpu_ms log) + $(reading own_wall_ms log)"
}

# The target's CPU time is fixed, so it hides what the samples take from it.
in_samples_ms=$(calculate "($(median python) + $(interrupt_time)) * $rate * $ms / 1e9")
for _ in 1 2 3; do
    calculate "$(cost ktally -e cpu-clock -F $rate -g -o "$scratch/report") + $in_samples_ms" | keep ktally
    cost py-spy record --native --rate $rate --format raw -o "$scratch/spy" | keep spy
done
show "slowdown and own CPU time / py-spy --native's" "$(median ktally)" ms "$(median spy)" '<= 0.2'
