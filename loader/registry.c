#include "loader/registry.h"

#include <signal.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/parse.h"
#include "loader/skeleton.h"
#include "loader/source_open.h"
#include "maps/shared.h"

enum {
    MOST_ATTEMPTS_TO_OPEN = 8,
    CROWDED_SLOTS = SOURCE_SLOTS / 4
};
#define UNUSED_FOR_NS (10 * NS_PER_SECOND)

struct registry {
    struct sampler_bpf *bpf;
    struct worker *worker;
    bool keeps_files;
    void (*read_notices)(void *context);
    void *context;
    struct shared_array shared;
    struct source *sources[SOURCE_SLOTS];
    number_list live;
    size_t kept_by_sweep;
    number_list withdrawn; // BPF no longer finds them, but rows not yet read may name them
    uint64_t now_ns;       // as of the last sweep
};

static struct source_table *table(const struct registry *registry)
{
    return registry->shared.memory;
}

struct registry *registry_new(struct sampler_bpf *bpf, struct worker *worker, bool keeps_files,
                              void (*read_notices)(void *context), void *context)
{
    struct registry *registry = allocate(1, sizeof *registry);
    registry->bpf = bpf;
    registry->worker = worker;
    registry->keeps_files = keeps_files;
    registry->read_notices = read_notices;
    registry->context = context;
    registry->now_ns = clock_ns(CLOCK_MONOTONIC);
    if (!shared_array_map(&registry->shared, bpf->maps.sources)) {
        free(registry);
        return NULL;
    }
    table(registry)->tags[0] = TAG_RESERVED;
    return registry;
}

void registry_free(struct registry *registry)
{
    if (!registry)
        return;
    array_each (slot, &registry->live)
        source_release(registry->sources[*slot]);
    array_each (slot, &registry->withdrawn)
        source_release(registry->sources[*slot]);
    array_free(&registry->live);
    array_free(&registry->withdrawn);
    shared_array_unmap(&registry->shared);
    free(registry);
}

static void load_and_keep(void *source)
{
    source_load(source, true);
    source_release(source);
}

static void load_and_close(void *source)
{
    source_load(source, false);
    source_release(source);
}

static void refresh_jit_map(void *argument)
{
    struct source *source = argument;
    pthread_mutex_lock(&source->lock);
    source_refresh_jit_map(source);
    pthread_mutex_unlock(&source->lock);
    source_release(source);
}

static void finish_jit_map(void *argument)
{
    struct source *source = argument;
    pthread_mutex_lock(&source->lock);
    source_refresh_jit_map(source);
    source->jit_map_is_final = true;
    cleanup_fd(&source->root_fd);
    pthread_mutex_unlock(&source->lock);
    source_release(source);
}

// Equal identities hash alike, so an earlier slot for the same source is close by.
static struct source *find_twin(const struct registry *registry, uint32_t slot)
{
    const union source_identity *identity = &table(registry)->slots[slot].identity;
    for (uint32_t near = slot - SOURCE_WAYS; near != slot + SOURCE_WAYS; near++) {
        struct source *source = registry->sources[near % SOURCE_SLOTS];
        if (source && memcmp(source->identity.words, identity->words, sizeof identity->words) == 0)
            return source;
    }
    return NULL;
}

// A process that took over the id, or a program that it execed, writes to the same map file.
static void stop_reading_superseded_jit_maps(struct registry *registry, const struct source *newest)
{
    array_each (slot, &registry->live) {
        struct source *source = registry->sources[*slot];
        if (source->identity.kind == SOURCE_JIT &&
            source->identity.process.global_pid == newest->identity.process.global_pid &&
            memcmp(&source->identity.process, &newest->identity.process, sizeof newest->identity.process) !=
                0)
            source->jit_map_is_final = true;
    }
}

void registry_add(struct registry *registry, const struct notice *notice)
{
    struct source *source = find_twin(registry, notice->source);
    source =
        source ? source_hold(source) : source_new(&table(registry)->slots[notice->source].identity, notice);
    source->last_used_ns = registry->now_ns;
    registry->sources[notice->source] = source;
    array_push(&registry->live, notice->source);
    if (source->was_opened) {
        registry_publish_unwinding(registry, source);
        return;
    }
    source->attempts_to_open++;
    source->was_opened = source_open(source, notice, registry->bpf);
    // An earlier attempt may have left it marked as impossible to unwind.
    if (source->was_opened)
        source->unwinding = initial_unwinding(source->identity.kind);
    if (source->identity.kind == SOURCE_JIT) {
        stop_reading_superseded_jit_maps(registry, source);
        worker_submit(registry->worker, refresh_jit_map, source_hold(source));
    } else if (source->fd >= 0) {
        worker_submit(registry->worker, registry->keeps_files ? load_and_keep : load_and_close,
                      source_hold(source));
    }
}

struct source *registry_use(struct registry *registry, uint32_t number)
{
    // The notice is in the ring, at worst behind one that another CPU is still writing.
    while (!registry->sources[number])
        registry->read_notices(registry->context);
    struct source *source = registry->sources[number];
    source->last_used_ns = registry->now_ns;
    return source;
}

void registry_publish_unwinding(struct registry *registry, const struct source *source)
{
    for (uint32_t near = source->first_slot - SOURCE_WAYS; near != source->first_slot + SOURCE_WAYS; near++)
        if (registry->sources[near % SOURCE_SLOTS] == source)
            __atomic_store_n(&table(registry)->slots[near % SOURCE_SLOTS].unwinding, source->unwinding,
                             __ATOMIC_SEQ_CST);
}

bool registry_wants_sweep(const struct registry *registry)
{
    return registry->live.count > registry->kept_by_sweep + CROWDED_SLOTS / 2;
}

static bool has_exited(const struct source *source)
{
    return kill((pid_t)source->pid, 0) != 0 && errno == ESRCH;
}

static bool should_withdraw(struct registry *registry, struct source *source)
{
    bool just_used = source->last_used_ns == registry->now_ns;
    if (source->identity.kind == SOURCE_JIT && source->was_opened && !source->jit_map_is_final) {
        bool exited = has_exited(source);
        if (exited || just_used)
            worker_submit(registry->worker, exited ? finish_jit_map : refresh_jit_map, source_hold(source));
        if (exited)
            return true;
    }
    // The next sample brings a new notice, perhaps from a process that lives long enough.
    if (!source->was_opened && source->attempts_to_open < MOST_ATTEMPTS_TO_OPEN)
        return true;
    if (registry->live.count > CROWDED_SLOTS && !just_used)
        return true;
    // While a snapshot holds the source, reading it again would only double the memory.
    unsigned own_references = 1 + (source->unwinding >= UNWINDING_FIRST_TABLE);
    return source->references == own_references && registry->now_ns - source->last_used_ns > UNUSED_FOR_NS;
}

bool registry_sweep(struct registry *registry)
{
    __u32 *tags = table(registry)->tags;
    array_each (slot, &registry->withdrawn) {
        source_release(TAKE(registry->sources[*slot]));
        __atomic_store_n(&tags[*slot], TAG_FREE, __ATOMIC_SEQ_CST);
    }
    registry->withdrawn.count = 0;

    size_t kept = 0;
    array_each (slot, &registry->live) {
        // BPF sets the tag just after it sends the notice.
        bool is_tagged = __atomic_load_n(&tags[*slot], __ATOMIC_SEQ_CST) != TAG_RESERVED;
        if (is_tagged && should_withdraw(registry, registry->sources[*slot])) {
            __atomic_store_n(&tags[*slot], TAG_RESERVED, __ATOMIC_SEQ_CST);
            array_push(&registry->withdrawn, *slot);
        } else {
            registry->live.items[kept++] = *slot;
        }
    }
    registry->live.count = registry->kept_by_sweep = kept;
    registry->now_ns = clock_ns(CLOCK_MONOTONIC);
    return registry->withdrawn.count > 0;
}
