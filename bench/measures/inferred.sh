#!/bin/bash
# Rules that are inferred from instructions, against the frame information that was removed
source bench/common.sh

# The stacks are taken until there are enough, so each workload only has to last that long.
stacks() {
    inferred stacks 25000 "${@:2}" >"$scratch/outer"
    show "$1: stacks as long as the true ones" "$(reading whole)" stacks "$(reading stacks)"
    reading stacks | keep stacks
    reading wrong | keep wrong
}
sum() { awk '{ sum += $1 } END { printf "%d\n", sum }' "$scratch/$1.series"; }

write_sql
for _ in $(seq 9); do cat "$scratch/work.sql" && echo 'drop table t;'; done >"$scratch/long.sql"
for number in $(seq 3000); do
    echo "int f$number(int *a, int n) { int s = 0; while (n--) s += a[n] % $number ? a[s & n] : n; return s; }"
done >"$scratch/long.c"

stacks sqlite3 sqlite3 :memory: ".read $scratch/long.sql"
stacks clang clang -O2 -c -o "$scratch/long.o" "$scratch/long.c"
# shellcheck disable=SC2016 # These are Perl's variables.
stacks perl perl -e 'while (1) { my %h = map { sprintf("%x", rand 1e9) => 1 } 1 .. 999; s/(\d+)/<$1>/g for sort keys %h }'
stacks python3 /usr/bin/python3 -c 'import ast, inspect, json
while True: json.loads(json.dumps(ast.unparse(ast.parse(inspect.getsource(inspect))).split()))'
show "stacks compared" "$(sum stacks)" stacks '' '>= 100000'
show "stacks with a wrong frame" "$(sum wrong)" stacks '' '<= 0'

libraries=/usr/lib/$(uname -m)-linux-gnu
for file in "$libraries"/lib{sqlite3.so.0,stdc++.so.6,LLVM-14.so.1} "$(command -v perl)" /usr/bin/python3; do
    inferred rules 8000000 "$file" >"$scratch/outer"
    for count in instructions without_rule wrong; do reading $count | keep "rules-$count"; done
done
show "five files: instructions without a rule" "$(calculate "100 * $(sum rules-without_rule) / $(sum rules-instructions)")" %
show "five files: instructions with a wrong rule" "$(sum rules-wrong)" "of $(sum rules-instructions)"

inferred time "$libraries/libsqlite3.so.0" >"$scratch/outer"
show "a piece of 16 KiB of libsqlite3" "$(reading piece_us)" us
