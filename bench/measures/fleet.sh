#!/bin/bash
# A query over 1,000 simulated hosts and 60 windows of 500 stacks, with the server on this machine
source bench/common.sh

port=$((12000 + $$ % 9000 * 2))
url=http://127.0.0.1:$port
sql() { curl -sS --fail-with-body --noproxy '*' --data-binary "$1" "$url"; }
scripts/scratch-clickhouse "$scratch" "$port" $((port + 1)) >"$scratch/server.out" 2>&1 &
server=$!
quietly curl -sS --noproxy '*' --retry 30 --retry-connrefused --retry-delay 1 "$url/ping"
quietly simulated-hosts "$url" 1000

# The server copies each host's window to the next 60 minutes, and its code to the days of those.
sql 'CREATE TABLE ktally.first AS ktally.windows'
sql 'INSERT INTO ktally.first SELECT * FROM ktally.windows'
copied=$(sql "SELECT concat('\`', name, '\`') FROM system.columns WHERE database = 'ktally' AND table = 'first'
    AND name NOT IN ('day', 'hour', 'start_ns', 'id', 'delivery')" | paste -s -d ,)
for minute in {1..60}; do
    middle="intDiv(start_ns, 1000000000) + $minute * 60 + 30"
    sql "INSERT INTO ktally.windows (day, hour, start_ns, id, $copied)
        SELECT toDate(toUInt16(intDiv($middle, 86400))), toDateTime(intDiv($middle, 3600) * 3600),
        start_ns + $minute * 60000000000, id + $minute, $copied FROM ktally.first"
done
for table in stacks frames; do
    rest=$(sql "SELECT concat('\`', name, '\`') FROM system.columns WHERE database = 'ktally'
        AND table = '$table' AND name != 'day'" | paste -s -d ,)
    sql "INSERT INTO ktally.$table (day, $rest) SELECT day + 1, $rest FROM ktally.$table"
done
sql 'OPTIMIZE TABLE ktally.windows FINAL'
read -r since until counted < <(sql 'SELECT intDiv(min(start_ns), 1000000000) + 61, intDiv(min(start_ns), 1000000000) + 3661,
    60 * sum(events.counted[1]) FROM ktally.first')

server_seconds() { awk -v ticks="$(getconf CLK_TCK)" '{ print ($14 + $15) / ticks }' "/proc/$server/stat"; }
time_query() {
    for _ in $(seq "${ROUNDS:-3}"); do
        before=$(server_seconds)
        metered ktally fleet --clickhouse "$url" --since "@$since" --until "@$until" "$@"
        grep -q "$counted seen" "$scratch/log"
        calculate "int($(reading wall_ms) / 10) / 100" | keep "$*"
        calculate "$(server_seconds) - $before" | keep "server $*"
        calculate "int($(reading cpu_ms) / 10) / 100" | keep "client $*"
    done
    show "ktally fleet $*" "$(least "$*")" s '' '<= 5'
    show "its CPU time, ktally / the server" "$(least "client $*")" s "$(least "server $*")"
}
time_query --by func
time_query --by host,unit
time_query --by func --label unit=unit7
time_query --format folded
show "on the server's disk, for each window" "$(sql "SELECT intDiv(sum(bytes), sum(rows)) FROM system.parts
    WHERE database = 'ktally' AND table = 'first' AND active")" bytes
kill "$server"
wait "$server"
