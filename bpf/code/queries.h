// The programs that user space runs to ask the kernel about code: which file a mapping holds, and what a
// kernel address is called. maps/query.h has the questions and answers. Two more programs count changes to
// modules.
#pragma once

#include "bpf/kernel/vma.h"
#include "maps/definitions.h"
#include "maps/query.h"

struct identity_query identity_query;

// Identifies a file that ktally itself has mapped. Samples use the same code, so the two agree on any file
// system. stat() would not do: overlayfs and btrfs report other device and inode numbers than the mapping
// holds.
SEC("syscall")
int identify_own_mapping(void *context __attribute__((unused)))
{
    struct lane *lane = array_item(&lanes, settings.lane_count);
    if (!lane)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    struct vm_area_struct *vma = find_vma(lane, BPF_CORE_READ(task, mm), identity_query.address);
    struct inode *inode = BPF_CORE_READ(vma, vm_file, f_inode);
    identify_file(inode, &identity_query.identity);
    identity_query.inode = (__u64)inode;
    return 0;
}

struct symbol_query symbol_query;

// The kernel's own look-up knows where BPF programs and modules end, which /proc/kallsyms does not
// say, and spares reading a hundred thousand lines.
SEC("syscall")
int name_kernel_address(void *context __attribute__((unused)))
{
    static const char format[] = "%pS", text[] = "_stext", entry[] = "__entry_text_start",
                      entry_end[] = "__entry_text_end";
    __u64 address = symbol_query.address;
    if (symbol_query.wants_layout)
        bpf_kallsyms_lookup_name(text, sizeof text, 0, &symbol_query.text_start);
    if (symbol_query.wants_layout && settings.collects.stacks) {
        bpf_kallsyms_lookup_name(entry, sizeof entry, 0, &symbol_query.entry_start);
        bpf_kallsyms_lookup_name(entry_end, sizeof entry_end, 0, &symbol_query.entry_end);
    }
    bpf_snprintf(symbol_query.symbol, sizeof symbol_query.symbol, format, &address, sizeof address);
    return 0;
}

struct code_query code_query;

SEC("syscall")
int read_kernel_code(void *context __attribute__((unused)))
{
    __u64 size = code_query.size;
    if (size <= sizeof code_query.bytes)
        bpf_probe_read_kernel(code_query.bytes, size, (void *)code_query.address);
    return 0;
}

// Counts the loads and unloads of modules, after which a sampled address may belong to other code. A module
// gives up all its addresses when it is unloaded, and those of its start-up code just after it is loaded.
__u64 module_changes;

SEC("?raw_tp/module_load")
int count_module_load(void *context __attribute__((unused)))
{
    __sync_fetch_and_add(&module_changes, 1);
    return 0;
}

SEC("?raw_tp/module_free")
int count_module_unload(void *context __attribute__((unused)))
{
    __sync_fetch_and_add(&module_changes, 1);
    return 0;
}
