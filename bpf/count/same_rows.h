// Hashes and compares rows. Two rows stand for equal samples if they agree from the head on. The head holds
// the length, so rows of different lengths differ in that first word.
#pragma once

#include "bpf/kernel/types.h"
#include "maps/definitions.h"

static __always_inline __u32 head_index(void)
{
    return settings.layout.head_index;
}

// A short row's length is known to the verifier, which follows a loop over it to its end. A long one's is
// not, so that is taken in strides, and the verifier follows only one.
static __always_inline bool rows_are_long(void)
{
    return makes_long_rows(&settings.collects);
}

struct row_pass {
    const struct row *row, *other;
    __u64 words, result;
};

// Returns how many of the row's words are left from the start of this stride.
static __always_inline __u64 begin_stride(const struct row_pass *pass, __u32 stride, __u64 *first)
{
    __u64 index = head_index() + (__u64)stride * ROW_STRIDE_WORDS;
    KEEP_AT_MOST(index, MAX_ROW_WORDS);
    *first = index;
    return pass->words - index;
}

static long hash_stride(__u32 stride, struct row_pass *pass)
{
    __u64 first, left = begin_stride(pass, stride, &first), hash = pass->result;
    const __u64 *words = pass->row->words + first;
#pragma unroll
    for (__u64 i = 0; i < ROW_STRIDE_WORDS; i++) {
        OPAQUE(left); // Otherwise the compiler does not unroll the loop.
        if (i == left)
            break;
        hash = (hash ^ words[i]) * HASH_FACTOR;
    }
    pass->result = hash_word(hash >> 32, hash);
    return 0;
}

static long compare_stride(__u32 stride, struct row_pass *pass)
{
    __u64 first, left = begin_stride(pass, stride, &first), difference = 0;
    const __u64 *words = pass->row->words + first, *others = pass->other->words + first;
#pragma unroll
    for (__u64 i = 0; i < ROW_STRIDE_WORDS; i++) {
        OPAQUE(left);
        if (i == left)
            break;
        difference |= words[i] ^ others[i];
    }
    pass->result |= difference;
    return 0;
}

static __always_inline __u32 count_strides(__u64 words)
{
    return (words - head_index() + ROW_STRIDE_WORDS - 1) / ROW_STRIDE_WORDS;
}

__noinline int hash_long_row(const struct row *row, __u64 words)
{
    if (!row)
        return 0;
    struct row_pass pass = {row, row, words, 0};
    bpf_loop(count_strides(words), hash_stride, &pass, 0);
    return (int)pass.result;
}

__noinline int are_same_long_rows(const struct row *a, const struct row *b, __u64 words)
{
    if (!a || !b)
        return false;
    struct row_pass pass = {a, b, words, 0};
    bpf_loop(count_strides(words), compare_stride, &pass, 0);
    return !pass.result;
}

// `head` is head_index(). A caller that can give it as a constant gets no loop.
static __always_inline __u32 hash_short_row(const struct row *row, __u64 head, __u64 words)
{
    __u64 hash = 0;
    for (__u64 i = head; i < words; i++)
        hash = hash_word(hash, row->words[i]);
    return (__u32)hash;
}

static __always_inline __u32 hash_row(const struct row *row, __u64 head, __u64 words)
{
    return rows_are_long() ? (__u32)hash_long_row(row, words) : hash_short_row(row, head, words);
}

static __always_inline bool are_same_rows(const struct row *a, const struct row *b, __u64 head, __u64 words)
{
    if (rows_are_long())
        return are_same_long_rows(a, b, words);
    for (__u64 i = head; i < words; i++)
        if (a->words[i] != b->words[i])
            return false;
    return true;
}
