#include "loader/registry.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/parse.h"
#include "loader/opener.h"
#include "loader/skeleton.h"
#include "maps/shared.h"

enum {
    MOST_ATTEMPTS_TO_OPEN = 8,
    MOST_UNOPENED = 1024,
    CROWDED_SLOTS = SOURCE_SLOTS / 4
};
#define UNUSED_FOR_NS (10 * NS_PER_SECOND)
#define LONGEST_UNUSED_NS (600 * NS_PER_SECOND)

struct registry {
    struct opener *opener;
    struct worker *worker;
    bool keeps_files;
    void (*read_notices)(void *context);
    void *context;
    struct shared_array shared;
    struct source *sources[SOURCE_SLOTS];
    number_list live;
    size_t kept_by_sweep;
    number_list withdrawn;           // BPF no longer finds them, but rows not yet read may name them
    ARRAY(struct source *) unopened; // without a slot, but a later notice may still name their samples
    uint64_t now_ns;                 // as of the last sweep
};

static struct source_table *table(const struct registry *registry)
{
    return registry->shared.memory;
}

struct registry *registry_new(struct sampler_bpf *bpf, struct worker *worker, bool keeps_files,
                              void (*read_notices)(void *context), void *context)
{
    struct registry *registry = allocate(1, sizeof *registry);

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
    registry->opener = opener_new(bpf, worker);
    return registry;
}

void registry_stop(struct registry *registry)
{
    if (registry)
        opener_close(TAKE(registry->opener));
}

void registry_free(struct registry *registry)
{
    if (!registry)
        return;
    array_each (slot, &registry->live)
        source_release(registry->sources[*slot]);
    array_each (slot, &registry->withdrawn)
        source_release(registry->sources[*slot]);
    array_each (source, &registry->unopened)
        source_release(*source);
    array_free(&registry->unopened);
    array_free(&registry->live);
    array_free(&registry->withdrawn);
    shared_array_unmap(&registry->shared);
    free(registry);
}

static bool is_same(const struct source *source, const union source_identity *identity)
{
    return source && memcmp(source->identity.words, identity->words, sizeof identity->words) == 0;
}

// Equal identities hash alike, so an earlier slot for the same source is close by.
static struct source *find_twin(const struct registry *registry, uint32_t slot)
{
    const union source_identity *identity = &table(registry)->slots[slot].identity;
    for (uint32_t near = slot - SOURCE_WAYS; near != slot + SOURCE_WAYS; near++)
        if (is_same(registry->sources[near % SOURCE_SLOTS], identity))
            return registry->sources[near % SOURCE_SLOTS];
    array_each (source, &registry->unopened)
        if (is_same(*source, identity))
            return *source;
    return NULL;
}

// A process that took over the id, or a program that it execed, writes to the same map file.
static void stop_reading_superseded_jit_maps(struct registry *registry, struct source *newest)
{
    const __typeof__(newest->identity.process) *process = &newest->identity.process;
    array_each (slot, &registry->live) {
        struct source *source = registry->sources[*slot];
        if (source->identity.kind != SOURCE_JIT ||
            source->identity.process.global_pid != process->global_pid ||
            memcmp(&source->identity.process, process, sizeof *process) == 0)
            continue;
        source->jit_map_is_final = true;
        newest->follows_another_jit |= source->identity.process.started_ns == process->started_ns;
    }
}

void registry_add(struct registry *registry, const struct notice *notice)
{
    struct source *source = find_twin(registry, notice->source);
    source =
        source ? source_hold(source)
               : source_new(&table(registry)->slots[notice->source].identity, notice, registry->keeps_files);
    source->last_used_ns = registry->now_ns;
    registry->sources[notice->source] = source;
    array_push(&registry->live, notice->source);
    if (source->opening == OPENING_SUCCEEDED)
        registry_publish_unwinding(registry, source);
    if (source->opening != OPENING_NOT_YET)
        return;
    source->attempts_to_open++;
    if (source->identity.kind == SOURCE_JIT)
        stop_reading_superseded_jit_maps(registry, source);
    opener_open(registry->opener, source, notice);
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

// Long enough that building its table again and again would take a thousandth of a CPU.
static uint64_t time_to_keep_ns(const struct source *source)
{
    uint64_t ns = UNUSED_FOR_NS + 1000 * source->table_cost_ns;
    return ns < LONGEST_UNUSED_NS ? ns : LONGEST_UNUSED_NS;
}

static bool should_withdraw(struct registry *registry, struct source *source)
{
    bool just_used = source->last_used_ns == registry->now_ns;
    if (source->identity.kind == SOURCE_JIT && source->opening == OPENING_SUCCEEDED) {
        bool exited = source_has_exited(source);
        if ((exited || just_used) && !source->jit_map_is_final)
            worker_submit(registry->worker, source_read_job, source_hold(source));
        if (exited)
            return true;
    }
    // The next sample brings a new notice, perhaps from a process that lives long enough.
    if (source->opening == OPENING_NOT_YET && source->attempts_to_open < MOST_ATTEMPTS_TO_OPEN) {
        if (!source->awaits_another_notice && registry->unopened.count < MOST_UNOPENED) {
            source->awaits_another_notice = true;
            array_push(&registry->unopened, source_hold(source));
        }
        return true;
    }
    if (registry->live.count > CROWDED_SLOTS && !just_used)
        return true;
    // While a snapshot holds the source, reading it again would only double the memory.
    unsigned own_references = 1 + (source->unwinding >= UNWINDING_FIRST_TABLE);
    return source->references == own_references &&
           registry->now_ns - source->last_used_ns > time_to_keep_ns(source);
}

static void prune_unopened(struct registry *registry)
{
    size_t kept = 0;
    array_each (source, &registry->unopened) {
        if ((*source)->references == 1 || (*source)->opening == OPENING_SUCCEEDED)
            source_release(*source);
        else
            registry->unopened.items[kept++] = *source;
    }
    registry->unopened.count = kept;
}

bool registry_sweep(struct registry *registry)
{
    prune_unopened(registry);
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
