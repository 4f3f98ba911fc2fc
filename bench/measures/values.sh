#!/bin/bash
# One-liners with values, beside the same ones in bpftrace: CPU time added by each event, and from start to report
source bench/tracefs.sh
source bench/common.sh

# bpftrace puts its uprobes into every process that maps the file, so the workload gets a C library of its own.
libc=$scratch/libc.so.6
cp "$(ldd "$build/tests/workloads/valued" | awk '$1 == "libc.so.6" { print $3 }')" "$libc"
valued=(/usr/bin/env "LD_LIBRARY_PATH=$scratch" "$build/tests/workloads/valued")

# compare TITLE CALL COUNT 'OPTION...' SCRIPT: `valued CALL COUNT` is the workload, which bpftrace's script picks by name.
compare() {
    local title=$1 call=$2 count=$3 script=$5 options
    read -ra options <<<"$4"
    with_nothing() { "$@"; }
    with_ktally() { ktally "${options[@]}" -- "$@"; }
    with_bpftrace() { bpftrace -e "$script" -c "$*"; }
    added_ns() { calculate "int(($(least "$title-$1") - $(least "$title-nothing")) * 1e6 / $count)"; }
    for _ in 1 2 3 4 5; do
        for tool in nothing ktally bpftrace; do
            quietly "with_$tool" "$meter" "$scratch/inner" "${valued[@]}" "$call" "$count"
            reading cpu_ms inner | keep "$title-$tool"
        done
        metered ktally "${options[@]}" -- "${valued[@]}" "$call" 1
        reading wall_ms | keep "$title-ktally-start"
        metered bpftrace -e "$script" -c "${valued[*]} $call 1"
        reading wall_ms | keep "$title-bpftrace-start"
    done
    show "$title: an event" "$(added_ns ktally)" ns "$(added_ns bpftrace)" '<= 1'
    show "$title: start to report" "$(least "$title-ktally-start")" ms "$(least "$title-bpftrace-start")" '<= 0.333'
}

ours='/comm == "valued"/'
compare 'bytes by descriptor' write 1000000 '-e syscalls:sys_enter_write --by comm,args.fd --sum args.count' \
    "t:syscalls:sys_enter_write $ours { @[comm, args->fd] = sum(args->count); }"
compare 'time by system call' write 1000000 '-e raw_syscalls:sys_enter --by syscall --sum duration' \
    "t:raw_syscalls:sys_enter $ours { @began[tid] = nsecs; }
     t:raw_syscalls:sys_exit /@began[tid]/ { @[args->id] = sum(nsecs - @began[tid]); delete(@began[tid]); }"
compare 'opens by path' open 500000 '-e syscalls:sys_enter_openat --by str(args.filename)' \
    "t:syscalls:sys_enter_openat $ours { @[str(args->filename)] = count(); }"
compare "malloc's sizes" malloc 300000 "-e $libc:malloc --hist arg0" \
    "u:$libc:malloc $ours { @ = hist(arg0); }"
compare "malloc's durations" malloc 300000 "-e $libc:malloc --hist duration" \
    "u:$libc:malloc $ours { @began[tid] = nsecs; }
     ur:$libc:malloc /@began[tid]/ { @ = hist(nsecs - @began[tid]); delete(@began[tid]); }"
compare "write's durations" write 50000 "-e $libc:write --hist duration" \
    "u:$libc:write $ours { @began[tid] = nsecs; }
     ur:$libc:write /@began[tid]/ { @ = hist(nsecs - @began[tid]); delete(@began[tid]); }"
