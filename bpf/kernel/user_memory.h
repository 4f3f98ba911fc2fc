// Reads the sampled task's memory, in a way that cannot freeze the kernel.
//
// With hardened usercopy, a kernel looks up any destination in vmalloc memory under a lock that the
// interrupted code may hold. Shared arrays, rings and the interrupt stack are all such memory, whatever
// address is read. Commit d319f344561d mended that in 6.4, and in later releases of 6.1 and 6.3. Before
// 6.4, reads therefore go by way of a buffer from kmalloc.
#pragma once

#include "bpf/kernel/fetched_pages.h"

enum {
    USER_BLOCK_BYTES = 1024,
    LONGEST_USER_READ = 4096
};

struct user_block {
    __u64 words[USER_BLOCK_BYTES / sizeof(__u64)];
};

// Holds two buffers for each lane. Only a map that allocates its entries one by one is sure to take them from
// kmalloc.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u64));
    __uint(value_size, LONGEST_USER_READ);
} read_buffers SEC(".maps");

struct user_reader {
    __u64 buffer_key; // 0 until there is a buffer
    __u64 memory;     // an enum task_memory
};

static __always_inline bool reads_other_task(const struct user_reader *reader)
{
    return settings.waits.are_measured && reader->memory != MEMORY_OF_CURRENT;
}

static __always_inline long read_other_task(const struct user_reader *reader, void *to, __u64 size,
                                            __u64 address)
{
    return bpf_probe_read_kernel(to, size,
                                 reader->memory == MEMORY_FETCHED ? find_fetched(address, size) : NULL);
}

// Makes the reader's buffer if it needs one. `filling` is any LONGEST_USER_READ bytes, since a new entry must
// be given a value. If there is no memory, reads fail until the next call.
static __always_inline void user_reader_prepare(struct user_reader *reader, const void *filling)
{
    if (!settings.reads_need_buffer || reader->buffer_key)
        return;
    reader->buffer_key = (__u64)reader;
    if (bpf_map_update_elem(&read_buffers, &reader->buffer_key, filling, BPF_ANY) != 0)
        reader->buffer_key = 0;
}

// Does the same for a reader that is kept nowhere. The key is any address that only this lane uses.
static __always_inline struct user_reader user_reader_with_key(__u64 key, const void *filling)
{
    if (settings.reads_need_buffer && !bpf_map_lookup_elem(&read_buffers, &key))
        bpf_map_update_elem(&read_buffers, &key, filling, BPF_ANY);
    return (struct user_reader){key, MEMORY_OF_CURRENT};
}

// Returns the buffer, or NULL if the read fails.
static __always_inline void *read_into_buffer(struct user_reader *reader, __u64 size, __u64 address)
{
    __u64 key = reader->buffer_key;
    void *buffer = bpf_map_lookup_elem(&read_buffers, &key);
    return buffer && bpf_probe_read_user(buffer, size, (void *)address) == 0 ? buffer : NULL;
}

// Returns a negative number if the read fails, and then fills `to` with zeros.
static __always_inline long read_user(struct user_reader *reader, void *to, __u64 size, __u64 address)
{
    if (reads_other_task(reader))
        return read_other_task(reader, to, size, address);
    if (!settings.reads_need_buffer)
        return bpf_probe_read_user(to, size, (void *)address);
    return bpf_probe_read_kernel(to, size, read_into_buffer(reader, size, address));
}

// Returns a negative number if the read fails. The bytes after the string's zero stay as they are.
static __always_inline long read_user_string(struct user_reader *reader, void *to, const __u32 size,
                                             __u64 address)
{
    if (!settings.reads_need_buffer)
        return bpf_probe_read_user_str(to, size, (void *)address);
    __u64 key = reader->buffer_key;
    void *buffer = bpf_map_lookup_elem(&read_buffers, &key);
    if (!buffer || bpf_probe_read_user_str(buffer, size, (void *)address) < 0)
        return -1;
    return bpf_probe_read_kernel_str(to, size, buffer);
}

// This takes a third of the instructions of bpf_probe_read_kernel, which checks each word for a fault.
__noinline int copy_block(struct user_block *to, const struct user_block *from)
{
    if (!to || !from)
        return 0;
#pragma unroll
    for (__u32 i = 0; i < USER_BLOCK_BYTES / sizeof(__u64); i++)
        ((volatile __u64 *)to->words)[i] = from->words[i];
    return 0;
}

// Does a long read, and returns how many bytes it has read, or 0. By way of a buffer, where each byte costs
// twice, it reads no more than USER_BLOCK_BYTES, and `to` must have room for that many.
static __always_inline __u64 read_user_block(struct user_reader *reader, void *to, __u64 size, __u64 address)
{
    if (reads_other_task(reader))
        return read_other_task(reader, to, size, address) ? 0 : size;
    if (!settings.reads_need_buffer)
        return bpf_probe_read_user(to, size, (void *)address) ? 0 : size;
    KEEP_AT_MOST(size, USER_BLOCK_BYTES);
    const struct user_block *buffer = read_into_buffer(reader, size, address);
    if (!buffer)
        return 0;
    copy_block(to, buffer);
    return size;
}

#pragma GCC poison bpf_probe_read_user bpf_probe_read_user_str
