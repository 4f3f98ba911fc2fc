#!/bin/bash
# Peak memory while sampling sqlite3 at 997 Hz, without call stacks
source bench/common.sh

write_sql
sed -i '1i pragma temp_store = file;' "$scratch/work.sql"
workload=(sqlite3 -init "$scratch/work.sql" "$scratch/data.db" .quit)
footprint '-e cpu-clock' "${workload[@]}"
show_footprint "ktally" '<= 40'
growth_kib=$(($(sizes 256) - $(sizes "$(nproc --all)")))
show "the same on 256 CPUs, from the maps' sizes" "$(calculate "$once_mib + int($growth_kib / 1024)")" MiB

rm "$scratch/data.db"
metered bpftrace -e 'profile:hz:997 { @[pid, reg("ip")] = count(); }' -c "$meter $scratch/inner ${workload[*]}"
show "bpftrace: RSS + maps" "$((($(reading rss_kib) + $(reading maps_kib inner)) / 1024))" MiB
rm "$scratch/data.db"
metered perf record "${lean_perf[@]}" -o "$scratch/perf.data" -- "${workload[@]}"
show "perf record: RSS" "$(($(reading rss_kib) / 1024))" MiB
