#include "loader/opener.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "loader/skeleton.h"
#include "loader/source_open.h"

enum {
    MOST_THREADS = 256,
    ATTEMPTS_TO_IDENTIFY = 4
};

struct opener {
    pthread_mutex_t lock;
    unsigned references;     // the owner's, and one for each job
    struct sampler_bpf *bpf; // NULL once closed
    struct worker *worker;
};

struct open_job {
    struct opener *opener;
    struct source *source;
    struct notice notice; // without its path
};

struct opener *opener_new(struct sampler_bpf *bpf, struct worker *worker)
{
    struct opener *opener = allocate(1, sizeof *opener);
    *opener = (struct opener){PTHREAD_MUTEX_INITIALIZER, 1, bpf, worker};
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
    pthread_mutex_lock(&opener->lock);
    opener->bpf = NULL;
    unlock_and_release(opener);
}

static union source_identity identify_mapping(void *context, const void *address)
{
    struct opener *opener = context;
    union source_identity identity = {0};
    pthread_mutex_lock(&opener->lock);
    // The look-up takes no lock, so it can miss while another of our threads is mapping memory.
    for (int attempt = 0; opener->bpf && attempt < ATTEMPTS_TO_IDENTIFY && !identity.file.inode; attempt++) {
        struct identity_query *query = &opener->bpf->bss->identity_query;
        *query = (struct identity_query){.address = (uintptr_t)address};
        object_run(opener->bpf->progs.identify_own_mapping);
        identity = query->identity;
    }
    pthread_mutex_unlock(&opener->lock);
    return identity;
}

static void *run_job(void *argument)
{
    SCOPED_MEMORY struct open_job *job = argument;
    struct opener *opener = job->opener;
    bool opened = source_open(job->source, &job->notice, &(struct identifier){identify_mapping, opener});
    job->source->opening = opened ? OPENING_SUCCEEDED : OPENING_NOT_YET;
    pthread_mutex_lock(&opener->lock);
    if (opened && opener->bpf)
        worker_submit(opener->worker, source_read_job, source_hold(job->source));
    source_release(job->source);
    unlock_and_release(opener);
    return NULL;
}

void opener_open(struct opener *opener, struct source *source, const struct notice *notice)
{
    bool can_stall = source->identity.kind == SOURCE_FILE || source->identity.kind == SOURCE_VDSO32;
    pthread_mutex_lock(&opener->lock);
    bool has_room = !can_stall || opener->references <= MOST_THREADS;
    opener->references += has_room;
    pthread_mutex_unlock(&opener->lock);
    if (!has_room)
        return;

    struct open_job *job = allocate(1, sizeof *job);
    job->opener = opener;
    job->source = source_hold(source);
    memcpy(&job->notice, notice, offsetof(struct notice, path));
    source->opening_began_ns = clock_ns(CLOCK_MONOTONIC);
    source->opening = OPENING_UNDER_WAY;
    pthread_t thread;
    if (can_stall && thread_start(&thread, run_job, job))
        pthread_detach(thread);
    else
        run_job(job);
}
