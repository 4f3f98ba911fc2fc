// Appends the PMU's branch records to the lane's row, as pairs of frames: from, then to.
#pragma once

#include "bpf/stack/unwind.h"

struct branch_record {
    __u64 from, to, flags;
};

enum {
    MAX_BRANCHES = 32
};
_Static_assert(MAX_BRANCHES * sizeof(struct branch_record) <= STACK_BLOCK_BYTES,
               "the records borrow the block");

static long append_branch(__u32 index, struct unwind_context *context)
{
    const struct branch_record *record =
        (struct branch_record *)context->unwinder->block + index % MAX_BRANCHES;
    __u64 from = frame_in_kernel(record->from) ? record->from : locate(context->lane, record->from);
    __u64 to = frame_in_kernel(record->to) ? record->to : locate(context->lane, record->to);
    if (!from || !to)
        return 1;
    append_code_frame(context->lane, context->unwinder, from);
    append_code_frame(context->lane, context->unwinder, to);
    return 0;
}

__noinline int append_branch_records(struct lane *lane, struct unwinder *unwinder)
{
    if (!lane || !unwinder)
        return 0;
    struct unwind_context context = {lane, unwinder};
    enter_address_space(lane, bpf_get_current_task_btf());
    bpf_loop(unwinder->branch_count, append_branch, &context, 0);
    return 0;
}

// Copies the records into the unwinder, for append_branch_records.
static __always_inline void read_branch_records(void *context, struct unwinder *unwinder)
{
    long bytes =
        bpf_read_branch_records(context, unwinder->block, MAX_BRANCHES * sizeof(struct branch_record), 0);
    unwinder->branch_count = bytes > 0 ? (__u64)bytes / sizeof(struct branch_record) : 0;
}
