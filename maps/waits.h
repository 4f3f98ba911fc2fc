// What BPF and user space share in order to measure the time that threads spend off the CPU.
//
// A wait lasts from when a thread leaves the CPU until it has the CPU again. It has up to two parts: the time
// until it is woken, and the time for which it is then runnable. Each part is one sample. A part that is at
// least as long as the period is always counted, with its length as its weight. Shorter ones are added up,
// and the one that completes a period is counted with the period as its weight.
//
// A wait is counted when it ends. So that one which goes on is not missed, user space makes a *pass* over
// the waiting threads at the end of each snapshot, which counts their time so far.
//
// Under wall-clock, a thread *owes* the CPU time that the clock's samples have missed, beyond a small
// allowance. Its next samples pay that. What they do not is counted as a sample without code
// (bpf/waits/owed_time.h).
#pragma once

#include <linux/types.h>

#include "base/thread_state.h"

struct wait_settings {
    __u8 are_measured;
    __u8 event;
    __u8 counts_cpu_time; // The event is wall-clock, and no filter tells one of a thread's samples from
                          // another.
    // Before Linux 6.16 no tracepoint runs in a thread that has just got the CPU. A wait then ends in the
    // thread that leaves, which cannot read the other's memory. So every wait *parks* its user frames when it
    // begins, in case they are needed.
    __u8 ends_in_switch;
    __u32 leaves_out_cpus; // -C was given
    __u32 pass_lane;
    // From a CPU's run queue to its preempt count, on x86; and the bits of that count that mean an interrupt.
    __s32 preempt_count_distance;
    __u32 interrupt_mask;
};

// The weights of the two parts of a wait. A part that is not counted has none.
struct wait_parts {
    __u64 from_ns, woken_ns, until_ns;
    __u64 asleep, runnable;
};

enum {
    FETCHED_SLOTS = 512, // pages of one thread that a pass can hold
    PARKED_COPIES = 64
};

#define WAITS_NEVER (~0ULL)

// User space sets these while the programs run. The times are on the monotonic clock.
struct wait_control {
    __u64 from_ns, until_ns; // only time between these is counted
    __u64 period_ns;
    __u32 is_tracking;

    __u32 round;           // A pass goes over the threads in rounds, which this numbers.
    __u64 pass_until_ns;   // it counts the waits up to this time; 0 if it only parks frames
    __u32 is_last_round;   // no thread may be put off any more
    __u32 threads_put_off; // by BPF, which lacked a piece of an unwind table or found their memory locked
};

// In a row of a wait, the key `time` may stand for several whole slices. Its high bits are their number, less
// one, and the row's weight is their sum.
enum {
    SLICE_NUMBER_BITS = 40
};

// Tells a system call of a 32-bit program from a native one. The key `syscall` is the number plus one.
enum {
    SYSCALL_IS_COMPAT = 0x8000
};
