# shellcheck shell=bash
# bpftrace's tracepoints need tracefs. If it is not mounted, the measure starts again with a mount of its own.
if [[ ! -d /sys/kernel/tracing/events ]]; then
    exec unshare --mount sh -c "mount -t tracefs tracefs /sys/kernel/tracing && exec $0"
fi
