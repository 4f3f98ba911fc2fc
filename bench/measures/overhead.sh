#!/bin/bash
# The whole cost of a profile at 997 Hz: the time taken from the target, plus the profiler's own CPU time
#
# The time taken is under 1% of a run, and two runs differ by far more. So no run times are subtracted. A tracer
# times each sample where it happens, in the real program, and the interrupt that brings it is timed apart.
source bench/tracefs.sh
source bench/common.sh

# Each program runs under this name, by which the tracer and bpftrace know it.
name=target-$$
write_sql
cat >"$scratch/words.cc" <<'END'
#include <regex>
bool is_word(const std::string &text) { return std::regex_match(text, std::regex("[a-z]+")); }
END
declare -A arguments=([true]='' [sqlite3]="-init $scratch/work.sql :memory: .quit"
    [clang++]="-fintegrated-cc1 -O2 -c -o $scratch/words.o $scratch/words.cc")

# Each of these ends with a table of functions, or with the nearest thing that the profiler can print.
ktally_with() { spend ktally -e cpu-clock --by func "$@" -- "${target[@]}"; }
perf_with() {
    spend perf record "${lean_perf[@]}" -o "$scratch/perf.data" "$@" -- "${target[@]}"
    spend perf report -i "$scratch/perf.data" --stdio --sort symbol --no-inline -g none
}
bpftrace_with() {
    BPFTRACE_MAP_KEYS_MAX=16384 \
        spend bpftrace -e "profile:hz:997 /comm == \"$name\"/ { @[$1] = count(); }" -c "${target[*]}"
}
profilers=('flat: ktally' 'flat: perf' 'flat: bpftrace, without names' 'stacks: ktally' 'stacks: perf, DWARF'
    'stacks: perf, frame pointers' 'stacks: bpftrace, frame pointers')
profile() {
    case $1 in
    empty) spend empty clock "${target[@]}" ;;
    'flat: ktally') ktally_with ;;
    'flat: perf') perf_with ;;
    'flat: bpftrace'*) bpftrace_with 'reg("ip")' ;;
    'stacks: ktally') ktally_with -g ;;
    'stacks: perf, DWARF') perf_with --call-graph dwarf ;;
    'stacks: perf'*) perf_with --call-graph fp ;;
    'stacks: bpftrace'*) bpftrace_with 'kstack, ustack' ;;
    esac
}

spend() {
    metered "$@"
    cpu_ms=$(calculate "$cpu_ms + $(reading cpu_ms)") wall_ms=$(calculate "$wall_ms + $(reading wall_ms)")
}

# The tracer prints a line as each target ends: its samples, and the nanoseconds in their timer's handler.
start_tracer() {
    mkfifo "$scratch/traced"
    bpftrace -q -B line -e "
        t:timer:hrtimer_expire_entry /args->function == kaddr(\"perf_swevent_hrtimer\") && comm == \"$name\"/ {
            @began[cpu] = nsecs; }
        t:timer:hrtimer_expire_exit { \$now = nsecs;
            if (@began[cpu]) { @ns += \$now - @began[cpu]; @samples++; @began[cpu] = 0; } }
        t:sched:sched_process_exit /comm == \"$name\" && pid == tid/ {
            printf(\"%lu %lu\\n\", @samples, @ns); @samples = 0; @ns = 0; }
        interval:ms:200 /!@ready/ { printf(\"ready\\n\"); @ready = 1; }" >"$scratch/traced" 2>"$scratch/tracer.log" &
    exec {traced}<>"$scratch/traced"
    read -r -t 60 -u "$traced" _ || { cat "$scratch/tracer.log" >&2 && exit 1; }
}

# run PROGRAM PROFILER: keeps what one run cost.
run() {
    local cpu_ms=0 wall_ms=0 samples handler_ns target
    ln -sf "$(type -P "$1")" "$scratch/$name"
    read -ra target <<<"$meter $scratch/inner $scratch/$name ${arguments[$1]}"
    profile "$2"
    read -r -t 10 -u "$traced" samples handler_ns
    calculate "$cpu_ms - $(reading cpu_ms inner)" | keep "$1 $2 own"
    calculate "$wall_ms - $(reading wall_ms inner)" | keep "$1 $2 wait"
    [[ $1 != true ]] || return 0
    reading cpu_ms inner | keep "$1"
    calculate "$handler_ns / $samples" | keep "$1 $2 handler"
    calculate "100 * sqrt((1000 * $samples / $(reading cpu_ms inner) / 997 - 1) ^ 2)" | keep "$1 $2 off rate"
}

# The tracer's own time is in the empty program's handler too, so it drops out of the difference.
show_program() {
    local run_ms=0 sample_ns=0 profiler
    [[ $1 == true ]] || run_ms=$(median "$1")
    printf '  %-34s  %8s  %8s  %8s  %8s  %8s\n' "$1" 'taken, %' taken own sum wait
    for profiler in "${profilers[@]}"; do
        if [[ $1 != true ]]; then
            sample_ns=$(calculate "$interrupt_ns + $(median "$1 $profiler handler") - $(median "$1 empty handler")")
            median "$1 $profiler off rate" | keep 'off rate'
        fi
        awk -v what="$profiler" -v ns="$sample_ns" -v run_ms="$run_ms" -v own="$(median "$1 $profiler own")" \
            -v wait="$(median "$1 $profiler wait")" 'BEGIN {
            share = 997 * ns / 1e9
            printf "  %-34s  %7.2f%%  %5.0f ms  %5.0f ms  %5.0f ms  %5.0f ms\n", what, 100 * share, share * run_ms, own,
                share * run_ms + own, wait }'
    done
    echo
}

interrupt_ns=$(interrupt_time)
start_tracer
for program in sqlite3 clang++ true; do
    for _ in $(seq "${ROUNDS:-3}"); do
        for profiler in empty "${profilers[@]}"; do run "$program" "$profiler"; done
    done
    show_program "$program"
done
for program in sqlite3 clang++; do show "CPU time of $program" "$(median $program)" ms; done
show "an interrupt with the empty program" "$interrupt_ns" ns
# This also shows whether another profiler was running, whose samples the tracer would count.
show "the rate that is furthest from 997 Hz" "$(sort -g "$scratch/off rate.series" | tail -n 1)" '% off' '' '<= 10'
