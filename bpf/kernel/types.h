// Declares the kernel's types, cut down to the members that ktally reads. libbpf finds each member by name
// when it loads the programs (CO-RE). A name with ___ is the shape that the same type has in other kernel
// versions.
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define VM_READ 0x1
#define VM_WRITE 0x2
#define VM_EXEC 0x4
#define VM_MAYSHARE 0x80
#define PF_VCPU 0x1
#define PF_IO_WORKER 0x10
#define PF_KTHREAD 0x200000
#define MNT_NS_INTERNAL ((__u64)-22)
#define S_IFMT 0170000
#define S_IFREG 0100000
#define HUGETLBFS_MAGIC 0x958458f6
#define OVERLAYFS_SUPER_MAGIC 0x794c7630

// From the address of a member to the kernel object that holds it.
#define CONTAINER_OF(pointer, type, member)                                                                  \
    ((type *)((char *)(pointer)-__builtin_preserve_field_info(((type *)0)->member, BPF_FIELD_BYTE_OFFSET)))

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pid_namespace;
struct mnt_namespace;
struct seq_file;
struct vm_operations_struct;

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

typedef struct {
    unsigned int val;
} kuid_t;

struct cred {
    kuid_t uid, euid;
};

struct kernfs_node {
    __u64 id;
    const char *name;
};

struct cgroup_subsys_state {
    struct cgroup_subsys_state *parent;
};

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

struct maple_tree {
    void *ma_root;
};

typedef struct {
    void *vdso;
} mm_context_t;

struct xol_area {
    unsigned long vaddr;
};

struct uprobes_state {
    struct xol_area *xol_area;
};

struct return_instance {
    unsigned long stack, orig_ret_vaddr;
    struct return_instance *next;
};

struct uprobe_task {
    unsigned long vaddr, xol_vaddr;
    struct return_instance *return_instances;
};

struct mm_struct {
    struct maple_tree mm_mt;
    mm_context_t context;
    unsigned long start_code, end_code, start_data;
    struct file *exe_file;
    struct uprobes_state uprobes_state; // with CONFIG_UPROBES
};

// Since 6.4, with CONFIG_PER_VMA_LOCK: it changes whenever the mappings may have.
struct mm_struct___counted {
    int mm_lock_seq;
};

struct seqcount {
    unsigned int sequence;
};

struct mm_struct___seqcount {
    struct seqcount mm_lock_seq;
};

struct task_io_accounting {
    __u64 wchar; // with CONFIG_TASK_XACCT
};

struct signal_struct {
    int nr_threads;
    struct task_io_accounting ioac;
    unsigned long long sum_sched_runtime;
};

struct rq;

struct cfs_rq {
    struct rq *rq;
};

struct sched_entity {
    struct cfs_rq *cfs_rq; // with CONFIG_FAIR_GROUP_SCHED
};

struct thread_info {
    __u32 cpu;
};

struct thread_struct {
    unsigned long fsbase; // on x86
    struct {
        unsigned long tp_value;
    } uw; // on arm64
};

struct task_struct {
    struct thread_info thread_info;
    struct thread_struct thread;
    unsigned int __state;
    int on_cpu, exit_state;
    struct sched_entity se;
    void *stack;
    unsigned int flags;
    struct mm_struct *mm;
    unsigned int in_execve : 1;
    int pid, tgid;
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    __u64 start_time, start_boottime;
    const struct cred *cred;
    char comm[16];
    __u64 self_exec_id;
    struct signal_struct *signal;
    struct task_io_accounting ioac;
    struct css_set *cgroups;
    struct fs_struct *fs;
    struct uprobe_task *utask; // with CONFIG_UPROBES
};

struct gendisk {
    __u64 diskseq;
};

struct block_device {
    struct gendisk *bd_disk;
};

struct backing_dev_info {
    __u64 id;
};

struct super_block {
    struct block_device *s_bdev;
    struct backing_dev_info *s_bdi;
    __u32 s_dev;
    unsigned long s_magic;
};

struct qstr {
    const unsigned char *name;
};

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
};

struct vfsmount {
    struct dentry *mnt_root;
    struct super_block *mnt_sb;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
    struct mnt_namespace *mnt_ns;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct fs_struct {
    struct path root;
};

struct timespec64 {
    __s64 tv_sec;
    long tv_nsec;
};

struct inode {
    unsigned short i_mode;
    unsigned int i_nlink;
    struct super_block *i_sb;
    unsigned long i_ino;
    __s64 i_size;
    __u32 i_generation;
    struct timespec64 i_mtime, i_ctime;     // until 6.6 and 6.5
    struct timespec64 __i_mtime, __i_ctime; // until 6.10
    __s64 i_mtime_sec, i_ctime_sec;
    __u32 i_mtime_nsec, i_ctime_nsec;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
};

// Since 6.7, a mapping on overlayfs holds the layer's file, with the path that was opened beside it.
struct backing_file {
    struct path user_path;
};

struct vm_area_struct {
    unsigned long vm_start, vm_end;
    struct mm_struct *vm_mm;
    unsigned long vm_flags, vm_pgoff;
    struct file *vm_file;
    int vm_lock_seq; // with mm_lock_seq: its value when this mapping was last changed or removed
    const struct vm_operations_struct *vm_ops;
};

union perf_sample_weight {
    __u64 full;
};

union perf_mem_data_src {
    __u64 val;
};

struct perf_sample_data {
    __u64 sample_flags;
    __u64 addr;
    union perf_sample_weight weight;
    union perf_mem_data_src data_src;
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

#pragma clang attribute pop

#if __BPF_CPU_VERSION__ > 3
#error "loader/kernel/constant_folding.c knows only the instructions of -mcpu=v3"
#endif

// Makes the compiler forget what it knows of a value. Otherwise it may drop or rewrite a bounds check that
// the verifier needs to see.
#define OPAQUE(variable) asm volatile("" : "+r"(variable))

// Lowers a value to a constant if it is larger. After a test in C, the compiler may go on with a copy that it
// made before the test, whose bound Linux 6.1's verifier does not know.
#define KEEP_AT_MOST(value, most) asm volatile("if %0 <= %1 goto +1\n%0 = %1" : "+r"(value) : "i"(most))

#define HASH_FACTOR 0x9e3779b97f4a7c15ULL

static __always_inline __u64 hash_word(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * HASH_FACTOR;
    return hash ^ hash >> 32;
}
