#!/bin/bash
# Call stacks of real programs, built without frame pointers
source bench/common.sh

# judge NAME WORKLOAD...: profiles the workload with call stacks, and shows how good and how costly they are.
judge() {
    footprint '-g --by func --format json' "${@:2}"
    show "$1: complete stacks" "$(jq '.events[0] | .complete / .counted * 1e4 | floor / 100' "$scratch/report")" \
        % '' '>= 99'
    show_footprint "$1" '<= 96'
}

write_sql
judge sqlite3 sqlite3 "$scratch/data.db" ".read $scratch/work.sql"

socket=$scratch/redis.socket
{
    until [[ -S $socket ]]; do sleep 0.05; done
    redis-benchmark -s "$socket" -n 150000 -P 8 -r 1000 -t set,get,incr,sadd,hset,zadd,mset -q || status=$?
    redis-cli -s "$socket" shutdown nosave
    exit "${status:-0}"
} >/dev/null 2>&1 &
judge redis-server redis-server --port 0 --unixsocket "$socket" --dir "$scratch" --save ''
wait $!

judge python3 /usr/bin/python3 -c '
import json, re, time
while time.process_time() < 2:
    text = json.dumps([{"id": i, "name": str(i) * 3} for i in range(2000)])
    sorted(json.loads(text), key=lambda row: row["name"])
    re.findall(r"\d+1\b", text)'

# shellcheck disable=SC2016 # for the inner shell
quietly ktally -g --format folded -o "$scratch/folded" -- sh -c 'for _ in $(seq 1500); do split 1; done'
own=$(awk '/;(heavy|medium|light|spin_ms|spin_ns|spin_rounds) [0-9]+$/ { all += $NF; if (!/\[truncated\]/) whole += $NF }
    END { print int(whole / all * 1e4) / 100 }' "$scratch/folded")
show "1,500 short processes: complete in their own code" "$own" % '' '>= 98'
