# shellcheck shell=bash
# The shell functions that the measures in bench/measures/ share. The measures run as root, from the top of the tree.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C

build=$(realpath "${BUILD:-build}")
PATH=$build:$build/bench/programs:$build/tests/workloads:$PATH
scratch=$(mktemp -d)
trap 'jobs -p | xargs -r kill 2>/dev/null || true; rm -r "$scratch"' EXIT
# bpftrace runs a command only if it is given the whole path.
meter=$build/bench/programs/meter

# Runs a command, and shows its output only if it fails.
quietly() {
    "$@" >"$scratch/log" 2>&1 </dev/null || { echo "failed: $*" && tail -n 5 "$scratch/log" && exit 1; } >&2
}

# `metered COMMAND...` runs a command under meter. `reading NAME [FILE]` then gives one of the values that meter wrote.
metered() { quietly "$meter" "$scratch/outer" "$@"; }
reading() { awk -v name="$1" '$1 == name { print $2; found = 1 } END { exit !found }' "$scratch/${2:-outer}"; }

# Sets `ms` (of CPU time, which other load disturbs least) and `kib` to the best of three runs.
best_of_three() {
    for _ in 1 2 3; do
        metered "$@"
        echo "$(reading cpu_ms) $(reading rss_kib)"
    done >"$scratch/runs"
    # shellcheck disable=SC2034 # for the caller
    read -r ms kib < <(sort -g "$scratch/runs")
}

# A series holds one value from each round. Each round runs every profiler, so that noise affects all alike.
keep() { cat >>"$scratch/$1.series"; }
least() { sort -g "$scratch/$1.series" | sed -n 1p; }
median() { sort -g "$scratch/$1.series" | awk '{ values[NR] = $1 } END { print values[int((NR + 1) / 2)] }'; }
calculate() { awk "BEGIN { printf \"%.6g\\n\", $1 }"; }

# show WHAT VALUE UNIT [BASE [LIMIT]]: prints the value, or its ratio to BASE, against a limit such as '<= 1.5'.
# A figure that is no number fails. One that is negative is noise, and meets no target.
show() {
    awk -v what="$1" -v value="$2" -v unit="$3" -v base="${4:-}" -v limit="${5:-}" '
    function rounded(number) { return sprintf(number >= 100 ? "%.0f" : "%.3g", number) }
    BEGIN {
        number = "^-?[0-9.]+(e[-+][0-9]+)?$"
        if (value !~ number || (base != "" && (base !~ number || base <= 0))) {
            printf "  %-50s  \"%s\" over \"%s\" is no figure: FAILED\n", what, value, base
            exit
        }
        result = base == "" ? value : value / base
        unit = unit == "" || unit ~ /^%/ ? unit : " " unit
        figure = base == "" ? rounded(value) unit : sprintf("%s / %s%s = %.2f", rounded(value), rounded(base), unit, result)
        split(limit, bound, " ")
        is_met = value >= 0 && (bound[1] == "<=" ? result <= bound[2] + 0 : result >= bound[2] + 0)
        if (limit == "")
            printf "  %-50s  %s\n", what, figure
        else
            printf "  %-50s  %-34s  %-8s  %s\n", what, figure, limit, is_met ? "met" : "MISSED"
    }'
}

# The first and the last CPU that the measures may use.
# shellcheck disable=SC2034 # for the measures
read -r first_cpu last_cpu < <(taskset -cp $$ | awk -F '[ ,-]' '{ print $6, $NF }')

# perf record at ktally's default rate, and at its cheapest: it reads no build ids at its end, and does not
# spend a second waiting for the thread that watches BPF programs.
lean_perf=(-e cpu-clock -F 997 --no-buildid --no-buildid-cache --no-bpf-event)

# Each runs its arguments, which must hold no spaces, under a profiler at ktally's default rate.
under_empty() { empty clock "$@"; }
under_ktally() { ktally -e cpu-clock -- "$@"; }
under_perf() { perf record "${lean_perf[@]}" -o "$scratch/perf.data" -- "$@"; }
under_bpftrace() { bpftrace -e 'profile:hz:997 { @[pid, reg("ip")] = count(); }' -c "$*"; }

# counted_time READINGS REPORT: gives the time of a counted sample, from meter's readings. If the report is ktally's,
# the samples that it filtered do not lower the mean: the little time that they took goes to the counted ones.
counted_time() {
    awk '$1 == "bpf_ns" { mean = $2 } $1 == "bpf_runs" { runs = $2 } $1 == "#" && $3 == "seen" { counted = $5 }
        END { print (counted && counted < runs ? mean * runs / counted : mean); exit !runs }' "$1" "$2"
}

# sample_time SERIES PROFILER WORKLOAD...: keeps the nanoseconds of a counted sample, with every CPU busy.
sample_time() {
    BPF_STATISTICS=1 quietly "$2" "$meter" "$scratch/inner" each-cpu "${@:3}"
    counted_time "$scratch/inner" "$scratch/log" | keep "$1"
}

# added_gaps SERIES COMMAND...: the command runs `gaps` under a profiler. This keeps the nanoseconds that each
# sample takes from it, beyond what it lost alone just before.
added_gaps() {
    taskset -c "$last_cpu" gaps >"$scratch/undisturbed"
    quietly "${@:2}"
    calculate "$(reading taken_ns log) - $(reading taken_ns undisturbed)" | keep "$1"
}

# Prints the nanoseconds that a sample takes from a busy process when its program is empty.
interrupt_time() {
    for _ in $(seq 9); do added_gaps interrupt empty clock taskset -c "$last_cpu" gaps; done
    median interrupt
}

# footprint 'OPTION...' WORKLOAD...: sets `once_mib` to ktally's peak resident set plus its maps, and
# `sum_mib` to the same, but counting twice the pages of maps that ktally has mapped. The report is
# left in $scratch/report.
footprint() {
    local options
    read -ra options <<<"$1"
    metered ktally "${options[@]}" -o "$scratch/report" -- "$meter" "$scratch/inner" "${@:2}"
    add_up_footprint
}

add_up_footprint() {
    sum_mib=$(calculate "int(($(reading rss_kib) + $(reading maps_kib inner)) / 102.4) / 10")
    once_mib=$(calculate "$sum_mib - int($(reading mapped_kib inner) / 102.4) / 10")
}

# Like footprint, for a workload that is larger than ktally. The workload runs as an orphan, so that the readings
# of `outer` are ktally's alone. The workload's are in `apart`.
footprint_apart() {
    local options
    read -ra options <<<"$1"
    [[ -p $scratch/ended ]] || mkfifo "$scratch/ended"
    # shellcheck disable=SC2016 # for the inner shell
    metered ktally "${options[@]}" -- "$meter" "$scratch/inner" \
        sh -c '( ("$@"; echo $? >"$0") & ) && exit "$(cat "$0")"' "$scratch/ended" "$meter" "$scratch/apart" "${@:2}"
    add_up_footprint
}

show_footprint() { show "$1: RSS + maps" "$once_mib" "MiB (plain sum $sum_mib)" '' "${2:-}"; }

# Writes about two seconds of work for sqlite3 to $scratch/work.sql.
write_sql() {
    cat >"$scratch/work.sql" <<'SQL'
create table t(id integer primary key, name text, score real);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 600000)
insert into t select i, printf('%x-%d', i * 2654435761 % 4294967296, i % 977), i * 7919 % 10007 / 7.0 from n;
create index by_name on t(name);
select count(*), avg(a.score) from t a join t b on a.name = b.name;
select substr(name, 1, 3) as part, sum(score) from t group by part order by 2 desc limit 1;
SQL
}
