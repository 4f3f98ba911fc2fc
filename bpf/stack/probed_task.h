// Undoes what uprobes do to a task's registers and stack, whichever program has set them.
//
// The kernel keeps a page of code in a probed process. A return probe replaces a return address with that of
// the page's first slot, the *trampoline*. The other slots run the instructions that breakpoints displaced.
#pragma once

#include "bpf/kernel/registers.h"
#include "bpf/stack/user_stack.h"

enum {
    MOST_RETURN_PROBES = 64, // that the kernel lets a task have under way
    PROBE_SLOT_BYTES = 128,
    X86_TRAMPOLINE_PUSHES = 3
};

// Finds the innermost call that was entered with its stack pointer at `lowest` or above. Calls below that
// were left by longjmp. Fills in unwinder->probed_call, or returns false.
__noinline int find_probed_call(struct unwinder *unwinder, __u64 lowest)
{
    if (!unwinder || !bpf_core_type_exists(struct uprobe_task))
        return false;
    struct uprobe_task *probed = (void *)unwinder->probed_task;
    struct return_instance *call = BPF_CORE_READ(probed, return_instances);
#pragma nounroll
    for (__u32 i = 0; call && i < MOST_RETURN_PROBES; i++, call = BPF_CORE_READ(call, next)) {
        unwinder->probed_call.sp = BPF_CORE_READ(call, stack);
        if (unwinder->probed_call.sp >= lowest) {
            unwinder->probed_call.return_address = BPF_CORE_READ(call, orig_ret_vaddr);
            return true;
        }
    }
    return false;
}

// Returns the address that `value` has replaced, if it is the trampoline's. `above` is the end of the word
// that holds it: on x86 that word was on top at the entry, and on arm64 the function has saved it further
// down.
static __always_inline __u64 true_return_address(struct unwinder *unwinder, __u64 value, __u64 above)
{
    if (!value || value != unwinder->trampoline)
        return value;
    __u64 lowest = above - (RUNS_ON_ARM64 ? 0 : unwind_word_size(unwinder->state.architecture));
    return find_probed_call(unwinder, lowest) && (RUNS_ON_ARM64 || unwinder->probed_call.sp == lowest)
               ? unwinder->probed_call.return_address
               : value;
}

// Since Linux 6.11, x86's trampoline saves three registers, makes a system call, and takes two back. The call
// puts the return address in place of the third. Returns how many are still to be taken, or -1.
static __always_inline int pops_before_return(struct unwinder *unwinder)
{
    const __u8 pop_high_register = 0x41, pop_rcx = 0x59, ret = 0xc3;
    read_user(&unwinder->reader, &unwinder->state.code, 1, unwinder->state.pc);
    __u8 code = unwinder->state.code;
    return RUNS_ON_ARM64 ? -1 : code == pop_high_register ? 2 : code == pop_rcx ? 1 : code == ret ? 0 : -1;
}

// Moves the task on to where the trampoline will send it.
static __always_inline void leave_trampoline(struct unwinder *unwinder)
{
    struct unwind_state *state = &unwinder->state;
    __u64 sp = state->registers[UNWIND_SP], word = RUNS_ON_ARM64 ? 0 : unwind_word_size(state->architecture);
    if (find_probed_call(unwinder, sp - word) &&
        unwinder->probed_call.sp + word <= sp + X86_TRAMPOLINE_PUSHES * word) {
        state->pc = unwinder->probed_call.return_address;
        state->registers[UNWIND_SP] = unwinder->probed_call.sp + word;
        return;
    }
    int pops = pops_before_return(unwinder);
    if (pops >= 0 && !read_user(&unwinder->reader, &unwinder->probed_call.return_address, sizeof(__u64),
                                sp + pops * word)) {
        state->pc = unwinder->probed_call.return_address;
        state->registers[UNWIND_SP] = sp + (pops + 1) * word;
    }
}

// x86 leaves the address after a breakpoint in the registers until the kernel has found the probe, though the
// displaced instruction has not run. If the byte only ends an ordinary instruction, no harm is done: none
// that ends so moves the stack pointer.
static __always_inline void step_back_to_breakpoint(struct unwinder *unwinder)
{
    const __u8 breakpoint = 0xcc;
    read_user(&unwinder->reader, &unwinder->state.code, 1, unwinder->state.pc - 1);
    unwinder->state.pc -= (__u8)unwinder->state.code == breakpoint;
}

__noinline int restore_registers(struct unwinder *unwinder)
{
    if (!unwinder || !bpf_core_type_exists(struct uprobe_task))
        return 0;
    struct unwind_state *state = &unwinder->state;
    struct uprobe_task *probed = (void *)unwinder->probed_task;
    __u64 slot = BPF_CORE_READ(probed, xol_vaddr);
    if (slot && state->pc - slot < PROBE_SLOT_BYTES)
        state->pc += BPF_CORE_READ(probed, vaddr) - slot;
    else if (unwinder->trampoline && state->pc - unwinder->trampoline < PROBE_SLOT_BYTES)
        leave_trampoline(unwinder);
    else if (!RUNS_ON_ARM64 && !unwinder->is_at_probe)
        step_back_to_breakpoint(unwinder);
    if (RUNS_ON_ARM64)
        state->registers[UNWIND_EXTRA] = true_return_address(
            unwinder, state->registers[UNWIND_EXTRA] & state->pc_mask, state->registers[UNWIND_SP]);
    return 0;
}

// Call this once unwinder->state holds the task's registers.
static __always_inline void see_through_probes(struct unwinder *unwinder, struct task_struct *task)
{
    unwinder->trampoline = 0;
    if (!bpf_core_field_exists(task->utask) || !task->utask)
        return;
    unwinder->probed_task = (__u64)task->utask;
    unwinder->trampoline = task->mm->uprobes_state.xol_area->vaddr;
    restore_registers(unwinder);
}
