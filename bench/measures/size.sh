#!/bin/bash
# A recording of sqlite3 with call stacks
source bench/common.sh

write_sql
quietly perf record -N --call-graph dwarf -o "$scratch/perf.data" sqlite3 :memory: ".read $scratch/work.sql"
quietly perf record -N --call-graph dwarf -F 997 -o "$scratch/997.data" sqlite3 :memory: ".read $scratch/work.sql"
quietly ktally record -g -o "$scratch/run.pb.gz" -- sqlite3 :memory: ".read $scratch/work.sql"
kib() { calculate "int($(stat -c %s "$scratch/$1") / 102.4) / 10"; }
show "perf's DWARF recording / record -g, default rates" "$(kib perf.data)" KiB "$(kib run.pb.gz)" '>= 1000'
show "the same, both at 997 Hz" "$(kib 997.data)" KiB "$(kib run.pb.gz)"
