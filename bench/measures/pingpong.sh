#!/bin/bash
# A round trip through two pipes, with a partner that is not a target
source bench/common.sh

under_nothing() { "$@"; }
under_stat() { ktally stat -a -- "$@"; }
under_stat_by_comm() { ktally stat -a --by comm -- "$@"; }
under_perf_stat() { perf stat -a -- "$@"; }

mkfifo "$scratch/ping" "$scratch/pong"

# trip SERIES PROFILER PARTNER_CPU: times a round trip under the profiler, and adds it to the series.
trip() {
    nice -n -15 taskset -c "$3" pingpong echo "$scratch" &
    quietly "$2" "$(type -P nice)" -n -15 taskset -c "$last_cpu" pingpong time "$scratch"
    wait $!
    keep "$1" <"$scratch/trip"
}

for _ in 1 2 3 4 5; do
    for tool in nothing empty ktally perf bpftrace stat stat_by_comm perf_stat; do
        trip "$tool" "under_$tool" "$last_cpu"
    done
    for tool in nothing stat; do trip "apart-$tool" "under_$tool" "$first_cpu"; done
done
alone=$(least nothing)
show "ktally / alone" "$(least ktally)" ns "$alone" '<= 1.15'
show "empty program / alone" "$(least empty)" ns "$alone"
show "perf record / alone" "$(least perf)" ns "$alone"
show "bpftrace / alone" "$(least bpftrace)" ns "$alone"
show "stat -a / alone" "$(least stat)" ns "$alone" '<= 1.10'
show "stat -a / alone, on two CPUs that go idle" "$(median apart-stat)" ns "$(median apart-nothing)" '<= 1.10'
show "stat -a --by comm / alone" "$(least stat_by_comm)" ns "$alone"
show "perf stat -a / alone" "$(least perf_stat)" ns "$alone"
