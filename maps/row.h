// The format of a row, in which BPF hands over one sample or the sum of equal samples. A row is a series of
// 64-bit words: the values, the head, the keys that the run asks for, the fields of maps/fields.h, and the
// frames of maps/frame.h. Two samples are equal if their rows agree from the head on.
#pragma once

#include <linux/types.h>

#include "base/values.h"
#include "maps/fields.h"
#include "maps/frame.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses): this is one term of a sum
#define PLUS_KEY_SIZE(id, name, size, ...) +(size)

enum {
    MAX_EVENTS = 8,
    MAX_FRAMES = 512,
    SCRIPT_WORDS = 255, // A script's frames have these, and whatever the native ones leave.
    MAX_FRAME_WORDS = MAX_FRAMES + 1 + SCRIPT_WORDS, // A JIT's stamp does not take the place of a frame.
    HEAD_OWN_BYTES = 5,                              // Small keys go in the rest of the head.
    MAX_HEAD_AND_KEY_WORDS = (HEAD_OWN_BYTES KEYS(PLUS_KEY_SIZE) + 7) / 8,
    MAX_FIELD_WORDS = 2 + MAX_FIELDS + MAX_STRINGS * STRING_WORDS, // with the flags and the largest value
    MAX_ROW_WORDS = VALUE_KINDS + MAX_HEAD_AND_KEY_WORDS + MAX_FIELD_WORDS + MAX_FRAME_WORDS,
    ROW_STRIDE_WORDS = 32, // see bpf/count/same_rows.h
};

union row_head {
    struct {
        __u16 words; // of the whole row
        __u8 event;
        __u8 truncation;
        __u8 side; // in the spill ring: the table with whose counters the sample was seen
        __u8 small_keys[sizeof(__u64) - HEAD_OWN_BYTES];
    };
    __u64 word;
};

_Static_assert(sizeof(union row_head) == sizeof(__u64), "HEAD_OWN_BYTES must cover the head's members");

struct row {
    __u64 words[MAX_ROW_WORDS + ROW_STRIDE_WORDS]; // The verifier must see that any stride fits.
};

// Where things lie in the rows of one run. row_layout_for in maps/decode.h works it out.
struct row_layout {
    value_set values; // Each takes a word, in the order of their table.
    __u16 value_count;
    // With --hist, one more word comes before the head: the largest of the values that fell in the row's
    // bucket.
    __u16 head_index;             // in words
    __u16 first_frame_index;      // in words
    __u16 has_keys;               // Some offset is not 0.
    __u16 key_offsets[KEY_COUNT]; // in bytes from the row's start, or 0 for a key that is not stored
    __u16 flags_index, field_indexes[MAX_FIELDS]; // in words, or 0 likewise
};
