// Appends a sample's kernel frames to the lane's row, as the kernel's own unwinder finds them.
//
// An unwinder that follows frame records skips the caller of a function that was interrupted while it had
// none. So after each interrupted function comes a possible caller, without FRAME_CERTAIN, which
// loader/collect/kernel_frames.c keeps or drops. It is the link register on arm64, and a word of the stack
// on x86.
#pragma once

#include "bpf/kernel/sample.h"
#include "bpf/stack/append.h"

// Returns how many there are. A stack that fills `frames` is marked as truncated.
static __always_inline __u64 get_kernel_frames(void *context, struct unwinder *unwinder, __u64 *frames)
{
    const __u64 lowest_marker = -4095, skip_one = 1;
    __u64 most_bytes = settings.kernel_frames * sizeof(__u64);
    long bytes = bpf_get_stack(context, frames, most_bytes, 0);
    if (bytes >= (long)most_bytes)
        unwinder->truncation = TRUNCATED_KERNEL;
    // A precise event's stack is perf's call chain, which starts with a marker of whose frames follow.
    if (frames[0] >= lowest_marker)
        bytes = bpf_get_stack(context, frames, most_bytes, skip_one);
    return bytes > 0 ? (__u64)bytes / sizeof(__u64) : 0;
}

#if defined(KTALLY_ARCH_aarch64)

struct pt_regs___record {
    __u64 stackframe[2];
} __attribute__((preserve_access_index));

struct pt_regs___typed_record {
    struct frame_record_meta {
    } stackframe;
} __attribute__((preserve_access_index));

static __always_inline void read_interrupted(struct unwinder *unwinder, __u64 registers)
{
    bpf_probe_read_kernel(&unwinder->interrupted, sizeof unwinder->interrupted,
                          (void *)(registers + offsetof(struct registers, x[UNWIND_FP])));
}

// Saved registers hold a frame record of their own.
static __always_inline __u64 registers_around(__u64 record)
{
    if (bpf_core_field_exists(((struct pt_regs___record *)0)->stackframe))
        return (__u64)CONTAINER_OF(record, struct pt_regs___record, stackframe);
    return (__u64)CONTAINER_OF(record, struct pt_regs___typed_record, stackframe);
}

// 0 unless the link register holds a return address: a function with a record may use it for anything.
static __always_inline __u64 linked_caller(struct unwinder *unwinder)
{
    const __u64 in_every_address = (1ULL << 39) - 1;
    __u64 link = unwinder->interrupted.link;
    bool is_signed = link >> 48 != 0xffff;
    if (is_signed)
        link = (link & in_every_address) | (unwinder->interrupted.ip & ~in_every_address);
    bpf_probe_read_kernel(&unwinder->state.code, sizeof(__u32), (void *)(link - sizeof(__u32)));
    return arm64_is_call((__u32)unwinder->state.code) ? link : 0;
}

// `next` is the frame that the kernel reported after `frame`, or 0. False if `frame` was not interrupted.
static __always_inline bool append_possible_caller(struct lane *lane, struct unwinder *unwinder,
                                                   __u32 turn __attribute__((unused)), __u64 frame,
                                                   __u64 next)
{
    if (unwinder->interrupted.ip != frame || !arm64_state_is_kernel(unwinder->interrupted.pstate))
        return false;
    __u64 caller = linked_caller(unwinder);
    if (caller && caller != next)
        append_frame(lane, unwinder, caller & ~FRAME_CERTAIN);
    return true;
}

static __always_inline bool kernel_follows_records(struct unwinder *unwinder __attribute__((unused)))
{
    return true;
}

#else

// A kernel address at which nothing is mapped.
#define NO_CODE (~0ULL << 12)

// Only the unwinder that follows frame pointers has this member. ORC skips no caller.
struct unwind_state___frame_pointers {
    unsigned long *next_bp;
} __attribute__((preserve_access_index));

// The answer passes through memory, so that the verifier of every kernel checks the code for both kinds.
static __always_inline bool kernel_follows_records(struct unwinder *unwinder)
{
    unwinder->kernel_record = bpf_core_field_exists(((struct unwind_state___frame_pointers *)0)->next_bp);
    return *(volatile __u64 *)&unwinder->kernel_record;
}

static __always_inline void read_interrupted(struct unwinder *unwinder, __u64 address)
{
    const struct registers *registers = (void *)address;
    unwinder->interrupted.ip = 0;
    if (!registers)
        return;
    bpf_probe_read_kernel(&unwinder->interrupted.fp, sizeof(__u64), &registers->bp);
    bpf_probe_read_kernel(&unwinder->interrupted.sp, sizeof(__u64), &registers->sp);
    bpf_probe_read_kernel(&unwinder->interrupted.ip, sizeof(__u64), &registers->ip);
}

// Entry code sets the frame pointer to the address of the saved registers, plus one.
static __always_inline __u64 registers_around(__u64 record)
{
    return record % 2 ? record - 1 : 0;
}

// Where a function without a record has its return address: on top, or next to a frame pointer that it has
// just pushed. Words that cannot be code all become one value, so that equal stacks share a row.
static __always_inline __u64 word_on_top(struct unwinder *unwinder)
{
    const __u64 lowest_code = 0xffffffff80000000, end_of_code = 0xffffffffff000000;
    __u64 *word = &unwinder->interrupted.link, sp = unwinder->interrupted.sp;
    bpf_probe_read_kernel(word, sizeof *word, (void *)sp);
    if (*word == unwinder->interrupted.fp)
        bpf_probe_read_kernel(word, sizeof *word, (void *)(sp + sizeof *word));
    return *word >= lowest_code && *word < end_of_code ? *word : NO_CODE;
}

// A tracepoint's registers have no frame pointer, and its function always has a record. A precise event's
// registers are older than its stack, so only the code can speak for the first frame.
static __always_inline bool append_possible_caller(struct lane *lane, struct unwinder *unwinder, __u32 turn,
                                                   __u64 frame, __u64 next)
{
    bool has_registers = unwinder->interrupted.ip == frame;
    if (!has_registers && turn)
        return false;
    if (next && unwinder->interrupted.fp && !registers_around(unwinder->interrupted.fp))
        append_frame(lane, unwinder, (has_registers ? word_on_top(unwinder) : NO_CODE) & ~FRAME_CERTAIN);
    return has_registers;
}

#endif

// Follows the frame records a second time, one for each frame, to find the registers of every function that
// was interrupted: the innermost, and those further out that took an interrupt or a fault.
static long append_kernel_frame(__u32 turn, struct unwind_context *context)
{
    struct unwinder *unwinder = context->unwinder;
    __u64 frame = unwinder->kernel_frames[turn % MOST_KERNEL_FRAMES];
    // The kernel leaves zeros after the last frame.
    __u64 next = turn + 1 < MOST_KERNEL_FRAMES ? unwinder->kernel_frames[(turn + 1) % MOST_KERNEL_FRAMES] : 0;
    append_frame(context->lane, unwinder, frame);
    if (append_possible_caller(context->lane, unwinder, turn, frame, next))
        unwinder->kernel_record = unwinder->interrupted.fp;
    else
        bpf_probe_read_kernel(&unwinder->kernel_record, sizeof(__u64), (void *)unwinder->kernel_record);
    read_interrupted(unwinder, registers_around(unwinder->kernel_record));
    return 0;
}

__noinline int append_with_possible_callers(struct lane *lane, struct unwinder *unwinder, __u64 count)
{
    if (!lane || !unwinder)
        return 0;
    struct unwind_context context = {lane, unwinder};
    bpf_loop(count, append_kernel_frame, &context, 0);
    return 0;
}

static __always_inline void append_unwound_frames(void *context, struct lane *lane, struct unwinder *unwinder,
                                                  const struct sample *sample)
{
    if (!kernel_follows_records(unwinder)) {
        __u64 words = unwinder->words;
        OPAQUE(words);
        if (words < MAX_ROW_WORDS - MOST_KERNEL_FRAMES)
            unwinder->words += get_kernel_frames(context, unwinder, &lane->row.words[words]);
        return;
    }
    read_interrupted(unwinder, sample_registers(context, sample));
    unwinder->kernel_record = 0;
    append_with_possible_callers(lane, unwinder,
                                 get_kernel_frames(context, unwinder, unwinder->kernel_frames));
}

static __always_inline void append_kernel_frames(void *context, struct lane *lane, struct unwinder *unwinder,
                                                 const struct sample *sample)
{
    if (sample->ip == FRAME_GUEST) {
        append_frame(lane, unwinder, FRAME_GUEST);
        return;
    }
    __u64 first_word = unwinder->words;
    append_unwound_frames(context, lane, unwinder, sample);
    if (unwinder->words == first_word && sample->in_kernel) {
        append_frame(lane, unwinder, sample->ip);
        unwinder->truncation = TRUNCATED_KERNEL;
    }
}
