// Appends a sample's kernel and user frames to the lane's row.
#pragma once

#include "bpf/code/locate.h"
#include "bpf/stack/follows_call.h"
#include "bpf/stack/frame_record.h"
#include "bpf/stack/kernel_stack.h"
#include "bpf/stack/plain_callers.h"
#include "bpf/stack/probed_task.h"
#include "bpf/stack/script_frames.h"
#include "maps/unwind_go.h"
#include "maps/unwind_loop_frame.h"

struct mm_struct___limit {
    unsigned long task_size;
} __attribute__((preserve_access_index));

// Searches the directory at unwinder->table_start, and returns an enum unwind_piece_place.
static __always_inline __u32 find_piece(struct unwinder *unwinder, __u64 offset)
{
    __u32 word = unwind_directory_word(unwind_read_table(unwinder, UNWIND_PIECE_BITS),
                                       unwind_read_table(unwinder, UNWIND_FIRST_PIECE),
                                       unwind_read_table(unwinder, UNWIND_PIECE_COUNT), offset);
    return word ? unwind_read_table(unwinder, word) : UNWIND_PIECE_EMPTY;
}

__noinline int search_piece(struct unwinder *unwinder, __u64 offset, struct unwind_rule *rule)
{
    if (unwinder && rule)
        unwind_find_rule(unwinder, offset, rule);
    return 0;
}

// Puts the frame's rule in its cache slot. False if the walk must stop, for a piece of a table that is not
// built yet or for a walker.
__noinline int load_rule(struct unwinder *unwinder, __u64 frame)
{
    struct source_table *table = array_item(&sources, 0);
    if (!unwinder || !table)
        return false;
    const struct source_slot *source = &table->slots[frame_source(frame) % SOURCE_SLOTS];
    __u64 unwinding = *(volatile __u64 *)&source->unwinding;
    bool has_walker = settings.collects.scripts && unwinding == UNWINDING_BY_WALKER;
    if (has_walker && !unwinder->script.is_handed_back) {
        unwinder->script.request = WALKER_STEPS;
        return false;
    }
    if (unwinding == UNWINDING_NOT_LOADED)
        return false;
    __u64 offset = (__u64)source->identity.region << POSITION_BITS | (frame & POSITION_MASK);
    unwinder->table_start = unwinding;
    __u32 piece = unwinding >= UNWINDING_FIRST_TABLE ? find_piece(unwinder, offset) : UNWIND_PIECE_EMPTY;
    if (piece == UNWIND_PIECE_MISSING)
        return false;
    struct cached_rule *slot = rule_slot(unwinder, frame);
    unwinder->table_start = piece;
    if (unwinding == UNWINDING_FRAME_POINTER || has_walker)
        slot->rule = unwind_frame_pointer_rule(unwinder->state.architecture);
    else if (unwinding == UNWINDING_PUSHES)
        slot->rule = unwind_pushes_rule(runtime_of(source));
    else if (piece == UNWIND_PIECE_EMPTY)
        slot->rule = (struct unwind_rule){0};
    else
        search_piece(unwinder, offset, &slot->rule);
    slot->frame = has_walker ? 0 : frame;
    return true;
}

// Returns the rule of unwinder->frame, or NULL as load_rule fails.
static __always_inline const struct unwind_rule *find_rule(struct unwinder *unwinder)
{
    __u64 frame = unwinder->frame;
    const struct cached_rule *cached = rule_slot(unwinder, frame);
    return cached->frame == frame || load_rule(unwinder, frame) ? &cached->rule : NULL;
}

// Puts the rule of unwinder->frame in the slot. False if it is not plain, or not at hand.
__noinline int load_plain_rule(struct unwinder *unwinder, struct cached_plain_rule *slot)
{
    const struct unwind_rule *rule = unwinder && slot ? find_rule(unwinder) : NULL;
    if (!rule || !unwind_make_plain(rule, &slot->rule))
        return false;
    slot->frame = unwinder->frame;
    return true;
}

__noinline int fit_rule_to_code(struct unwinder *unwinder)
{
    return unwinder && unwind_fit_to_code(&unwinder->state, &unwinder->fitted_rule);
}

__noinline int fit_rule_to_pushes(struct unwinder *unwinder)
{
    if (unwinder && !RUNS_ON_ARM64)
        unwind_fit_to_jit(unwinder, &unwinder->state, &unwinder->scan, &unwinder->fitted_rule);
    return 0;
}

// The state is kept so that user space can take up the walk from here, where the row would end.
static __always_inline void begin_doubt(struct unwinder *unwinder)
{
    bpf_probe_read_kernel(&unwinder->state_in_doubt, sizeof unwinder->state, &unwinder->state);
    unwinder->state_in_doubt.frames_in_run--;
    unwinder->state.frames_in_doubt = 1;
    unwinder->words_in_doubt = unwinder->words;
}

// Fits unwinder->fitted_rule to its frame. False if the caller cannot be told.
static __always_inline bool judge_frame(struct unwind_context *context)
{
    struct unwinder *unwinder = context->unwinder;
    if (unwind_needs_code(&unwinder->state, &unwinder->fitted_rule)) {
        inspect_top(unwinder);
        if (!fit_rule_to_code(unwinder))
            return false;
    }
    if (!unwind_needs_scan(&unwinder->state, &unwinder->fitted_rule))
        return true;
    int verdict = judge_record(context);
    if (verdict != UNWIND_OWN_RECORD && !unwinder->state.frames_in_doubt)
        begin_doubt(unwinder);
    return verdict != UNWIND_OUTER_RECORD;
}

static __always_inline void drop_frames_in_doubt(struct unwinder *unwinder)
{
    if (!unwinder->state.frames_in_doubt)
        return;
    unwinder->truncation = truncation_in_doubt(&unwinder->state, unwinder->truncation);
    unwinder->words = unwinder->words_in_doubt;
    bpf_probe_read_kernel(&unwinder->state, sizeof unwinder->state, &unwinder->state_in_doubt);
}

__noinline int recover_register(struct unwinder *unwinder, __u32 number)
{
    if (unwinder)
        unwind_recover(&unwinder->state, number);
    return 0;
}

// False when there is no caller to go on with.
__noinline int step_to_caller(struct unwinder *unwinder, const struct unwind_rule *rule)
{
    if (!unwinder || !rule)
        return false;
    struct unwind_state *state = &unwinder->state;
    enum unwind_result result = unwind_step(unwinder, state, rule);
    if (result != UNWIND_STEPPED) {
        unwinder->truncation = unwind_truncation(result);
        return false;
    }
    state->pc = true_return_address(unwinder, state->pc, state->registers[UNWIND_SP]);
    return true;
}

// Fits unwinder->fitted_rule to the goroutine's stack. False when there is no caller to go on with.
__noinline int leave_system_stack(struct unwinder *unwinder)
{
    if (!unwinder)
        return false;
    enum unwind_result result = unwind_leave_system_stack(unwinder, &unwinder->state, &unwinder->fitted_rule);
    if (result == UNWIND_STEPPED)
        return true;
    unwinder->truncation = unwind_truncation(result);
    return false;
}

// Does what step_to_caller does, for a rule that is flagged UNWIND_INFERRED.
static __always_inline bool infer_caller(struct unwinder *unwinder, const struct unwind_rule *rule)
{
    if (unwind_needs_recovery(&unwinder->state, rule))
        recover_register(unwinder, rule->cfa_base);
    if (!step_to_caller(unwinder, rule))
        return false;
    if (follows_call(unwinder, unwinder->state.pc))
        return true;
    unwinder->truncation = TRUNCATED_UNSURE;
    return false;
}

// Appends a native frame, and makes it the one whose caller is sought next.
static __always_inline void enter_frame(struct lane *lane, struct unwinder *unwinder, __u64 frame)
{
    unwinder->frame = frame;
    unwinder->frame_index = unwinder->words;
    append_code_frame(lane, unwinder, frame);
}

// Only a frame's rule tells whether it is a signal's trampoline, and by then the frame is in the row.
static __always_inline void adjust_frame(struct lane *lane, struct unwinder *unwinder,
                                         const struct unwind_rule *rule)
{
    if (!trampoline_adjustment(&unwinder->state, rule))
        return;
    __u64 index = unwinder->frame_index;
    OPAQUE(index);
    if (index < MAX_ROW_WORDS)
        lane->row.words[index] += trampoline_adjustment(&unwinder->state, rule);
}

// Appends the frame that the walk has stepped to. Returns false if the stack ends before it.
static __always_inline bool enter_caller(struct lane *lane, struct unwinder *unwinder)
{
    if (unwinder->words >= unwinder->word_limit) {
        unwinder->truncation = TRUNCATED_DEPTH;
        return false;
    }
    __u64 address = unwind_address(&unwinder->state);
    __u64 frame = find_mapping(lane, address) != LOOKUP_FOUND ? 0
                  : lane->last_mapping.first_frame            ? frame_in_mapping(&lane->last_mapping, address)
                                                              : recall_jit(unwinder, address);
    if (!frame) {
        unwinder->truncation = TRUNCATED_BAD_FRAME;
        return false;
    }
    enter_frame(lane, unwinder, frame);
    return true;
}

static __always_inline enum plain_outcome try_plain_steps(struct lane *lane, struct unwinder *unwinder)
{
    if (!may_step_plainly(unwinder))
        return PLAIN_REFUSED;
    struct cached_plain_rule *slot =
        unwinder->state.pc_is_exact ? &unwinder->leaf_rule : plain_slot(unwinder, unwinder->frame);
    if ((unwinder->state.pc_is_exact || slot->frame != unwinder->frame) && !load_plain_rule(unwinder, slot))
        return PLAIN_REFUSED;
    return append_plain_callers(lane, unwinder, &slot->rule);
}

// Each turn appends the caller of unwinder->frame, or several if their rules are plain.
static long unwind_frame(__u32 turn __attribute__((unused)), struct unwind_context *context)
{
    struct lane *lane = context->lane;
    struct unwinder *unwinder = context->unwinder;
    enum plain_outcome outcome = try_plain_steps(lane, unwinder);
    if (outcome == PLAIN_APPENDED || outcome == PLAIN_ENDED)
        return outcome == PLAIN_ENDED;
    if (outcome == PLAIN_STEPPED) {
        unwinder->state.pc =
            true_return_address(unwinder, unwinder->state.pc, unwinder->state.registers[UNWIND_SP]);
        return !enter_caller(lane, unwinder);
    }
    if (is_in_runtime(unwinder))
        begin_runtime_frame(unwinder);
    const struct unwind_rule *rule = find_rule(unwinder);
    if (!rule) {
        unwinder->truncation = TRUNCATED_NOT_READY;
        return 1;
    }
    if (settings.collects.scripts)
        unwinder->script.is_handed_back = false;
    adjust_frame(lane, unwinder, rule);
    if (settings.collects.scripts && rule->kind == UNWIND_KIND_PUSHES) {
        if (rule->cfa_offset)
            remember_jit(lane, unwinder);
        unwinder->fitted_rule = *rule;
        fit_rule_to_pushes(unwinder);
        rule = &unwinder->fitted_rule;
    }
    if (!unwind_review_doubt(&unwinder->state, rule))
        return 1;
    if (rule->flags & UNWIND_FRAME_POINTER) {
        begin_pointer_frame(unwinder);
        unwinder->fitted_rule = *rule;
        if (!judge_frame(context)) {
            unwinder->truncation = TRUNCATED_UNSURE;
            return 1;
        }
        rule = &unwinder->fitted_rule;
    } else if (unwind_leaves_system_stack(rule)) {
        unwinder->fitted_rule = *rule;
        if (!leave_system_stack(unwinder))
            return 1;
        rule = &unwinder->fitted_rule;
    }
    if (rule->flags & UNWIND_INFERRED ? !infer_caller(unwinder, rule) : !step_to_caller(unwinder, rule))
        return 1;
    if (is_in_runtime(unwinder))
        end_runtime_frame(unwinder);
    end_pointer_frame(unwinder, rule);
    if (!enter_caller(lane, unwinder))
        return 1;
    if (unwinder->state.frames_in_doubt)
        unwinder->state.frames_in_doubt++;
    return 0;
}

// For a task that is in an exec. Late in that call there are no user frames: the registers are the old
// program's, and the mappings the new one's. None of its code has been paged in yet, which tells this from
// the start of the call.
__noinline int is_between_programs(struct unwinder *unwinder, __u64 ip)
{
    return unwinder && read_user(&unwinder->reader, &unwinder->state.code, 1, ip - 1) != 0;
}

enum user_start {
    START_NO_ROOM, // for the source of the first frame
    START_IS_ALL,  // There are no callers to seek.
    START_HAS_CALLERS
};

// Appends the first user frame. It starts from the registers that were saved on entering the kernel, because
// those of a precise event are older than the stack's contents. Returns an enum user_start.
static __always_inline int start_user_frames_of(struct lane *lane, struct unwinder *unwinder,
                                                struct task_struct *task)
{
    struct registers *registers = (void *)unwinder->block;
    bpf_probe_read_kernel(registers, sizeof *registers, (void *)bpf_task_pt_regs(task));
    // A worker that the kernel runs inside a process, such as vhost's, has never been in user mode.
    if (!(registers->ip | registers->sp) ||
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): libbpf's macro covers every size of field
        (BPF_CORE_READ_BITFIELD(task, in_execve) && is_between_programs(unwinder, registers->ip)))
        return START_IS_ALL;
    __builtin_memcpy(unwinder->state.registers, registers, GENERAL_REGISTERS * sizeof(__u64));
    unwind_begin(&unwinder->state, registers_architecture(registers), registers->ip, registers->sp);
    // Authentication codes fill the bits above the address space, whose size depends on the kernel.
    if (RUNS_ON_ARM64)
        unwinder->state.pc_mask = ((struct mm_struct___limit *)task->mm)->task_size - 1;
    see_through_probes(unwinder, task);
    unwinder->block_size = unwinder->scanned_count = unwinder->runtime_frames = 0;
    begin_script_frames(unwinder, task);
    enter_address_space(lane, task);
    // A call that ends is shown at its entry. At a return instruction, the stack is again as it was there.
    __u32 call_end = settings.pairs_functions ? unwinder->call_end : 0;
    __u64 frame = locate(lane, call_end ? lane->fields.ip : unwinder->state.pc);
    if (!frame)
        return START_NO_ROOM;
    unwinder->script.leaf = frame;
    enter_frame(lane, unwinder, frame);
    if (call_end & PROBE_HAS_RETURNED) {
        unwinder->state.pc_is_exact = false;
        if (!enter_caller(lane, unwinder))
            return START_IS_ALL;
    } else if (call_end) {
        unwinder->state.pc = lane->fields.ip;
    }
    if (!registers_can_be_unwound(registers)) {
        unwinder->truncation = TRUNCATED_UNSUPPORTED;
        return START_IS_ALL;
    }
    return START_HAS_CALLERS;
}

__noinline int start_user_frames(struct lane *lane, struct unwinder *unwinder)
{
    if (!lane || !unwinder)
        return START_NO_ROOM;
    return start_user_frames_of(lane, unwinder, bpf_get_current_task_btf());
}

// Follows start_user_frames_of. If it returns true, the runtime's walker must be called, and then this again.
__noinline int append_callers(struct lane *lane, struct unwinder *unwinder)
{
    if (!lane || !unwinder)
        return false;
    struct script_walk *walk = &unwinder->script;
    if (settings.collects.scripts && walk->request == WALKER_LISTS) {
        end_list(lane, unwinder);
        return false;
    }
    if (settings.collects.scripts && walk->request == WALKER_STEPS) {
        end_steps(unwinder);
        if (!unwinder->truncation)
            enter_caller(lane, unwinder);
    }
    struct unwind_context context = {lane, unwinder};
    if (!unwinder->truncation)
        bpf_loop(MAX_FRAMES, unwind_frame, &context, 0);
    if (settings.collects.scripts && walk->request == WALKER_STEPS) {
        walk->request = WALKER_IDLE;
        if (request_steps(unwinder))
            return true;
    }
    if (settings.collects.scripts && unwinder->truncation == TRUNCATED_NOT_READY &&
        request_tail(lane, unwinder))
        return true;
    drop_frames_in_doubt(unwinder);
    if (settings.collects.scripts && walk->gap_word) {
        end_tail(lane, unwinder);
        // A list could not be placed in a stack that has a tail.
        if (unwinder->words != walk->gap_word)
            return false;
    }
    return settings.collects.scripts && request_list(unwinder);
}

// Walks the current task's user stack. Returns false if there is no room for the source of its first frame.
// A walker can only be called with the program's own context, which a global function cannot be given.
static __always_inline bool append_user_frames(void *context, const enum walker_hook hook, struct lane *lane,
                                               struct unwinder *unwinder)
{
    if (hook == HOOK_OVERFLOW)
        fetch_likely_rules(lane, unwinder);
    int start = start_user_frames(lane, unwinder);
    if (start != START_HAS_CALLERS)
        return start == START_IS_ALL;
#pragma nounroll
    for (__u32 calls = 0; append_callers(lane, unwinder); calls++) {
        if (!settings.collects.scripts || calls == MOST_WALKER_CALLS)
            break;
        jump_to_walker(context, hook, walkers_for(hook), unwinder);
    }
    return true;
}

static __always_inline void begin_unwinding(struct lane *lane, struct unwinder *unwinder, __u32 lane_index)
{
    if (unwinder->epoch != lane->epoch) {
        unwinder->epoch = lane->epoch;
        // A read that fails fills its buffer with zeros.
        bpf_probe_read_kernel(&unwinder->rules, sizeof unwinder->rules, NULL);
    }
    unwinder->lane_index = lane_index;
    unwinder->has_user_frames = false;
    unwinder->is_at_probe = unwinder->call_end = 0;
    if (settings.waits.are_measured)
        unwinder->reader.memory = lane->memory;
}

// Appends the frames that need the program's context, and notes whether append_user_frames is to follow.
// Returns false if there is no room for the source of a precise event's address.
static __always_inline bool begin_stack(void *context, struct lane *lane, struct unwinder *unwinder,
                                        const struct sample *sample, __u32 lane_index)
{
    begin_unwinding(lane, unwinder, lane_index);
    // The interrupt may have found the task in the kernel, wherever the precise address is.
    bool is_precise = settings.events[sample->event].is_precise;
    if (is_precise) {
        __u64 frame = leaf_frame(lane, sample);
        if (!frame)
            return false;
        append_code_frame(lane, unwinder, frame);
        append_frame(lane, unwinder, FRAME_LATER);
    }
    __u32 call_end = sample->fields && !sample->is_system_call
                         ? lane->hit.cookie & (PROBE_ENDS_CALL | PROBE_HAS_RETURNED)
                         : 0;
    unwinder->is_at_probe = sample->probe_registers && !sample->in_kernel;
    // The kernel's own walk begins at the caller of a function that has returned.
    if (call_end && sample->in_kernel)
        append_frame(lane, unwinder, sample->ip);
    else if (call_end)
        unwinder->call_end = call_end;
    if (sample->in_kernel || is_precise) {
        struct task_struct *task = sample->task;
        append_kernel_frames(context, lane, unwinder, sample);
        if (unwinder->truncation || !task->mm || task->flags & (PF_KTHREAD | PF_IO_WORKER))
            return true;
    }
    user_reader_prepare(&unwinder->reader, &unwinder->rules);
    unwinder->has_user_frames = true;
    return true;
}
