#!/bin/bash
# Instructions for a counted sample, in guests that run Linux 6.1 and 6.12
source bench/common.sh

# A guest's clock advances 4 ns with each instruction, so BPF's run-time statistics count instructions there.
[[ $(uname -m) == x86_64 ]] && guests=(x86-6.1 x86-6.12) || guests=(arm64 arm64-6.12)
kit=$build/bench/kit
rm -rf "$kit"
mkdir -p "$kit"/{bin,lib,go}
cp "$build"/bench/programs/{meter,each-cpu,empty,scatter,deep,deep-fp} "$build/tests/workloads/split" \
    "$(type -P bpftrace)" "$(type -P sqlite3)" "$(type -P gofmt)" "$kit/bin"
ldd "$kit"/bin/{bpftrace,sqlite3} | awk '$2 == "=>" { print $3 }' | sort -u | xargs cp --target-directory "$kit/lib"
cp "$(go env GOROOT)"/src/cmd/compile/internal/ssa/rewrite386.go "$kit/go"
write_sql
sed s/600000/20000/ "$scratch/work.sql" >"$kit/work.sql"
cp bench/workloads/in-guest.sh "$kit"

# instructions RUN: for one of its samples, with the cost of the statistics themselves. ktally counts only those
# that found the workload running, and the time of the rest goes to them.
instructions() {
    awk -v run="$1" '$1 == run { value[$2] = $3 } END {
        counted = value["cpu_ms"] * 0.997
        scale = run ~ /^ktally/ && counted < value["bpf_runs"] ? value["bpf_runs"] / counted : 1
        print int(value["bpf_ns"] * scale / 4)
    }' "$scratch/log"
}

for guest in "${guests[@]}"; do
    quietly tests/vm/boot "$guest" "$build" 'sh build/bench/kit/in-guest.sh' "$build/ktally" "$kit"
    show "$guest, empty program" "$(instructions empty)" instructions
    for scene in "loop:one hot loop" sqlite3:sqlite3 "scatter:many addresses" "deep:24 frames" "gofmt:stacks that vary"; do
        show "$guest, ${scene#*:}: ktally / bpftrace" "$(instructions "ktally-${scene%:*}")" instructions \
            "$(instructions "bpftrace-${scene%:*}")"
    done
done
rm -r "$kit"
