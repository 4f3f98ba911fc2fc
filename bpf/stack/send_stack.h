// Hands a sample to user space, with the pointers that its stack holds, when a piece of a table is missing.
// See maps/stack_copy.h.
#pragma once

#include "bpf/count/count.h"
#include "bpf/stack/unwind.h"

enum {
    WORDS_PASSED_AT_ONCE = 32,
    ZERO_STRIDES_AT_ONCE = 16,
    CALLS_OF_FIRST_FRAME = 4,
    HINT_GRANULE_BITS = 20,
    // How much is searched of a stack whose end is not in sight, such as a coroutine's in the heap.
    OPEN_STACK_BYTES = 64 << 10,
    // The kind of a scanned range is an enum copied_target here, or one of these.
    TARGET_DATA = TARGET_UNREADABLE + 1,
    TARGET_UNKNOWN
};

struct mm_struct___stack {
    unsigned long start_stack;
} __attribute__((preserve_access_index));

static __always_inline __u8 *range_hint(struct unwinder *unwinder, __u64 address)
{
    return &unwinder->range_hints[(address >> HINT_GRANULE_BITS) % RANGE_HINTS];
}

static __always_inline __u64 hinted_target(struct unwinder *unwinder, __u64 address)
{
    __u64 index = *range_hint(unwinder, address) % MOST_SCANNED_RANGES;
    const struct address_range *range = &unwinder->scanned[index];
    return index < unwinder->scanned_count && address - range->first <= range->last - range->first
               ? range->kind
               : TARGET_UNKNOWN;
}

__noinline int scanned_target(struct unwinder *unwinder, __u64 address)
{
    if (!unwinder)
        return TARGET_UNKNOWN;
#pragma nounroll
    for (__u32 i = 0; i < MOST_SCANNED_RANGES && i != unwinder->scanned_count; i++) {
        if (address >= unwinder->scanned[i].first && address <= unwinder->scanned[i].last) {
            *range_hint(unwinder, address) = i;
            return (int)unwinder->scanned[i].kind;
        }
    }
    return TARGET_UNKNOWN;
}

// Once the list is full, its oldest ranges make way.
static __always_inline int note_target(struct unwinder *unwinder, __u64 address, struct address_range range)
{
    __u64 index = unwinder->scanned_count++ % MOST_SCANNED_RANGES;
    unwinder->scanned[index] = range;
    *range_hint(unwinder, address) = index;
    return (int)range.kind;
}

// Returns the index of lane->last_mapping in the copy, or TARGET_DATA if there is no room for it.
__noinline int note_mapping(struct lane *lane, struct unwinder *unwinder)
{
    if (!lane || !unwinder)
        return TARGET_DATA;
    struct stack_copy *copy = &unwinder->copy;
#pragma nounroll
    for (__u32 i = 0; i < COPY_MAX_MAPPINGS; i++) {
        if (i == copy->mapping_count) {
            copy->mappings[i] = lane->last_mapping;
            copy->mapping_count = i + 1;
            return (int)i;
        }
        if (copy->mappings[i].start == lane->last_mapping.start)
            return (int)i;
    }
    return TARGET_DATA;
}

// A look-up that found nothing leaves behind its leaf of the tree, whose bounds enclose the gap.
__noinline int note_gap(struct lane *lane, struct unwinder *unwinder, __u64 address)
{
    if (!lane || !unwinder || lane->maple_node[0])
        return TARGET_DATA;
#pragma nounroll
    for (__u32 i = 1; i <= MOST_MAPLE_BOUNDS; i++)
        if (lane->maple_node[i] >= address)
            return note_target(unwinder, address,
                               (struct address_range){i > 1 ? lane->maple_node[i - 1] + 1 : address,
                                                      lane->maple_node[i], TARGET_DATA});
    return TARGET_DATA;
}

static __always_inline bool may_be_code(__u64 address)
{
    return address - UNWIND_LOWEST_CODE < (1ULL << USER_ADDRESS_BITS) - UNWIND_LOWEST_CODE;
}

// Returns the index of the mapping of code that holds the address, or TARGET_DATA.
static __always_inline __u64 find_target(struct lane *lane, struct unwinder *unwinder, __u64 address)
{
    if (!may_be_code(address))
        return TARGET_DATA;
    __u64 target = hinted_target(unwinder, address);
    if (target == TARGET_UNKNOWN)
        target = scanned_target(unwinder, address);
    if (target != TARGET_UNKNOWN)
        return target;
    if (find_mapping(lane, address) != LOOKUP_FOUND)
        return note_gap(lane, unwinder, address);
    const struct mapping *mapping = &lane->last_mapping;
    target = mapping->first_frame ? note_mapping(lane, unwinder) : TARGET_DATA;
    unwinder->describes_calls |= frame_kind(mapping->first_frame) == FRAME_GENERATED;
    take_jit_stamp(unwinder, mapping->first_frame);
    // Each address in a copy must be looked up, so that it is witnessed.
    if (last_mapping_is_copy(lane))
        return target;
    return note_target(unwinder, address, (struct address_range){mapping->start, mapping->end - 1, target});
}

// The list has room for WORDS_PASSED_AT_ONCE pointers and one more at the start of each turn.
static __always_inline void add_pointer(struct stack_copy *copy, __u64 place, __u64 target, __u64 offset,
                                        bool is_after_call)
{
    copy->pointers[copy->pointer_count++ % COPY_MAX_POINTERS] =
        (struct copied_pointer){(place - copy->start) / COPY_PLACE_BYTES, target, is_after_call, offset};
}

// Buffers fill much of some stacks with zeros. This takes a tenth of the instructions for each word.
__noinline int pass_zeros(struct unwinder *unwinder)
{
    if (!unwinder)
        return 0;
    const __u64 stride = 8 * sizeof(__u64);
#pragma nounroll
    for (__u32 i = 0; i < ZERO_STRIDES_AT_ONCE; i++) {
        __u64 offset = *(volatile __u64 *)&unwinder->scan_next - unwinder->block_start;
        OPAQUE(offset);
        if (offset > STACK_BLOCK_BYTES - stride || offset + stride > unwinder->block_size)
            break;
        const __u64 *words = (const __u64 *)(unwinder->block + offset);
        if (words[0] | words[1] | words[2] | words[3] | words[4] | words[5] | words[6] | words[7])
            break;
        unwinder->scan_next += stride;
    }
    return 0;
}

// Goes through the block as far as the next word that may point into code. Most words are small numbers, or
// point into the stack or into data that has been met before, and do not merit a turn each.
__noinline int pass_plain_words(struct unwinder *unwinder)
{
    if (!unwinder)
        return 0;
    __u64 size = unwind_word_size(code_architecture(unwinder));
    __u64 mask = unwinder->state.pc_mask & ~0ULL >> (code_architecture(unwinder) & UNWIND_I386) * 32;
#pragma nounroll
    for (__u32 i = 0; i < WORDS_PASSED_AT_ONCE; i++) {
        __u64 place = *(volatile __u64 *)&unwinder->scan_next, offset = place - unwinder->block_start;
        OPAQUE(offset);
        if (offset > STACK_BLOCK_BYTES - sizeof(__u64) || offset + sizeof(__u64) > unwinder->block_size)
            break;
        __u64 value = *(__u64 *)(unwinder->block + offset) & mask;
        if (value - place < unwinder->copy.end - place)
            add_pointer(&unwinder->copy, place, TARGET_STACK, value - unwinder->copy.start, false);
        else if (may_be_code(value - 1) && hinted_target(unwinder, value - 1) != TARGET_DATA &&
                 value - unwinder->copy.start >= unwinder->copy.end - unwinder->copy.start)
            break;
        unwinder->scan_next = place + size;
    }
    return 0;
}

// `address` is in code, and is the value of the next pointer.
static __always_inline void note_call(struct unwinder *unwinder, __u64 address)
{
    struct stack_copy *copy = &unwinder->copy;
    if (copy->call_count >= (unwinder->describes_calls ? COPY_MAX_CALLS : CALLS_OF_FIRST_FRAME))
        return;
    __u16 call = describe_call(unwinder, address);
    __s32 distance = unwinder->callee.address ? (__s32)(unwinder->callee.address - address) : 0;
    copy->calls[copy->call_count++ % COPY_MAX_CALLS] =
        (struct copied_call){copy->pointer_count, call, distance};
}

// `value` is the word that was read last, and points into the mapping `target`.
__noinline int add_code_pointer(struct unwinder *unwinder, __u64 target, __u64 value)
{
    OPAQUE(target);
    if (!unwinder || target >= COPY_MAX_MAPPINGS)
        return 0;
    __u64 offset = value - unwinder->copy.mappings[target].start;
    if (offset >> COPY_OFFSET_BITS)
        return 0;
    bool is_after_call = follows_call(unwinder, value);
    // A huge frame can hold thousands of pointers to functions, which must not crowd out the callers.
    if (!is_after_call && unwinder->copy.pointer_count >= COPY_MAX_POINTERS / 2)
        return 0;
    if (unwinder->scan_next > unwinder->state.registers[UNWIND_SP])
        note_call(unwinder, value);
    add_pointer(&unwinder->copy, unwinder->scan_next - unwind_word_size(code_architecture(unwinder)), target,
                offset, is_after_call);
    return 0;
}

// Returns 0 for a word that needs nothing more. A page that is absent is passed over whole, since each
// attempt to read it is a fault.
static __always_inline __u64 next_stack_word(struct unwinder *unwinder)
{
    struct stack_copy *copy = &unwinder->copy;
    __u64 place = unwinder->scan_next, value = place;
    unwinder->scan_next += unwind_word_size(code_architecture(unwinder));
    if (!unwind_load(unwinder, &unwinder->state, &value)) {
        add_pointer(copy, place, TARGET_UNREADABLE, 0, false);
        unwinder->scan_next = (place | (COPY_PAGE_BYTES - 1)) + 1;
        return 0;
    }
    if (value - place >= copy->end - place)
        return true_return_address(unwinder, value & unwinder->state.pc_mask, unwinder->scan_next);
    add_pointer(copy, place, TARGET_STACK, value - copy->start, false);
    return 0;
}

// Tries the frame's own address, then each register, then each word of the stack.
static long scan_for_code(__u32 turn, struct unwind_context *context)
{
    struct unwinder *unwinder = context->unwinder;
    struct stack_copy *copy = &unwinder->copy;
    __u64 value = unwind_address(&unwinder->state) + 1;
    if (turn > UNWIND_REGISTERS) {
        if (copy->pointer_count >= COPY_MAX_POINTERS - WORDS_PASSED_AT_ONCE)
            return 1;
        pass_zeros(unwinder);
        pass_plain_words(unwinder);
        if (unwinder->scan_next >= copy->end)
            return 1;
        value = next_stack_word(unwinder);
    } else if (turn > 0) {
        value = unwinder->state.registers[turn % UNWIND_REGISTERS] & unwinder->state.pc_mask;
    }
    __u64 target = find_target(context->lane, unwinder, value - 1);
    if (target >= COPY_MAX_MAPPINGS || !turn)
        return 0;
    if (turn > UNWIND_REGISTERS)
        add_code_pointer(unwinder, target, value);
    else if (follows_call(unwinder, value))
        copy->registers_after_calls |= 1U << turn % UNWIND_REGISTERS;
    return 0;
}

// Registers that were saved by frames already passed lie below the copy.
static __always_inline void fetch_spilled_register(struct unwinder *unwinder, enum unwind_register number)
{
    struct unwind_state *state = &unwinder->state;
    if ((state->spilled >> number & 1) && unwind_load(unwinder, state, &state->registers[number]))
        state->spilled &= ~(1U << number);
}

// A goroutine's stack lies in the heap. Go keeps a register pointed at its bounds, which are a power of two
// apart. If other code has such a pair there by chance, the copy may be too short, but is never wrong.
// Returns 0 for any other stack.
__noinline __u64 find_top_of_goroutine(struct unwinder *unwinder, __u64 sp)
{
    if (!unwinder)
        return 0;
    __u64 *bounds = (__u64 *)unwinder->block;
    unwinder->block_size = 0;
    read_user(&unwinder->reader, bounds, GO_G_STACK_TOP + sizeof *bounds, unwinder->state.go_g);
    __u64 bottom = bounds[0], top = bounds[GO_G_STACK_TOP / sizeof *bounds], size = top - bottom;
    bool is_goroutine = sp - bottom < size && size >= GO_SMALLEST_STACK && !(size & (size - 1)) &&
                        bottom % GO_SMALLEST_STACK == 0;
    return is_goroutine ? top : 0;
}

__noinline int begin_copy(struct lane *lane, struct unwinder *unwinder)
{
    if (!lane || !unwinder)
        return 0;
    struct stack_copy *copy = &unwinder->copy;
    __u64 sp = unwinder->state.registers[UNWIND_SP], end = sp + COPY_MAX_BYTES;
    copy->start = unwinder->scan_next = (sp - UNWIND_RED_ZONE) & ~(__u64)(COPY_PLACE_BYTES - 1);
    // A stack that is about to grow has its pointer below its mapping.
    if (look_up_mapping(lane, sp) == LOOKUP_FOUND)
        end = lane->last_mapping.end;
    // Above the main thread's frames are only its arguments and environment.
    struct mm_struct___stack *mm = (void *)lane->mm;
    __u64 arguments = BPF_CORE_READ(mm, start_stack);
    if (arguments >= sp && arguments < end)
        end = arguments;
    // Above another thread's is its own storage.
    __u64 storage = task_thread_pointer(sampled_task(lane));
    if (storage >= sp && storage < end)
        end = storage & ~(__u64)(COPY_PLACE_BYTES - 1);
    __u64 top =
        end != arguments && storage - end >= COPY_PLACE_BYTES ? find_top_of_goroutine(unwinder, sp) : 0;
    if (top && top < end)
        end = top;
    __u64 farthest = copy->start + COPY_MAX_BYTES - STACK_BLOCK_BYTES;
    copy->end = end < farthest ? end : top ? farthest : sp + OPEN_STACK_BYTES;
    fetch_spilled_register(unwinder, UNWIND_FP);
    fetch_spilled_register(unwinder, UNWIND_EXTRA);
    copy->mapping_count = copy->call_count = copy->pointer_count = copy->registers_after_calls = 0;
    // 32-bit programs often have no frame information at all.
    unwinder->describes_calls = unwinder->state.architecture == UNWIND_I386;
    return 0;
}

// As part of make_copy, this would add to the stack of the longest chain of calls.
__noinline int inspect_top_of_copy(struct unwinder *unwinder)
{
    if (unwinder && unwinder->state.pc_is_exact)
        inspect_top(unwinder);
    return 0;
}

// Fills in unwinder->copy, but for its row. Returns false if pages of another task must be fetched first.
__noinline int make_copy(struct lane *lane, struct unwinder *unwinder)
{
    if (!lane || !unwinder)
        return false;
    begin_copy(lane, unwinder);
    inspect_top_of_copy(unwinder);
    unwinder->scanned_count = 0;
    struct unwind_context context = {lane, unwinder};
    bpf_loop(COPY_MAX_BYTES, scan_for_code, &context, 0);

    struct stack_copy *copy = &unwinder->copy;
    if (unwinder->scan_next < copy->end)
        copy->end = unwinder->scan_next;
    copy->jit_stamp = unwinder->has_jit_stamp ? unwinder->jit_stamp : JIT_STAMP_UNKNOWN;
    bpf_probe_read_kernel(&copy->state, sizeof copy->state, &unwinder->state);
    return !reads_other_task(&unwinder->reader) || !fetching.wanted_count;
}

// Without the row.
static __always_inline __u64 copy_size(const struct stack_copy *copy)
{
    __u64 count = copy->pointer_count;
    OPAQUE(count);
    return __builtin_offsetof(struct stack_copy, pointers) +
           (count < COPY_MAX_POINTERS ? count : COPY_MAX_POINTERS) * sizeof *copy->pointers;
}

// A quarter of the ring stays free for rows, which would be lost without it.
static __always_inline bool ring_takes_copies(void)
{
    return bpf_ringbuf_query(&spill, BPF_RB_AVAIL_DATA) <= settings.spill_bytes / 4 * 3;
}

// Sends unwinder->copy with the lane's row, which must be complete unless this is a wish.
__noinline int send_copy(struct lane *lane, struct unwinder *unwinder, __u64 purpose)
{
    if (!lane || !unwinder || !ring_takes_copies())
        return false;
    struct stack_copy *copy = &unwinder->copy;
    copy->purpose = purpose;
    __u64 size = copy_size(copy), words = purpose == COPY_OF_SAMPLE ? head_of(&lane->row)->words : 0;
    OPAQUE(words);
    if (words > MAX_ROW_WORDS)
        return false;
    bpf_probe_read_kernel((char *)copy + size, words * sizeof(__u64), &lane->row);
    return bpf_ringbuf_output(&spill, copy, size + words * sizeof(__u64), BPF_RB_FORCE_WAKEUP) == 0;
}

// Returns false if the sample has to be counted as it is.
static __always_inline bool send_stack(struct lane *lane, struct unwinder *unwinder)
{
    return ring_takes_copies() && make_copy(lane, unwinder) && send_copy(lane, unwinder, COPY_OF_SAMPLE);
}
