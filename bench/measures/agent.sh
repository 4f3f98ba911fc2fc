#!/bin/bash
# The agent at its defaults, with every CPU busy for AGENT_SECONDS (120)
source bench/common.sh

write_sql
cat >"$scratch/work" <<WORK
#!/bin/bash
while ((SECONDS < ${AGENT_SECONDS:-120})); do
    sqlite3 :memory: '.read $scratch/work.sql'
    python3 -c 'import json; [json.loads(json.dumps(list(range(999)))) for _ in range(5000)]'
    clang -I. -D_GNU_SOURCE -O2 -c -o /dev/null report/summary.c
    tar -c report symbols | xz >/dev/null
done
WORK
# The agent is meter's parent. Its start is left out, but not its first reading of each program.
cat >"$scratch/load" <<LOAD
#!/bin/bash
read -r _ _ _ agent _ </proc/\$PPID/stat
spent() { cat /proc/"\$agent"/task/*/schedstat | awk '{ ns += \$1 } END { printf "%.0f\n", ns }'; }
before=\$(spent)
each-cpu '$scratch/work'
echo "agent_ns \$((\$(spent) - before))" >'$scratch/spent'
awk '/VmHWM/ { print "rss_kib", \$2 }' /proc/"\$agent"/status >>'$scratch/spent'
LOAD
chmod +x "$scratch/work" "$scratch/load"

quietly ktally agent --dir "$scratch/windows" "$@" -- "$meter" "$scratch/inner" "$scratch/load"
changes=$(grep -c 'the frequency' "$scratch/log" || true)
show "CPU time of its process" "$(calculate "int($(reading agent_ns spent) / $(reading wall_ms inner) / 10) / 1000")" '% of a core' '' '<= 0.5'
memory_kib=$(($(reading rss_kib spent) + $(reading maps_kib inner) - $(reading mapped_kib inner)))
show "peak RSS + maps" $((memory_kib / 1024)) MiB '' '<= 96'
show "changes of frequency by the budget" "$changes" '' '' '<= 0'
show "the load" "$(calculate "int($(reading cpu_ms inner) * 100 / $(reading wall_ms inner))")" '% of a core'
show "the largest window" "$(du -k "$scratch"/windows/* | sort -n | awk 'END { print $1 }')" KiB
