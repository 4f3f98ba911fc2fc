#!/bin/bash
# The speed and memory of report and merge, as ratios within one run. Fails if a target is missed.
set -euo pipefail

ktally=${1:?usage: bench/reports.sh KTALLY}
go_profile=../shared/pprof/go-large.pb.gz
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
missed=0

# Sets `seconds` (of CPU time, which other load disturbs least) and `kib` to the best of three runs.
measure() {
    for _ in 1 2 3; do
        /usr/bin/time -f '%U %S %M' -o "$scratch/usage" "$@" >/dev/null 2>"$scratch/errors" ||
            { cat "$scratch/errors" >&2 && exit 1; }
        awk '{ print $1 + $2, $3 }' "$scratch/usage"
    done >"$scratch/runs"
    read -r seconds kib < <(sort -g "$scratch/runs")
}

# judge WHAT VALUE BASELINE UNIT LARGEST_RATIO
judge() {
    awk -v what="$1" -v value="$2" -v baseline="$3" -v unit="$4" -v most="$5" 'BEGIN {
        ratio = value / baseline
        printf "%-46s %8s / %7s %-3s = %5.2f (at most %s) %s\n", what, value, baseline, unit, ratio, most,
            ratio <= most ? "ok" : "MISSED"
        exit ratio > most
    }' || missed=1
}

# make_profile ROWS FILE: each row is a function of its own, eight frames deep.
make_profile() {
    awk -v rows="$1" 'BEGIN {
        for (i = 0; i < rows; i++)
            printf "main;run;a%d;b%d;c%d;d%d;e%d;leaf%d %d\n", i % 3, i % 7, i % 31, i % 127, i % 509, i, 1 + i % 9
    }' | "$ktally" merge -o "$2" -
}

against_pprof() {
    measure go tool pprof -top "$go_profile"
    local their_seconds=$seconds their_kib=$kib
    measure "$ktally" report --by func -n 0 "$go_profile"
    judge "report / go tool pprof -top: time" "$seconds" "$their_seconds" s 0.2
    judge "report / go tool pprof -top: memory" "$kib" "$their_kib" KiB 1
}

# Ten times the rows also outgrow the caches, hence more than 10 for time.
growth() {
    measure "$ktally" report --format "$1" "$scratch/small.pb.gz"
    local small_seconds=$seconds small_kib=$kib
    measure "$ktally" report --format "$1" "$scratch/large.pb.gz"
    judge "$1, 1,000,000 / 100,000 rows: time" "$seconds" "$small_seconds" s 15
    judge "$1, 1,000,000 / 100,000 rows: memory" "$kib" "$small_kib" KiB 11
}

many_files() {
    local files=()
    make_profile 5000 "$scratch/part.pb.gz"
    while ((${#files[@]} < 1000)); do files+=("$scratch/part.pb.gz"); done
    measure "$ktally" merge -o /dev/null "${files[@]:0:10}"
    local few_kib=$kib
    measure "$ktally" merge -o /dev/null "${files[@]}"
    judge "merge, 1,000 / 10 files: memory" "$kib" "$few_kib" KiB 1.2
}

if [[ -r $go_profile ]]; then against_pprof; else echo "skipped: $go_profile is absent"; fi
make_profile 100000 "$scratch/small.pb.gz"
make_profile 1000000 "$scratch/large.pb.gz"
for format in table json folded; do growth "$format"; done
many_files
exit "$missed"
