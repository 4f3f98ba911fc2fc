#!/bin/sh
# The part of bench/measures/instructions.sh that runs in a guest. Each line that it prints starts with the name of
# a run, and goes on with a line of meter's readings.
set -eu
kit=$(realpath "$(dirname "$0")")
export PATH="$kit/bin:$PATH" LD_LIBRARY_PATH="$kit/lib" BPF_STATISTICS=1

# run TOOL SCENE
run() {
    name=$1-$2
    case $name in
    *-loop) set -- split 1000 ;;
    *-sqlite3) set -- sqlite3 -init "$kit/work.sql" :memory: .quit ;;
    *-scatter) set -- scatter 1000 ;;
    ktally-deep) set -- deep 1000 ;;
    *-deep) set -- deep-fp 1000 ;;
    *-gofmt) set -- gofmt -l "$kit/go" ;;
    esac
    # A guest takes a dozen samples in the instructions in which a real CPU takes one, so what is done once for a
    # new file would weigh a dozen times too much. The first run does that.
    "$@" >/dev/null 2>&1
    sleep 2
    PROFILER_PID=$PPID meter /tmp/readings each-cpu "$@" >/dev/null 2>&1
    sed "s/^/$name /" /tmp/readings
}

# A profiler runs this script again, with its own name and the scenes. bpftrace is slow to start, so it takes several.
if [ $# != 0 ]; then
    tool=$1
    shift
    for scene; do run "$tool" "$scene"; done
    exit
fi

empty clock meter /tmp/readings split 300
sed 's/^/empty /' /tmp/readings
for scene in loop sqlite3 scatter deep gofmt; do
    case $scene in deep | gofmt) stacks=-g ;; *) stacks= ;; esac
    ktally -e cpu-clock $stacks -o /dev/null -- sh "$0" ktally "$scene"
done
bpftrace -e 'profile:hz:997 { @[pid, reg("ip")] = count(); } END { clear(@); }' -c "/bin/sh $0 bpftrace loop sqlite3 scatter"
bpftrace -e 'profile:hz:997 { @[kstack, ustack] = count(); } END { clear(@); }' -c "/bin/sh $0 bpftrace deep gofmt"
