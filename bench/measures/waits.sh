#!/bin/bash
# Waits: a round trip through two pipes, and 10,000 sleeping threads for WAIT_SECONDS (120)
source bench/common.sh

mkfifo "$scratch/ping" "$scratch/pong" "$scratch/go"
cat >"$scratch/both" <<BOTH
#!/bin/sh
nice -n -15 taskset -c $last_cpu pingpong echo '$scratch' &
nice -n -15 taskset -c $last_cpu pingpong time '$scratch'
BOTH
chmod +x "$scratch/both"

alone() { "$scratch/both"; }
both_targets() { ktally -e wall-clock -g -o "$scratch/report" -- "$scratch/both"; }

# `PROFILER PID COMMAND...` profiles the process while the command runs, and fails if the profiler does.
ktally_on() { ktally -e wall-clock -g -o "$scratch/report" -p "$1" -- "${@:2}"; }
offcputime_on() {
    offcputime -p "$1" &
    local profiler=$!
    sleep 1.5
    "${@:2}" && kill "$profiler" || return
    wait "$profiler" || true
}

# offcputime takes only one process, so the two are compared with one end as the target.
# shellcheck disable=SC2016 # for the inner shells
one_target() {
    sh -c 'read -r _ <"$0" && exec "$@"' "$scratch/go" nice -n -15 taskset -c "$last_cpu" pingpong time "$scratch" &
    local timer=$!
    "$1" "$timer" sh -c 'echo >"$0" && exec "$@"' "$scratch/go" nice -n -15 taskset -c "$last_cpu" pingpong echo "$scratch" &&
        wait "$timer"
}
no_target() { "$1" "$sleeper" "$scratch/both"; }

sleep 600 &
sleeper=$!
for _ in 1 2 3 4 5; do
    for way in alone both_targets {one,no}_target\ {ktally,offcputime}_on; do
        rm -f "$scratch/trip"
        # shellcheck disable=SC2086 # a function and its argument
        quietly $way
        keep "$way" <"$scratch/trip"
    done
done
kill "$sleeper"
alone_ns=$(least alone)
show "both ends are targets of wall-clock -g / alone" "$(least both_targets)" ns "$alone_ns" '<= 1.20'
show "one end is a target / alone" "$(least 'one_target ktally_on')" ns "$alone_ns"
show "the same under offcputime" "$(least 'one_target offcputime_on')" ns "$alone_ns"
show "neither end is a target / alone" "$(least 'no_target ktally_on')" ns "$alone_ns" '<= 1.03'
show "the same under offcputime" "$(least 'no_target offcputime_on')" ns "$alone_ns"

seconds=${WAIT_SECONDS:-120}
sleepers 10000 $((seconds + 60)) >"$scratch/go" &
read -r _ <"$scratch/go"
footprint_apart "agent -e wall-clock --dir $scratch/windows -p $!" sleep "$seconds"
show "the agent, with 10,000 sleeping threads" "$(calculate "100 * $(reading cpu_ms) / $(reading wall_ms)")" \
    '% of a core' '' '<= 0.5'
show "their time / their lives" "$(ktally report --format json --by state "$scratch/windows" |
    jq '([.rows[].weights[0]] | add) / 1e9 / .duration / 10001 * 1000 | round / 1000')" '' '' '>= 0.98'
show_footprint "the agent" '<= 96'
