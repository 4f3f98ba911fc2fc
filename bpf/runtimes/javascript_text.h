// Reads V8's strings, which may be flat, a slice of another, or a rope of two.
#pragma once

#include "bpf/runtimes/javascript_walk.h"

// A string's type has these bits.
enum {
    V8_STRING_FORM = 7,
    V8_STRING_IS_NARROW = 8,
    V8_STRING_IS_UNCACHED = 16, // Only a call could tell where its characters are.
    V8_FIRST_OTHER_TYPE = 128
};

enum v8_string_form {
    V8_SEQUENTIAL,
    V8_ROPE,
    V8_EXTERNAL,
    V8_SLICE,
    V8_NO_STRING = 7
};

enum {
    V8_STRING_LENGTH = 8, // in the upper half of this word
    V8_STRING_FIRST = 16,
    V8_STRING_SECOND = 24
};

// Whether it is an empty string, or no string. An object that cannot be read may be any string.
__noinline int v8_lacks_text(struct script_walk *walk, __u64 value)
{
    if (!walk || !(value & V8_TAG))
        return true;
    __u32 type = v8_type(walk, value);
    if (type >= V8_FIRST_OTHER_TYPE)
        return type != V8_NO_TYPE;
    __u64 hash_and_length = v8_field(walk, value, V8_STRING_LENGTH);
    return hash_and_length && !(hash_and_length >> 32);
}

// Fills in v8_walk.text. Returns V8_SEQUENTIAL if that has the characters, V8_ROPE, or V8_NO_STRING.
__noinline int open_v8_string(struct script_walk *walk, __u64 string)
{
    if (!walk)
        return V8_NO_STRING;
    const int most_hops = 3;
    struct v8_text *text = &v8_of(walk)->text;
    text->length = v8_integer(walk, string, V8_STRING_LENGTH);
    text->characters = 0;
#pragma nounroll
    for (int hop = 0; hop < most_hops; hop++) {
        __u32 type = v8_type(walk, string), form = type & V8_STRING_FORM;
        if (type >= V8_FIRST_OTHER_TYPE)
            break;
        text->width = type & V8_STRING_IS_NARROW ? 1 : 2;
        if (form == V8_SEQUENTIAL) {
            text->characters = string - V8_TAG + V8_STRING_FIRST + text->characters * text->width;
            return V8_SEQUENTIAL;
        }
        text->first = v8_field(walk, string, V8_STRING_FIRST);
        text->second = v8_field(walk, string, V8_STRING_SECOND);
        if (form == V8_ROPE)
            return text->characters ? V8_NO_STRING : V8_ROPE;
        if (form == V8_EXTERNAL) {
            text->characters = text->second + text->characters * text->width;
            return (type & V8_STRING_IS_UNCACHED) || !text->second ? V8_NO_STRING : V8_SEQUENTIAL;
        }
        if (form == V8_SLICE)
            text->characters += text->second >> 32;
        string = text->first;
    }
    return V8_NO_STRING;
}

// Leaves the string pending if it fails.
static long take_v8_piece(__u32 turn __attribute__((unused)), struct script_walk **context)
{
    struct script_walk *walk = *context;
    struct v8_walk *v8 = v8_of(walk);
    if (!v8->pending_count || v8->pending_count >= V8_MOST_PIECES)
        return 1;
    int form = open_v8_string(walk, v8->pending[(v8->pending_count - 1) % V8_MOST_PIECES]);
    if (form == V8_ROPE) {
        v8->pending[(v8->pending_count - 1) % V8_MOST_PIECES] = v8->text.second;
        v8->pending[v8->pending_count++ % V8_MOST_PIECES] = v8->text.first;
        return 0;
    }
    __u64 size = v8->text.length * v8->text.width, start = walk->notice.size + sizeof(struct v8_piece);
    if (form != V8_SEQUENTIAL || start + size > v8->text_end)
        return 1;
    *(struct v8_piece *)code_bytes_at(walk, walk->notice.size) = (struct v8_piece){size, v8->text.width};
    walk->part = (struct code_part){start, size, v8->text.width};
    walk->part_address = v8->text.characters;
    walk->part_read = 0;
    walk->part_hash = v8->hash + size;
    v8->hash = take_code_part(walk);
    if (!v8->hash)
        return !note_unread(walk, UNREAD_UNREADABLE);
    walk->notice.size = (start + size + sizeof(struct v8_piece) - 1) & -sizeof(struct v8_piece);
    v8->pending_count--;
    return 0;
}

// Appends a string to the notice, and adds it to v8_walk.hash. The part is left empty if `string` is 0.
static __always_inline bool copy_v8_string(struct script_walk *walk, const enum code_part_kind kind,
                                           __u64 string, __u64 longest)
{
    struct v8_walk *v8 = v8_of(walk);
    walk->notice.parts[kind].start = walk->notice.size;
    v8->text_end = walk->notice.size + longest + V8_MOST_PIECES * sizeof(struct v8_piece);
    v8->pending[0] = string;
    v8->pending_count = string != 0;
    v8->hash = hash_word(v8->hash, kind);
    struct script_walk *context = walk;
    bpf_loop(4 * V8_MOST_PIECES, take_v8_piece, &context, 0);
    walk->notice.parts[kind].size = walk->notice.size - walk->notice.parts[kind].start;
    return !v8->pending_count || note_unread(walk, UNREAD_ODD_NAME);
}
