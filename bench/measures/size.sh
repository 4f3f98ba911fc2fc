#!/bin/bash
# A recording of sqlite3 with call stacks, at 997 Hz
source bench/common.sh

write_sql
workload=(sqlite3 :memory: ".read $scratch/work.sql")
quietly perf record "${lean_perf[@]}" --call-graph dwarf -o "$scratch/perf.data" -- "${workload[@]}"
quietly perf record "${lean_perf[@]}" --call-graph dwarf -z -o "$scratch/zstd.data" -- "${workload[@]}"
quietly ktally record -e cpu-clock -g -o "$scratch/run.pb.gz" -- "${workload[@]}"
kib() { calculate "int($(stat -c %s "$scratch/$1") / 102.4) / 10"; }
show "perf's DWARF recording / record -g" "$(kib perf.data)" KiB "$(kib run.pb.gz)" '>= 1000'
show "the same, compressed with perf's -z" "$(kib zstd.data)" KiB "$(kib run.pb.gz)"
