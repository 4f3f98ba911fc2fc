#!/bin/bash
# Peak memory without call stacks
source bench/common.sh

write_sql
workload=(sqlite3 -cmd "pragma temp_store = file" "$scratch/data.db" ".read $scratch/work.sql")
footprint '' "${workload[@]}"
show_footprint "sqlite3" '<= 40'
growth_kib=$(($(sizes 256) - $(sizes "$(nproc --all)")))
show "the same on 256 CPUs, from the maps' sizes" "$(calculate "$once_mib + int($growth_kib / 1024)")" MiB

metered bpftrace -e 'profile:hz:997 { @[pid, reg("ip")] = count(); }' -c "$meter $scratch/inner split 500"
show "bpftrace: RSS + maps" "$((($(reading rss_kib) + $(reading maps_kib inner)) / 1024))" MiB
metered perf record -N -o "$scratch/perf.data" split 500
show "perf record: RSS" "$(($(reading rss_kib) / 1024))" MiB
