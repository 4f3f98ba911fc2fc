// Describes the registers that the kernel saves for a task, on each architecture. Their layout is part of the
// ABI. They are read in whole words, because the verifier allows nothing narrower in a perf_event context.
#pragma once

#include "bpf/kernel/types.h"
#include "maps/unwind.h"

#if defined(KTALLY_ARCH_x86_64)

struct registers {
    __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax, ip, cs, flags, sp, ss;
};

static __always_inline bool registers_in_user_mode(const struct registers *registers)
{
    __u64 cs = registers->cs;
    OPAQUE(cs);
    return cs & 3;
}

enum {
    RUNS_ON_ARM64 = false,
    GENERAL_REGISTERS = UNWIND_X86_REGISTERS
};

static __always_inline enum unwind_architecture architecture_of_segment(__u16 segment)
{
    const __u16 user_32_bit_code = 0x23;
    return segment == user_32_bit_code ? UNWIND_I386 : UNWIND_X86_64;
}

static __always_inline enum unwind_architecture registers_architecture(const struct registers *registers)
{
    return architecture_of_segment(registers->cs);
}

// How much a return takes off the stack.
static __always_inline __u64 bytes_of_return(const struct registers *registers)
{
    return unwind_word_size(architecture_of_segment(((const volatile struct registers *)registers)->cs));
}

static __always_inline __u64 task_result(struct task_struct *task)
{
    return BPF_PROBE_READ((struct registers *)bpf_task_pt_regs(task), ax);
}

static __always_inline bool registers_can_be_unwound(const struct registers *registers
                                                     __attribute__((unused)))
{
    return true;
}

#elif defined(KTALLY_ARCH_aarch64)

struct registers {
    __u64 x[31], sp, ip, pstate;
};

static __always_inline bool registers_in_user_mode(const struct registers *registers)
{
    __u64 pstate = registers->pstate;
    OPAQUE(pstate);
    return (pstate & 0xf) == 0;
}

enum {
    RUNS_ON_ARM64 = true,
    GENERAL_REGISTERS = 31
};

static __always_inline bool arm64_state_is_kernel(__u64 pstate)
{
    const __u64 mode = pstate & 0x1f, el1 = 0x5, el2 = 0x9;
    return mode == el1 || mode == el2;
}

static __always_inline enum unwind_architecture registers_architecture(const struct registers *registers
                                                                       __attribute__((unused)))
{
    return UNWIND_ARM64;
}

static __always_inline __u64 bytes_of_return(const struct registers *registers __attribute__((unused)))
{
    return 0;
}

static __always_inline __u64 task_result(struct task_struct *task)
{
    return BPF_PROBE_READ((struct registers *)bpf_task_pt_regs(task), x[0]);
}

// 32-bit Arm has no one layout for frame records.
static __always_inline bool registers_can_be_unwound(const struct registers *registers)
{
    const __u64 in_32_bit_mode = 0x10;
    return !(registers->pstate & in_32_bit_mode);
}

#else
#error "ktally samples on x86-64 and arm64 only"
#endif

// A perf_event program's context as the verifier presents it.
struct overflow_context {
    struct registers registers;
    __u64 period;
};

// What that context really is in the kernel's memory. Reading it directly reaches what the verifier hides.
struct overflow_pointers {
    struct registers *registers;
    struct perf_sample_data *data;
};

// Leads to the thread's own storage. On arm64 it is as of the thread's last switch.
static __always_inline __u64 task_thread_pointer(struct task_struct *task)
{
    return RUNS_ON_ARM64 ? BPF_CORE_READ(task, thread.uw.tp_value) : BPF_CORE_READ(task, thread.fsbase);
}

// The same without a call, for a task whose type the verifier knows.
static __always_inline __u64 known_task_thread_pointer(struct task_struct *task)
{
    return RUNS_ON_ARM64 ? task->thread.uw.tp_value : task->thread.fsbase;
}
