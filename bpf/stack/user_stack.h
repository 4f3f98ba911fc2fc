// What the unwinder reads: the task's stack, a block at a time, and the unwind tables.
#pragma once

#include "bpf/kernel/user_memory.h"
#include "bpf/stack/script_walk.h"
#include "maps/definitions.h"
#include "maps/stack_copy.h"
#include "maps/unwind_code.h"
#include "maps/unwind_plain.h"
#include "maps/unwind_search.h"

enum {
    STACK_BLOCK_BYTES = COPY_PAGE_BYTES,
    BLOCK_ALIGNMENT = 64,
    RULE_CACHE_SLOTS = 1024,
    PLAIN_CACHE_BITS = 11,
    MOST_SCANNED_RANGES = 64,
    RANGE_HINTS = 256,
    MOST_KERNEL_FRAMES = MAX_FRAMES / 2
};

struct address_range {
    __u64 first, last, kind; // an enum scanned_kind, or while the stack is copied an enum copied_target
};

struct cached_rule {
    __u64 frame;
    struct unwind_rule rule;
};

// The plain rules of callers have a cache of their own. They take half the room there, and are not driven out
// by those of sampled addresses, which seldom come again.
struct cached_plain_rule {
    __u64 frame;
    struct plain_rule rule;
};

// A lane's memory for stacks.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the members that are used most come first
struct unwinder {
    __u8 block[STACK_BLOCK_BYTES];
    __u64 words; // of the lane's row so far
    __u64 word_limit;
    __u64 first_user_word;    // of the row of a wait
    __u64 frame, frame_index; // the native frame whose caller is sought, and where it is in the row
    __u64 jit_stamp;
    __u32 has_jit_stamp;
    __u32 has_user_frames, branch_count; // what is still to be appended
    __u32 runtime_frames;
    __u16 is_at_probe; // The sample is a probe's in user code, so the registers are as the program would see
                       // them.
    __u16 call_end;    // the PROBE_ bits of maps/fields.h if a user function is returning; else 0
    __u32 truncation;
    __u32 epoch;
    __u32 lane_index;
    __u32 verdict; // of the scan
    struct user_reader reader;
    __u64 trampoline; // 0 unless the task has been probed
    __u64 table_start;
    __u64 block_start, block_size;
    struct unwind_state state;
    struct unwind_rule fitted_rule;
    struct cached_plain_rule leaf_rule;
    __u64 plain_reach;
    struct script_walk script;
    __u32 scanned_count;
    struct address_range scanned[MOST_SCANNED_RANGES]; // mappings and gaps that need no second look
    // For code without a table.
    struct unwind_code code;
    struct unwind_callee callee;
    struct unwind_scan scan;
    struct unwind_state state_in_doubt;
    __u64 words_in_doubt; // of the row, up to and including the frame in doubt
    // For bpf/stack/probed_task.h.
    __u64 probed_task;
    struct {
        __u64 sp, return_address;
    } probed_call;
    // For arm64's kernel stacks.
    struct {
        __u64 fp, link, sp, ip, pstate;
    } interrupted;
    __u64 kernel_record, kernel_frames[MOST_KERNEL_FRAMES];
    struct {
        struct cached_rule any[RULE_CACHE_SLOTS];
        struct cached_plain_rule plain[1 << PLAIN_CACHE_BITS];
    } rules __attribute__((aligned(64)));
    // For bpf/stack/send_stack.h.
    __u64 scan_next;
    __u32 describes_calls;
    __u8 range_hints[RANGE_HINTS]; // by address, the index in `scanned` that is worth trying first
    struct stack_copy copy;
} __attribute__((aligned(4096)));

// User space never maps it, but only such an array is aligned, so that neighbours share no cache line.
SHARED_ARRAY(unwinders, sizeof(struct unwinder));

struct unwind_context {
    struct lane *lane;
    struct unwinder *unwinder;
};

static __always_inline struct cached_rule *rule_slot(struct unwinder *unwinder, __u64 frame)
{
    return &unwinder->rules.any[hash_word(0, frame) % RULE_CACHE_SLOTS];
}

static __always_inline struct cached_plain_rule *plain_slot(struct unwinder *unwinder, __u64 frame)
{
    return &unwinder->rules.plain[frame * HASH_FACTOR >> (64 - PLAIN_CACHE_BITS)];
}

// Returns the `kept` of the frame's rule, or 0 if that is not cached.
static __always_inline __u32 cached_kept(struct unwinder *unwinder, __u64 frame)
{
    const struct cached_rule *any = rule_slot(unwinder, frame);
    const struct cached_plain_rule *plain = plain_slot(unwinder, frame);
    return any->frame == frame ? any->rule.kept : plain->frame == frame ? plain->rule.kept : 0;
}

static __always_inline __u32 unwind_read_table(struct unwinder *unwinder, __u32 index)
{
    const __u32 *word = array_item(&unwind_tables, (unwinder->table_start + index) / 2);
    return word ? word[(unwinder->table_start + index) % 2] : 0;
}

// A read costs more to begin than to go on with, so a block is the rest of its page. It ends there, as the
// next page may be absent, unless the word itself runs over: a 32-bit stack's can.
__noinline int read_stack_block(struct unwinder *unwinder, __u64 address)
{
    if (!unwinder)
        return false;
    __u64 start = address & ~(__u64)(BLOCK_ALIGNMENT - 1), size = COPY_PAGE_BYTES - start % COPY_PAGE_BYTES;
    if (size < address - start + sizeof(__u64))
        size = address - start + sizeof(__u64);
    KEEP_AT_MOST(size, STACK_BLOCK_BYTES);
    unwinder->block_start = start;
    unwinder->block_size = read_user_block(&unwinder->reader, unwinder->block, size, start);
    return unwinder->block_size != 0;
}

static __always_inline bool unwind_read_stack(struct unwinder *unwinder, __u64 address, __u64 *value)
{
    __u64 offset = address - unwinder->block_start;
    OPAQUE(offset);
    if (offset > STACK_BLOCK_BYTES - sizeof *value || offset + sizeof *value > unwinder->block_size) {
        if (!read_stack_block(unwinder, address))
            return false;
        offset = address % BLOCK_ALIGNMENT;
    }
    *value = *(__u64 *)(unwinder->block + offset);
    return true;
}
