// A call tree merges stacks from the root down, by the names of their frames. Folded text and flame graphs
// show it. The tree is walked and never stored, since a small file of deep stacks can have many millions of
// nodes.
#pragma once

#include "profile/code_groups.h"
#include "profile/compare.h"
#include "profile/key_list.h"
#include "profile/waits.h"

enum frame_kind {
    FRAME_OTHER, // the root, a label such as comm, or [truncated]
    FRAME_USER,
    FRAME_KERNEL,
    FRAME_JIT,
    FRAME_SCRIPT
};

struct call_node {
    uint32_t frame;
    uint32_t depth;
    uint32_t sample;                           // a sample whose stack ends here, if `self` has any
    struct value self;                         // of the first event
    struct value totals[MOST_COMPARED_EVENTS]; // with all that it calls, of the first events
    uint64_t state_ns[THREAD_STATES];          // the first event's total by state, if the tree shows states
};

struct call_tree {
    const struct profile *profile;
    key_list labels;
    struct code_groups groups;
    struct interner frames;
    id_list group_frames;   // by group: its frame plus one
    uint32_t *label_frames; // by label set and label: likewise
    uint32_t truncation_frame;
    const struct short_names *short_names; // set if the frames have labels
    bool shows_states;
    uint32_t state_frames[THREAD_STATES];
};

// Below the root come comm if the profile has it, the other labels among `keys`, and then the code.
struct call_tree call_tree_of(const struct profile *profile, const key_list *keys);
// Ends the stack of each wait with a frame for its state, so that every leaf has only one.
void call_tree_show_states(struct call_tree *tree);
// Gives each frame a label and a module, and keeps functions of one name in different modules apart. The
// names are borrowed.
void call_tree_label_frames(struct call_tree *tree, const struct short_names *names);
void call_tree_free(struct call_tree *tree);
#define SCOPED_CALL_TREE SCOPED(call_tree_free)

// Visits the root first, each node before its children, and the children in order of name.
void call_tree_walk(struct call_tree *tree, void (*visit)(void *context, const struct call_node *node),
                    void *context);

// Replaces the contents of `frames` with the sample's frames, from below the root to the end of its stack.
void call_tree_path(struct call_tree *tree, uint32_t sample, id_list *frames);

// The name is printable, and is valid until the next call of call_tree_walk or call_tree_path.
const char *call_frame_name(const struct call_tree *tree, uint32_t frame);
// Likewise. A label is the name as a picture shows it, shortened. The module is "" for what is not native
// code.
const char *call_frame_label(const struct call_tree *tree, uint32_t frame);
const char *call_frame_module(const struct call_tree *tree, uint32_t frame);
enum frame_kind call_frame_kind(const struct call_tree *tree, uint32_t frame);
