// The jobs that open a source or look at a JIT, each on a thread of its own.
#include "loader/sources/opener.h"

#include "base/cleanup.h"
#include "base/safe_open.h"
#include "base/slow_call.h"
#include "loader/kernel/skeleton.h"
#include "loader/sources/confirm_copy.h"
#include "loader/sources/jit_runtime.h"
#include "loader/sources/open.h"
#include "loader/sources/walkers.h"

enum {
    MOST_ATTEMPTS_TO_OPEN = 8,
    ATTEMPTS_TO_IDENTIFY = 4
};

struct opener {
    pthread_mutex_t lock;
    unsigned references; // one for the registry, and one for each job
    bool is_closed;
    struct opener_parts parts;
    struct walkers walkers;
};

// What a job has found out that BPF must know. A member that is zeroed changes nothing.
struct finding {
    struct opener_parts parts;
    struct source *source;
    uint64_t jit_map_inode;
    bool has_new_map, is_refuted;
    struct runtime_info *runtime_info;
    uint64_t runtime_base, unwinding;
};

struct opener_job {
    struct opener *opener;
    struct source *source;
    enum opening on_failure;
    struct interner jit_addresses;
    struct notice notice; // without its path
};

struct opener *opener_new(const struct opener_parts *parts)
{
    struct opener *opener = allocate(1, sizeof *opener);
    *opener = (struct opener){PTHREAD_MUTEX_INITIALIZER, .references = 1, .parts = *parts,
                              .walkers = {PTHREAD_MUTEX_INITIALIZER, .sampler = parts->bpf->obj,
                                          .is_verbose = parts->options.is_verbose}};
    return opener;
}

static void unlock_and_release(struct opener *opener)
{
    bool was_last = --opener->references == 0;
    pthread_mutex_unlock(&opener->lock);
    if (was_last)
        free(opener);
}

void opener_close(struct opener *opener)
{
    if (!opener)
        return;
    walkers_close(&opener->walkers);
    pthread_mutex_lock(&opener->lock);
    opener->is_closed = true;
    unlock_and_release(opener);
}

void opener_expect(struct opener *opener, const char *program)
{
    if (opener->parts.options.seeks_runtimes && language_of_runtime(program))
        walkers_load(&opener->walkers, language_of_runtime(program));
}

static struct opener_job *job_new(struct opener *opener, struct source *source)
{
    pthread_mutex_lock(&opener->lock);
    opener->references++;
    pthread_mutex_unlock(&opener->lock);
    struct opener_job *job = allocate(1, sizeof *job);
    job->opener = opener;
    job->source = source_hold(source);
    return job;
}

static void job_free(struct opener_job *job)
{
    interner_free(&job->jit_addresses);
    source_release(job->source);
    pthread_mutex_lock(&job->opener->lock);
    unlock_and_release(job->opener);
    free(job);
}

static bool job_start(struct opener_job *job, void (*run)(void *job))
{
    if (slow_call_start((struct slow_call){source_file_path(job->source), job->source, run, job}))
        return true;
    job_free(job);
    return false;
}

static struct identity_query identify_mapping(void *context, const void *address)
{
    struct opener *opener = context;
    struct identity_query answer = {0};
    pthread_mutex_lock(&opener->lock);
    // BPF searches ktally's mappings without a lock, so it can miss while another of our threads is mapping
    // memory.
    for (int attempt = 0; !opener->is_closed && attempt < ATTEMPTS_TO_IDENTIFY && !answer.inode; attempt++) {
        struct identity_query *query = &opener->parts.bpf->bss->identity_query;
        *query = (struct identity_query){.address = (uintptr_t)address};
        program_run(opener->parts.bpf->progs.identify_own_mapping);
        answer = *query;
    }
    pthread_mutex_unlock(&opener->lock);
    return answer;
}

// Runs in the collector, and tells BPF. Once that has a map's inode, samples carry the map's stamp.
static void take_finding(void *argument)
{
    SCOPED_MEMORY struct finding *finding = argument;
    struct source *source = finding->source;
    if (finding->has_new_map)
        source->jit_map_inode = finding->jit_map_inode;
    source->is_refuted |= finding->is_refuted;
    source->unwinding = finding->unwinding ?: source->unwinding;
    if (finding->runtime_info) {
        free(source->runtime_info);
        source->runtime_info = finding->runtime_info;
        source->runtime_base = finding->runtime_base;
    }
    finding->parts.publish(finding->parts.context, finding->source);
    source_release(finding->source);
}

static void post_finding(struct opener_job *job, struct finding found)
{
    struct opener *opener = job->opener;
    pthread_mutex_lock(&opener->lock);
    if (!opener->is_closed) {
        struct finding *finding = allocate(1, sizeof *finding);
        *finding = found;
        finding->parts = opener->parts;
        finding->source = source_hold(job->source);
        mailbox_post(opener->parts.mailbox, take_finding, finding);
    } else {
        free(found.runtime_info);
    }
    pthread_mutex_unlock(&opener->lock);
}

static void publish_new_map(struct opener_job *job)
{
    SCOPED_FD int map = jit_process_take_new_file(job->source->jit);
    if (map < 0)
        return;
    uint64_t inode = identify_open_file(map, &(struct identifier){identify_mapping, job->opener}).inode;
    post_finding(job, (struct finding){.has_new_map = true, .jit_map_inode = inode});
}

// The map is published before the look as well as after it, because a long map takes seconds to read and the
// samples that are taken meanwhile need their stamps.
static void look_at_jit(struct opener_job *job)
{
    publish_new_map(job);
    jit_process_look(job->source->jit, &job->jit_addresses);
    publish_new_map(job);
}

// Makes the runtime's offsets positions in the source, and returns what that adds to them.
static uint64_t place_in_copy(const struct source *source, struct runtime_info *info)
{
    uint64_t shift = 0;
    array_each (segment, &source->moved.segments)
        if (info->runtime.loop_offset - segment->offset < segment->size)
            shift = placement_position(source->moved.placement, segment) - segment->offset;
    for (struct segment *part = info->loop; part < info->loop + LOOP_PARTS; part++)
        part->offset += shift;
    info->loop_callee.offset += shift;
    return shift;
}

// This comes before the file's unwind table, so a stack that BPF can finish has its script's frames too.
static void seek_runtime_in_file(struct opener_job *job)
{
    const struct source *source = job->source;
    if (source->identity.kind == SOURCE_EMBEDDED || !source_has_file(source->identity.kind) ||
        source->opened_as.st_size < SMALLEST_RUNTIME_BYTES)
        return;
    SCOPED_FD int fd = file_handle_open(source->handle);
    SCOPED_ELF_FILE struct elf_file *file = elf_file_open(fd, source->path);
    SCOPED_MEMORY struct runtime_info *info = file ? runtime_info_of(file) : NULL;
    if (!info || !source_is_unchanged(source, fd) ||
        !walkers_load(&job->opener->walkers, info->runtime.language) || info->runtime.steps_through_code)
        return;
    uint64_t shift = place_in_copy(source, info);
    post_finding(job, (struct finding){.runtime_info = TAKE(info), .runtime_base = shift});
}

static void seek_runtime_of_jit(struct opener_job *job)
{
    struct finding found = {.unwinding = UNWINDING_FRAME_POINTER};
    SCOPED_MEMORY struct runtime_info *info = jit_runtime_find(job->notice.pid, &found.runtime_base);
    if (info && walkers_load(&job->opener->walkers, info->runtime.language)) {
        if (info->runtime.steps_through_code)
            found.unwinding = UNWINDING_BY_WALKER;
        else if (info->runtime.jit_only_pushes || info->runtime.jit_shim ||
                 (info->runtime.loop_frame.bytes && job->source->identity.origin))
            found.unwinding = UNWINDING_PUSHES;
        found.runtime_info = TAKE(info);
    }
    post_finding(job, found);
}

static void run_opening(void *argument)
{
    struct opener_job *job = argument;
    struct opener *opener = job->opener;
    struct source *source = job->source;
    bool opened = source_open(source, &job->notice, &(struct identifier){identify_mapping, opener});
    if (source->jit && opener->parts.options.seeks_runtimes)
        seek_runtime_of_jit(job);
    if (opened && source->jit)
        look_at_jit(job);
    if (opened && source->witnesses && refute_copy(source, &job->notice))
        post_finding(job, (struct finding){.is_refuted = true});
    else if (opened && opener->parts.options.seeks_runtimes)
        seek_runtime_in_file(job);
    if (opened && source->keeps_file && descriptors_are_short(source->handle))
        source->keeps_file = false;
    source->opening = opened ? OPENING_SUCCEEDED : job->on_failure;
    if (opened && !source->jit)
        file_names_start(source);
    job_free(job);
}

void opener_open(struct opener *opener, struct source *source, const struct notice *notice)
{
    if (source->identity.kind == SOURCE_CGROUP || source->identity.kind == SOURCE_UNMAPPED) {
        source->opening = OPENING_SUCCEEDED;
        return;
    }
    enum opening on_failure =
        ++source->attempts_to_open < MOST_ATTEMPTS_TO_OPEN ? OPENING_NOT_YET : OPENING_FAILED;
    struct opener_job *job = job_new(opener, source);
    job->on_failure = on_failure;
    memcpy(&job->notice, notice, offsetof(struct notice, path));
    source->opening = OPENING_UNDER_WAY;
    if (!job_start(job, run_opening))
        source->opening = on_failure;
}

static void run_look(void *argument)
{
    struct opener_job *job = argument;
    look_at_jit(job);
    job->source->jit_look_is_under_way = false;
    job_free(job);
}

void opener_look_at_jit(struct opener *opener, struct source *source)
{
    if (atomic_exchange(&source->jit_look_is_under_way, true))
        return;
    struct opener_job *job = job_new(opener, source);
    job->jit_addresses = source->jit_addresses;
    source->jit_addresses = (struct interner){0};
    if (!job_start(job, run_look))
        source->jit_look_is_under_way = false;
}
