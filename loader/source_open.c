#include "loader/source_open.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "loader/object.h"
#include "loader/process.h"
#include "loader/skeleton.h"
#include "symbols/safe_open.h"

static bool identify(int fd, struct sampler_bpf *bpf, union source_identity *identity)
{
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return false;
    // The look-up takes no lock, so it can miss while another of our threads is mapping memory.
    enum {
        ATTEMPTS = 4
    };
    struct identity_query *query = &bpf->bss->identity_query;
    *query = (struct identity_query){.address = (uintptr_t)page};
    for (int attempt = 0; attempt < ATTEMPTS && !query->identity.file.inode; attempt++)
        object_run(bpf->progs.identify_own_mapping);
    *identity = query->identity;
    munmap(page, 1);
    return true;
}

// Takes the candidate if it is the sampled file. Deleting it has moved its change time on; after any other
// change it may have been rewritten by a tool that restores the modification time.
static bool accept_file(struct source *source, int candidate, struct sampler_bpf *bpf)
{
    SCOPED_FD int fd = candidate;
    union source_identity found;
    if (fd < 0 || fstat(fd, &source->opened_as) != 0 || !identify(fd, bpf, &found))
        return false;
    found.region = source->identity.region;
    if (source->opened_as.st_nlink == 0)
        found.file.changed_ns = source->identity.file.changed_ns;
    if (memcmp(found.words, source->identity.words, sizeof found.words) != 0)
        return false;
    source->fd = take_fd(&fd);
    return true;
}

static int open_process_file(int folder, const char *name)
{
    SCOPED_FD int handle = process_open_entry(folder, name, O_PATH);
    if (handle < 0)
        return -1;
    SCOPED_MEMORY char *path = format_string("/proc/self/fd/%d", handle);
    struct stat status;
    if (fstat(handle, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool is_our_root(int fd)
{
    struct statx theirs, ours;
    return statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &theirs) == 0 &&
           statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &ours) == 0 &&
           theirs.stx_mnt_id == ours.stx_mnt_id && theirs.stx_ino == ours.stx_ino;
}

// A process that has already exited most likely shared its parent's.
static int open_root(const struct notice *notice)
{
    int root = process_open_root(notice->pid);
    return root >= 0 ? root : process_open_root(notice->parent_pid);
}

static bool open_file(struct source *source, const struct notice *notice, struct sampler_bpf *bpf)
{
    SCOPED_FD int folder = process_open_folder(notice->pid);
    SCOPED_MEMORY char *mapping = format_string("map_files/%llx-%llx", notice->start, notice->end);
    bool found = accept_file(source, open_process_file(folder, mapping), bpf) ||
                 accept_file(source, open_process_file(folder, "exe"), bpf);
    SCOPED_FD int root = open_root(notice);
    if (root >= 0 && is_our_root(root))
        cleanup_fd(&root);
    found = found || (root >= 0 && accept_file(source, open_regular_file(root, source->path), bpf)) ||
            accept_file(source, open_regular_file(-1, source->path), bpf);
    if (found)
        source->root_fd = take_fd(&root);
    return found;
}

static bool open_image(struct source *source, const void *image, size_t size)
{
    SCOPED_FD int fd = memfd_create("vdso", MFD_CLOEXEC);
    if (fd < 0 || write(fd, image, size) != (ssize_t)size || fstat(fd, &source->opened_as) != 0)
        return false;
    source->fd = take_fd(&fd);
    return true;
}

// Every 64-bit process has the same one as ktally.
static bool open_vdso(struct source *source)
{
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
    return header &&
           open_image(source, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
}

static bool open_vdso32(struct source *source, const struct notice *notice)
{
    enum {
        LARGEST_IMAGE = 1 << 20
    };
    size_t size = notice->end - notice->start;
    SCOPED_FD int folder = process_open_folder(notice->pid);
    SCOPED_FD int memory = process_open_entry(folder, "mem", O_RDONLY);
    if (memory < 0 || size > LARGEST_IMAGE)
        return false;
    SCOPED_MEMORY void *image = allocate(size, 1);
    return pread(memory, image, size, (off_t)notice->start) == (ssize_t)size &&
           open_image(source, image, size);
}

static bool open_jit_map(struct source *source, const struct notice *notice)
{
    source->root_fd = open_root(notice);
    if (source->root_fd < 0)
        return false;
    uint64_t age_ns = clock_ns(CLOCK_MONOTONIC) - source->identity.process.started_ns;
    source->jit_map = jit_map_new((pid_t)notice->own_pid, notice->uid, clock_ns(CLOCK_REALTIME) - age_ns);
    return true;
}

static bool open_by_kind(struct source *source, const struct notice *notice, struct sampler_bpf *bpf)
{
    switch (source->identity.kind) {
    case SOURCE_FILE:
        return open_file(source, notice, bpf);
    case SOURCE_VDSO:
        return open_vdso(source);
    case SOURCE_VDSO32:
        return open_vdso32(source, notice);
    case SOURCE_JIT:
        return open_jit_map(source, notice);
    default:
        return true;
    }
}

bool source_open(struct source *source, const struct notice *notice, struct sampler_bpf *bpf)
{
    pthread_mutex_lock(&source->lock);
    bool opened = open_by_kind(source, notice, bpf);
    pthread_mutex_unlock(&source->lock);
    return opened;
}
