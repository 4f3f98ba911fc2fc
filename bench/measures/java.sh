#!/bin/bash
# Java's frames: the whole cost beside that of the JVM's flight recorder
source bench/common.sh

# Both sample at the recorder's rate for profiling, for ten seconds of the main thread's CPU time.
rate=100 ms=10000
scene=(-cp "$build/tests/workloads/java" shop.Scenes ladder)
ktally_stacks() { ktally -e cpu-clock -g -o "$scratch/report" -- "$@"; }

sample_time java ktally_stacks "$(type -P java)" "${scene[@]}" 2000
show "BPF time for a sample" "$(median java)" ns

# cost COMMAND...: all the CPU time, plus the time for which the main thread was kept off the CPU.
cost() {
    metered "$@" "${scene[@]}" $ms
    calculate "$(reading cpu_ms) + $(reading own_wall_ms log)"
}

# The thread's CPU time is fixed, so it hides what the samples take from it. Only ktally's share of that is known.
in_samples_ms=$(calculate "($(median java) + $(interrupt_time)) * $rate * $ms / 1e9")
for _ in 1 2 3; do
    alone=$(cost java)
    calculate "$(cost ktally -e cpu-clock -F $rate -g -o "$scratch/report" -- java) + $in_samples_ms - $alone" | keep ktally
    calculate "$(cost java -XX:StartFlightRecording=settings=profile,filename="$scratch/jfr") - $alone" | keep jfr
done
show "slowdown and own CPU time / the flight recorder's" "$(median ktally)" ms "$(median jfr)" '<= 1'
