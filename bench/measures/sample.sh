#!/bin/bash
# BPF time for a counted sample without a call stack
source bench/common.sh

under_where() { ktally -e cpu-clock --where 'comm == "no-such-name" && user' -- "$@"; }

# compare TITLE WORKLOAD...
compare() {
    rm -f "$scratch"/*.series
    for _ in 1 2 3 4 5; do
        for tool in empty ktally bpftrace; do sample_time "$tool" "under_$tool" "${@:2}"; done
    done
    show "$1: ktally / bpftrace" "$(median ktally)" ns "$(median bpftrace)" '<= 0.5'
    show "$1: ktally / empty program" "$(median ktally)" ns "$(median empty)" "${most_over_empty:-}"
}

most_over_empty='<= 2.5' compare "one hot loop" split 700
for _ in 1 2 3 4 5; do sample_time where under_where split 700; done
show "rejected by --where / empty program" "$(median where)" ns "$(median empty)" '<= 1.5'
write_sql
compare sqlite3 sqlite3 -init "$scratch/work.sql" :memory: .quit
compare "many addresses" scatter 1000
