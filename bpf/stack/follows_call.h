// Checks that an address could be a return address, which is what keeps an inferred step from inventing a
// caller.
#pragma once

#include "bpf/stack/code_words.h"

enum {
    AUXILIARY_ENTRY_POINT = 9, // AT_ENTRY
    AUXILIARY_PAIRS = 16,      // enough to reach it
    START_CODE_BYTES = 64
};

struct mm_struct___auxiliary {
    unsigned long saved_auxv[2 * AUXILIARY_PAIRS];
} __attribute__((preserve_access_index));

static __always_inline bool is_in_start_code(__u64 address)
{
    struct mm_struct___auxiliary *mm = (void *)bpf_get_current_task_btf()->mm;
    const unsigned long *pair = &mm->saved_auxv[0];
    for (__u32 i = 0; i < AUXILIARY_PAIRS; i++, pair += 2) {
        __u64 entry[2] = {0};
        bpf_probe_read_kernel(entry, sizeof entry, pair);
        if (entry[0] == AUXILIARY_ENTRY_POINT)
            return address - entry[1] - 1 < START_CODE_BYTES;
    }
    return false;
}

// Whether the address lies in the stack next to a saved frame pointer, which leads further up. It is the one
// that the walk has just stepped to, or else the word that the search for a stack's copy has just read.
static __always_inline bool is_in_frame_record(struct unwinder *unwinder, __u64 address)
{
    const struct unwind_state *state = &unwinder->state;
    __u64 *record = (__u64 *)unwinder->code.bytes;
    __u64 place = address == state->pc ? state->trail_pc_places[(state->steps - 1) % UNWIND_TRAIL_LENGTH]
                                       : unwinder->scan_next - sizeof *record;
    return read_user(&unwinder->reader, record, 2 * sizeof *record, place - sizeof *record) == 0 &&
           (record[1] & state->pc_mask) == address && record[0] - place < UNWIND_FRAME_POINTER_REACH;
}

// A signal handler returns to code that asks the kernel to restore the interrupted frame.
static __always_inline bool is_signal_trampoline(struct unwinder *unwinder, __u64 address)
{
    __u64 *code = (__u64 *)unwinder->code.bytes;
    if (read_user(&unwinder->reader, code, sizeof *code, address) != 0)
        return false;
    if (RUNS_ON_ARM64)
        return *code == 0xd4000001d2801168;                                 // mov x8, #139; svc #0
    return *code == 0x0f0000000fc0c748 || *code << 8 == 0x050f0000000fb800; // mov $15, %rax or %eax; syscall
}

// A forked child has paged in only the code that it has run itself, so that of its outer frames often cannot
// be read. Such an address passes only on other evidence.
__noinline int follows_call(struct unwinder *unwinder, __u64 address)
{
    if (!unwinder)
        return false;
    // No call is longer than a word, prefixes aside. One at the start of a page may have no page before it.
    __u8 *end = unwinder->code.bytes + UNWIND_CODE_BEFORE;
    if (read_user(&unwinder->reader, end - sizeof(__u64), sizeof(__u64), address - sizeof(__u64)) != 0 &&
        (address % COPY_PAGE_BYTES >= sizeof(__u64) || !read_code_around(unwinder, address)))
        return is_in_frame_record(unwinder, address) || is_in_start_code(address);
    unwind_decode_call(code_architecture(unwinder), &unwinder->code, address, &unwinder->callee);
    return unwinder->callee.is_call || is_signal_trampoline(unwinder, address);
}
