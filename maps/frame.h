// The format of a frame, which is one place in code, as a row holds it. A frame takes one word or two. Its
// first word tells its kind, and its kind tells its width, so a row's frames can only be read from the first
// one on.
#pragma once

#include <linux/types.h>

// The first word of a kernel frame is an address, which has its top bit set. That of any other frame holds,
// from the top down, its kind, the number of a source, and a position in that source. The position is an
// offset in a file, or an address in anonymous memory, and the source holds its high bits.
enum {
    POSITION_BITS = 40,
    FRAME_SOURCE_BITS = 16,
    FRAME_KIND_SHIFT = POSITION_BITS + FRAME_SOURCE_BITS
};
#define POSITION_MASK ((1ULL << POSITION_BITS) - 1)

enum frame_kind {
    FRAME_NATIVE,    // user code that no JIT made
    FRAME_GENERATED, // a JIT's code, to which the stamp of an earlier frame applies
    FRAME_STAMPED,   // a row's first frame in a JIT's code; its second word is from maps/jit_stamp.h
    FRAME_RUNTIME,   // native code that may be an interpreter's loop
    // These are described in maps/script.h. Those before FRAME_SCRIPT have a place among the native frames.
    FRAME_STEPPED,
    FRAME_GAP,
    FRAME_SCRIPT,
    FRAME_LOOP,
    FRAME_SCRIPT_END,
    FRAME_KERNEL
};

// In words.
static inline __u32 frame_width(enum frame_kind kind)
{
    return kind == FRAME_STAMPED || kind == FRAME_STEPPED || kind == FRAME_SCRIPT ? 2 : 1;
}

// Stands for all the code of a KVM guest. No kernel has code at such an address.
#define FRAME_GUEST (~0ULL << 11)
// Comes between a precise event's address and its stack; see loader/collect/precise_leaf.h.
#define FRAME_LATER (FRAME_GUEST + 1)
// Every kernel address has this bit. BPF clears it in a frame that is only a possible caller of the frame
// before; see bpf/stack/kernel_stack.h.
#define FRAME_CERTAIN (1ULL << 62)

// The rest make or take a frame's first word.

static inline __u64 frame_make(enum frame_kind kind, __u32 source, __u64 position)
{
    return (__u64)kind << FRAME_KIND_SHIFT | (__u64)source << POSITION_BITS | (position & POSITION_MASK);
}

static inline int frame_in_kernel(__u64 frame)
{
    return (__s64)frame < 0;
}

static inline enum frame_kind frame_kind(__u64 frame)
{
    return frame_in_kernel(frame) ? FRAME_KERNEL : (enum frame_kind)(frame >> FRAME_KIND_SHIFT);
}

static inline __u32 frame_source(__u64 frame)
{
    return frame >> POSITION_BITS & ((1 << FRAME_SOURCE_BITS) - 1);
}

static inline __u64 frame_with_kind(__u64 frame, enum frame_kind kind)
{
    return frame_make(kind, frame_source(frame), frame);
}
