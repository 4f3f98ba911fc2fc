// Stacks merged from the root down, by the names of their frames: what folded text and flame graphs show.
#pragma once

#include "profile/key_list.h"

enum frame_kind {
    FRAME_OTHER, // the root, a label such as comm, or [truncated]
    FRAME_USER,
    FRAME_KERNEL,
    FRAME_JIT
};

struct call_node {
    uint32_t parent; // the root's is itself
    uint32_t frame;
    uint32_t depth;
    struct value self;      // of the first event
    struct value totals[2]; // with all that it calls, of the first two events
};

struct call_tree {
    ARRAY(struct call_node) nodes; // the root first; each node before its children, which go by name
    struct interner frames;
};

// Below the root come comm if the profile has it, the other labels among `keys`, and then the code.
struct call_tree call_tree_of(const struct profile *profile, const key_list *keys);
void call_tree_free(struct call_tree *tree);
#define SCOPED_CALL_TREE SCOPED(call_tree_free)

// Printable.
const char *call_node_name(const struct call_tree *tree, const struct call_node *node);
enum frame_kind call_node_kind(const struct call_tree *tree, const struct call_node *node);
