// A late stack is one that BPF could not finish, because a piece of an unwind table was not built yet. BPF
// sends the stack's pointers instead, and these functions finish the walk with the same unwinder that BPF
// uses.
#pragma once

#include "loader/collect/snapshot.h"
#include "loader/sources/unwind_store.h"
#include "maps/stack_copy.h"

struct late_stack;

// Copies what it needs from `copy`. `row` is the copy's own row, after translate_row.
struct late_stack *late_stack_new(const struct stack_copy *copy, const struct snapshot_row *row,
                                  struct registry *registry);

// Returns the bytes of memory that the stack holds.
size_t late_stack_size(const struct late_stack *stack);

// Walks on as far as the store's pieces lead. Returns false if it has to wait for another.
bool late_stack_unwind(struct late_stack *stack, const struct unwind_store *store);

// These are for a stack that waits. The first returns the frame whose rule is missing. The second adds the
// offsets in the source of what may be its further callers. The third ends the stack at that frame.
struct snapshot_frame late_stack_awaited_frame(const struct late_stack *stack);
void late_stack_list_callers(const struct late_stack *stack, const struct source *source,
                             offset_list *offsets);
void late_stack_give_up(struct late_stack *stack);

// Adds the sample to the snapshot, if there is one, and frees the stack. Only its frames are kept, and none
// of the copied memory.
void late_stack_count(struct late_stack *stack, struct snapshot *snapshot);
