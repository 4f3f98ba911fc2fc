#!/bin/bash
# The CPU time and memory of report and merge
source bench/common.sh

go_profile=../shared/pprof/go-large.pb.gz

# make_profile ROWS FILE: each row is a function of its own, eight frames deep.
make_profile() {
    awk -v rows="$1" 'BEGIN {
        for (i = 0; i < rows; i++)
            printf "main;run;a%d;b%d;c%d;d%d;e%d;leaf%d %d\n", i % 3, i % 7, i % 31, i % 127, i % 509, i, 1 + i % 9
    }' | ktally merge -o "$2" -
}

against_pprof() {
    # pprof runs without the go command that finds it.
    best_of_three "$(go tool -n pprof)" -top "$go_profile"
    local their_ms=$ms their_kib=$kib
    best_of_three ktally report --by func -n 0 "$go_profile"
    show "report / go tool pprof -top: time" "$ms" ms "$their_ms" '<= 0.2'
    show "report / go tool pprof -top: memory" "$kib" KiB "$their_kib" '<= 1'
}

# Ten times the rows also outgrow the processor's caches, so the time may grow more than tenfold.
growth() {
    best_of_three ktally report --format "$1" "$scratch/small.pb.gz"
    local small_ms=$ms small_kib=$kib
    best_of_three ktally report --format "$1" "$scratch/large.pb.gz"
    show "$1, 1,000,000 / 100,000 rows: time" "$ms" ms "$small_ms" '<= 15'
    show "$1, 1,000,000 / 100,000 rows: memory" "$kib" KiB "$small_kib" '<= 11'
}

many_files() {
    local files=()
    make_profile 5000 "$scratch/part.pb.gz"
    while ((${#files[@]} < 1000)); do files+=("$scratch/part.pb.gz"); done
    best_of_three ktally merge -o /dev/null "${files[@]:0:10}"
    local few_kib=$kib
    best_of_three ktally merge -o /dev/null "${files[@]}"
    show "merge, 1,000 / 10 files: memory" "$kib" KiB "$few_kib" '<= 1.2'
}

if [[ -r $go_profile ]]; then against_pprof; else echo "  skipped: $go_profile is absent"; fi
make_profile 100000 "$scratch/small.pb.gz"
make_profile 1000000 "$scratch/large.pb.gz"
for format in table json folded; do growth "$format"; done
many_files
