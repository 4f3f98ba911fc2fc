// Notes where a native stack passes through a runtime, and calls on its walker. See maps/script.h.
#pragma once

#include "bpf/kernel/registers.h"
#include "bpf/stack/append.h"

enum {
    KNOWN_PROCESSES = 1024,
    MOST_WALKER_CALLS = 32 // The kernel allows a program no more tail calls.
};

SHARED_ARRAY(runtimes, sizeof(struct runtime));

// These hold the walkers that have been loaded, by language.
#define X(id, name, section)                                                                                 \
    struct {                                                                                                 \
        __uint(type, BPF_MAP_TYPE_PROG_ARRAY);                                                               \
        __uint(max_entries, LANGUAGE_COUNT);                                                                 \
        __uint(key_size, sizeof(__u32));                                                                     \
        __uint(value_size, sizeof(__u32));                                                                   \
    } name##_walkers SEC(".maps");
WALKER_HOOKS(X)
#undef X

// User space raises this before it forgets codes, so that those which are still in use are announced again.
__u64 code_epoch;

static __always_inline bool is_in_runtime(const struct unwinder *unwinder)
{
    return settings.collects.scripts && frame_kind(unwinder->frame) == FRAME_RUNTIME;
}

// Call this before the task's first user frame.
static __always_inline void begin_script_frames(struct unwinder *unwinder, struct task_struct *task)
{
    if (!settings.collects.scripts)
        return;
    struct script_walk *walk = &unwinder->script;
    walk->request = WALKER_IDLE;
    walk->steps_asked = walk->is_handed_back = walk->gap_word = 0;
    walk->process.key =
        hash_word(hash_word(task->self_exec_id, task->group_leader->start_time), (__u32)task->tgid);
    walk->thread_key = hash_word(hash_word(walk->process.key, task->start_time), (__u32)task->pid);
    walk->pointer_frame_count = 0;
    walk->thread_pointer = known_task_thread_pointer(task);
    walk->is_only_thread = RUNS_ON_ARM64 && task->signal->nr_threads == 1;
    walk->is_main_thread = task->pid == task->tgid;
}

// These let a stack that is cut short before it reaches the runtime still have its script's frames. All CPUs
// share them, so an entry may be half written, and its key is mixed with its contents.
struct runtime_process known_processes[KNOWN_PROCESSES];

static __always_inline struct runtime_process *known_process(const struct script_walk *walk,
                                                             const enum walker_request request)
{
    return &known_processes[(walk->process.key + request) % KNOWN_PROCESSES];
}

static __always_inline __u64 sealed_key(const struct runtime_process *process)
{
    return hash_word(hash_word(process->key, process->base), process->runtime);
}

static __always_inline void remember_process(const struct script_walk *walk,
                                             const enum walker_request request)
{
    struct runtime_process *known = known_process(walk, request);
    __u64 key = sealed_key(&walk->process);
    if (known->key != key)
        *known = (struct runtime_process){key, walk->process.base, walk->process.runtime};
}

static __always_inline bool recall_process(struct script_walk *walk, const enum walker_request request)
{
    const struct runtime_process *known = known_process(walk, request);
    walk->process.base = known->base;
    walk->process.runtime = known->runtime;
    return known->key == sealed_key(&walk->process);
}

// For unwinder->frame, before the step to its caller. Only the innermost runtime of a stack is listed.
__noinline int begin_runtime_frame(struct unwinder *unwinder)
{
    struct source_table *table = array_item(&sources, 0);
    if (!unwinder || !table)
        return 0;
    struct script_walk *walk = &unwinder->script;
    const struct source_slot *slot = &table->slots[frame_source(unwinder->frame) % SOURCE_SLOTS];
    if (slot->runtime_base)
        walk->copy_shift = slot->runtime_base;
    if (!unwinder->runtime_frames) {
        walk->process.base =
            unwind_address(&unwinder->state) - (unwinder->frame & POSITION_MASK) + slot->runtime_base;
        walk->process.runtime = slot->runtime;
        walk->innermost = walk->process;
        remember_process(walk, WALKER_LISTS);
    }
    walk->frames[unwinder->runtime_frames++ % MAX_FRAMES] =
        (struct runtime_frame){unwinder->state.registers[UNWIND_SP], 0, unwinder->frame_index};
    return 0;
}

// After that step.
static __always_inline void end_runtime_frame(struct unwinder *unwinder)
{
    struct runtime_frame *frame = &unwinder->script.frames[(unwinder->runtime_frames - 1) % MAX_FRAMES];
    frame->size = unwinder->state.registers[UNWIND_SP] - frame->sp;
}

// For unwinder->frame, before its rule is fitted.
static __always_inline void begin_pointer_frame(struct unwinder *unwinder)
{
    if (!settings.collects.scripts)
        return;
    const struct unwind_state *state = &unwinder->state;
    struct script_walk *walk = &unwinder->script;
    walk->pointer_frames[walk->pointer_frame_count++ % MAX_FRAMES] =
        (struct pointer_frame){.pc = state->pc,
                               .sp = state->registers[UNWIND_SP],
                               .word = unwinder->frame_index,
                               .is_exact = state->pc_is_exact,
                               .is_generated = frame_kind(unwinder->frame) == FRAME_GENERATED};
}

// After the step from any frame.
static __always_inline void end_pointer_frame(struct unwinder *unwinder, const struct unwind_rule *rule)
{
    struct script_walk *walk = &unwinder->script;
    if (settings.collects.scripts && (rule->flags & UNWIND_FRAME_POINTER) && rule->cfa_base == UNWIND_FP)
        walk->pointer_frames[(walk->pointer_frame_count - 1) % MAX_FRAMES].record =
            unwinder->state.registers[UNWIND_SP] - rule->cfa_offset;
}

// Takes script_walk.process from the generated code that the walk is in. False if that has no runtime.
static __always_inline bool take_runtime_of_jit(struct unwinder *unwinder)
{
    struct source_table *table = array_item(&sources, 0);
    if (!table || frame_kind(unwinder->frame) != FRAME_GENERATED)
        return false;
    const struct source_slot *slot = &table->slots[frame_source(unwinder->frame) % SOURCE_SLOTS];
    unwinder->script.process.runtime = *(volatile __u32 *)&slot->runtime;
    unwinder->script.process.base = slot->runtime_base;
    return unwinder->script.process.runtime;
}

static __always_inline const struct runtime *runtime_of(const struct source_slot *jit)
{
    const struct runtime *runtime =
        settings.collects.scripts ? array_item(&runtimes, jit->runtime % RUNTIME_SLOTS) : NULL;
    return runtime && runtime->number == jit->runtime ? runtime : NULL;
}

static __always_inline struct mapping *known_jit(struct unwinder *unwinder)
{
    return &unwinder->script.jits[unwinder->script.process.key % KNOWN_JITS];
}

// For unwinder->frame, which shares a loop's frame.
static __always_inline void remember_jit(const struct lane *lane, struct unwinder *unwinder)
{
    if (frame_kind(lane->last_mapping.first_frame) != FRAME_GENERATED)
        return;
    *known_jit(unwinder) = lane->last_mapping;
    known_jit(unwinder)->space = unwinder->script.process.key + unwinder->epoch;
}

// Returns the frame of an address in such code, which is not executable just now, or else 0.
__noinline __u64 recall_jit(struct unwinder *unwinder, __u64 address)
{
    if (!unwinder || !settings.collects.scripts)
        return 0;
    const struct mapping *jit = known_jit(unwinder);
    return mapping_holds(jit, unwinder->script.process.key + unwinder->epoch, address)
               ? frame_in_mapping(jit, address)
               : 0;
}

// Returns whether script_walk.process has a runtime that takes such requests.
__noinline int make_request(struct unwinder *unwinder, __u64 request)
{
    if (!unwinder)
        return false;
    struct script_walk *walk = &unwinder->script;
    const struct runtime *runtime = array_item(&runtimes, walk->process.runtime % RUNTIME_SLOTS);
    if (!runtime || runtime->number != walk->process.runtime ||
        (request == WALKER_STEPS) != runtime->steps_through_code)
        return false;
    if (walk->runtime.number != runtime->number)
        bpf_probe_read_kernel(&walk->runtime, sizeof *runtime, runtime);
    walk->request = request;
    walk->reader = unwinder->reader;
    walk->words = walk->group_start = walk->native_end =
        request == WALKER_STEPS ? unwinder->frame_index : unwinder->words;
    walk->flags = runtime->language;
    walk->unread = UNREAD_NOT;
    walk->is_late = unwinder->truncation == TRUNCATED_NOT_READY;
    walk->frame_count = unwinder->runtime_frames;
    walk->next_frame = 0;
    walk->epoch = code_epoch;
    return true;
}

// For unwinder->frame, which is in code that a walker steps through. That writes over the frame.
static __always_inline bool request_steps(struct unwinder *unwinder)
{
    unwinder->truncation = unwinder->state.frames_in_doubt ? TRUNCATED_UNSURE : TRUNCATED_DEPTH;
    if (unwinder->state.frames_in_doubt || ++unwinder->script.steps_asked >= MOST_WALKER_CALLS ||
        !take_runtime_of_jit(unwinder) || !make_request(unwinder, WALKER_STEPS))
        return false;
    remember_process(&unwinder->script, WALKER_STEPS);
    unwinder->script.is_late = false;
    unwinder->truncation = TRUNCATED_NOT;
    if (unwinder->words - unwinder->frame_index == frame_width(FRAME_STAMPED)) {
        unwinder->has_jit_stamp = false;
        unwinder->word_limit--;
    }
    return true;
}

// For a native walk that is late. A pass waits for the tables instead.
__noinline int request_tail(struct lane *lane, struct unwinder *unwinder)
{
    if (!lane || !unwinder)
        return false;
    struct script_walk *walk = &unwinder->script;
    if (walk->gap_word || unwinder->runtime_frames || unwinder->state.frames_in_doubt ||
        reads_other_task(&unwinder->reader) || unwinder->words >= unwinder->word_limit ||
        ++walk->steps_asked >= MOST_WALKER_CALLS || !recall_process(walk, WALKER_STEPS) ||
        !make_request(unwinder, WALKER_STEPS))
        return false;
    bpf_probe_read_kernel(&walk->state_before_gap, sizeof unwinder->state, &unwinder->state);
    walk->frame_before_gap = unwinder->frame;
    walk->gap_word = unwinder->words;
    walk->words = walk->native_end = unwinder->words + frame_width(FRAME_GAP);
    walk->gap_sp = walk->sought_address = 0;
    return true;
}

// Leaves the walk as it was at the gap.
__noinline int end_tail(struct lane *lane, struct unwinder *unwinder)
{
    if (!lane || !unwinder)
        return 0;
    struct script_walk *walk = &unwinder->script;
    __u64 end = unwinder->words;
    unwinder->words = walk->gap_word;
    if (end > walk->gap_word + frame_width(FRAME_GAP)) {
        append_frame(lane, unwinder, frame_make(FRAME_GAP, unwinder->truncation, walk->gap_sp));
        unwinder->words = end;
    }
    bpf_probe_read_kernel(&unwinder->state, sizeof unwinder->state, &walk->state_before_gap);
    unwinder->frame = walk->frame_before_gap;
    unwinder->truncation = TRUNCATED_NOT_READY;
    unwinder->runtime_frames = 0;
    return 0;
}

// A walker's frames have two words each, so the limit is raised by one for each.
static __always_inline void end_steps(struct unwinder *unwinder)
{
    struct script_walk *walk = &unwinder->script;
    __u64 limit = unwinder->word_limit + (walk->words - walk->native_end) / frame_width(FRAME_STEPPED),
          most = settings.layout.first_frame_index + MAX_FRAME_WORDS - 2 * frame_width(FRAME_STAMPED);
    unwinder->word_limit = limit < most ? limit : most;
    unwinder->words = walk->words;
    if (walk->is_late && walk->words == walk->native_end)
        unwinder->truncation = TRUNCATED_NOT_READY;
    else if (walk->is_late)
        walk->gap_sp = walk->sought_address;
    walk->request = WALKER_IDLE;
    walk->asker = 0;
    walk->is_handed_back = true;
}

// Follows the walk of the native frames. A truncated one may have ended before it reached the runtime.
static __always_inline bool request_list(struct unwinder *unwinder)
{
    struct script_walk *walk = &unwinder->script;
    if (!unwinder->runtime_frames && !unwinder->truncation)
        return false;
    if (unwinder->runtime_frames)
        walk->process = walk->innermost;
    else if (!recall_process(walk, WALKER_LISTS) && !take_runtime_of_jit(unwinder))
        return false;
    return make_request(unwinder, WALKER_LISTS);
}

static __always_inline void end_list(struct lane *lane, struct unwinder *unwinder)
{
    struct script_walk *walk = &unwinder->script;
    unwinder->words = walk->words;
    append_frame(lane, unwinder, frame_make(FRAME_SCRIPT_END, walk->unread, walk->flags));
    walk->request = WALKER_IDLE;
    walk->asker = 0;
}

// The walker takes the place of this function, and so returns to its caller.
static __noinline int jump_to_walker(void *context, __u64 hook, void *walkers, struct unwinder *unwinder)
{
    unwinder->script.asker = bpf_get_current_task() + hook;
    bpf_tail_call(context, walkers, unwinder->script.runtime.language);
    int result = 0;
    OPAQUE(result);
    return result;
}

static __always_inline void *walkers_for(const enum walker_hook hook)
{
    switch (hook) {
#define X(id, name, section)                                                                                 \
    case HOOK_##id:                                                                                          \
        return &name##_walkers;
        WALKER_HOOKS(X)
#undef X
    }
}
