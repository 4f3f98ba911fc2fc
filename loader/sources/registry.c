// Keeps user space's table of sources in step with the one that BPF fills. A source's number is its slot in
// both tables. After each drain, a sweep takes back the numbers that are no longer needed.
#include "loader/sources/registry.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/parse.h"
#include "loader/kernel/clock.h"
#include "loader/kernel/skeleton.h"
#include "loader/sources/file_names.h"
#include "loader/sources/opener.h"
#include "loader/sources/runtime_table.h"

enum {
    MOST_UNOPENED = 1024,
    CROWDED_SLOTS = SOURCE_SLOTS / 4
};
#define FIRST_NAMING_DRAIN_NS (10 * NS_PER_MS)
#define UNUSED_FOR_NS (10 * NS_PER_SECOND)
#define LONGEST_UNUSED_NS (600 * NS_PER_SECOND)

struct registry {
    struct registry_parts parts;
    struct ring_buffer *notices;
    bool drain_was_asked_for;
    struct opener *opener;
    struct source *unknown;
    struct code_table codes;
    struct runtime_table runtimes;
    struct shared_array shared;
    struct source *sources[SOURCE_SLOTS];
    number_list live;
    size_t kept_by_sweep;
    number_list withdrawn; // slots that BPF no longer finds, but that rows not yet read may refer to
    // Sources that could not be opened and have lost their slots. If a later notice gets one of them opened,
    // its earlier samples are named too.
    ARRAY(struct source *) unopened;
    uint64_t now_ns; // the time of the last sweep
    // When the newest large file was announced, and when the next drain for its sake is due. Both are on the
    // kernel's clock.
    uint64_t large_file_ns, naming_drain_ns;
};

static struct source_table *table(const struct registry *registry)
{
    return registry->shared.memory;
}

static int read_notice(void *context, void *data, size_t size);

static void publish_finding(void *context, const struct source *source)
{
    struct registry *registry = context;
    registry_publish(registry, source);
    if (source->is_refuted)
        drain_empty_caches(registry->parts.drain);
}

struct registry *registry_new(const struct registry_parts *parts)
{
    struct registry *registry = allocate(1, sizeof *registry);
    registry->parts = *parts;
    registry->naming_drain_ns = UINT64_MAX;
    registry->now_ns = clock_ns(CLOCK_MONOTONIC);
    registry->notices = ring_buffer__new(bpf_map__fd(parts->bpf->maps.notices), read_notice, registry, NULL);
    if ((!registry->notices && !fail_system_call("open the ring buffers")) ||
        !shared_array_map(&registry->shared, parts->bpf->maps.sources) ||
        (parts->source_options.seeks_runtimes &&
         !shared_array_map(&registry->runtimes.shared, parts->bpf->maps.runtimes))) {
        registry_free(registry);
        return NULL;
    }
    table(registry)->tags[0] = TAG_RESERVED;
    registry->opener = opener_new(
        &(struct opener_parts){parts->bpf, parts->mailbox, parts->source_options, publish_finding, registry});
    registry->unknown = source_new(&(union source_identity){.kind = SOURCE_UNMAPPED}, &(struct notice){0},
                                   parts->source_options);
    return registry;
}

void registry_expect(struct registry *registry, const char *program)
{
    opener_expect(registry->opener, program);
}

void registry_close(struct registry *registry)
{
    opener_close(TAKE(registry->opener));
}

void registry_free(struct registry *registry)
{
    if (!registry)
        return;
    registry_close(registry);
    ring_buffer__free(registry->notices);
    array_each (slot, &registry->live)
        source_release(registry->sources[*slot]);
    array_each (slot, &registry->withdrawn)
        source_release(registry->sources[*slot]);
    array_each (source, &registry->unopened)
        source_release(*source);
    source_release(registry->unknown);
    code_table_free(&registry->codes);
    array_free(&registry->unopened);
    array_free(&registry->live);
    array_free(&registry->withdrawn);
    shared_array_unmap(&registry->shared);
    shared_array_unmap(&registry->runtimes.shared);
    free(registry);
}

static bool is_same(const struct source *source, const union source_identity *identity)
{
    return source && memcmp(source->identity.words, identity->words, sizeof identity->words) == 0;
}

// Finds the source that has the same identity as this slot, if it was announced before. Equal identities
// hash alike, so its earlier slot is close by.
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

// Tells the earlier JITs with the same process id that `newest` has replaced them, by an exec or by a reuse
// of the id. They must know, because it writes to the same map file.
static void note_succession(struct registry *registry, const struct source *newest,
                            const struct notice *notice)
{
    const __typeof__(newest->identity.process) *process = &newest->identity.process;
    // A jit_process keeps its times by ktally's own clock, which a time namespace can shift.
    uint64_t began_ns =
        program_began_ns(&newest->identity, notice) + clock_ns(CLOCK_MONOTONIC) - kernel_clock_ns();
    array_each (slot, &registry->live) {
        struct source *source = registry->sources[*slot];
        if (source->jit && source->identity.process.global_pid == process->global_pid &&
            memcmp(&source->identity.process, process, sizeof *process) != 0)
            jit_process_note_successor(source->jit, began_ns);
    }
}

// The slot takes over the caller's reference to the source.
static void fill_slot(struct registry *registry, uint32_t slot, struct source *source)
{
    source->last_used_ns = registry->now_ns;
    registry->sources[slot] = source;
    array_push(&registry->live, slot);
}

// A large file's names are read after drains, and it may be overwritten as soon as its process exits. So
// drains come early while it is new, each at twice the age of the last, which keeps their number small.
static void plan_naming_drain(struct registry *registry)
{
    uint64_t now_ns = kernel_clock_ns();
    registry->naming_drain_ns =
        MIN(registry->naming_drain_ns, now_ns + MAX(now_ns - registry->large_file_ns, FIRST_NAMING_DRAIN_NS));
}

static void add_source(struct registry *registry, const struct notice *notice)
{
    const union source_identity *identity = &table(registry)->slots[notice->source].identity;
    struct source *twin = find_twin(registry, notice->source);
    struct source *source =
        twin ? source_hold(twin) : source_new(identity, notice, registry->parts.source_options);
    fill_slot(registry, notice->source, source);
    if (twin)
        registry_publish(registry, source);
    else if (source->jit)
        note_succession(registry, source, notice);
    if (!twin && identity->kind == SOURCE_FILE && identity->file.size >= LARGE_CODE_BYTES) {
        registry->large_file_ns = kernel_clock_ns();
        plan_naming_drain(registry);
    }
    if (source->opening == OPENING_NOT_YET)
        opener_open(registry->opener, source, notice);
}

static void add_witness(struct registry *registry, const struct witness *witness)
{
    const struct source *source = registry->sources[witness->source];
    if (source && source->witnesses)
        witnesses_add(source->witnesses, witness);
}

static int read_notice(void *context, void *data, size_t size)
{
    struct registry *registry = context;
    const struct notice *notice = data;
    if (notice->kind == NOTICE_SOURCE)
        add_source(registry, notice);
    else if (notice->kind == NOTICE_WITNESS)
        add_witness(registry, data);
    else if (notice->kind == NOTICE_CODE)
        code_table_add(&registry->codes, data, size);
    registry->drain_was_asked_for |= notice->kind == NOTICE_DRAIN;
    return 0;
}

int registry_notices_fd(const struct registry *registry)
{
    return ring_buffer__epoll_fd(registry->notices);
}

void registry_read_notices(struct registry *registry)
{
    ring_buffer__consume(registry->notices);
}

// Waits for the notice of a source that a row already refers to. A row in the spill ring can be read before
// its notice, if that notice is queued behind one that another CPU is still writing.
static struct source *await_source(struct registry *registry, uint32_t slot)
{
    __u32 tag = __atomic_load_n(&table(registry)->tags[slot], __ATOMIC_SEQ_CST);
    drain_wait_for_lanes(registry->parts.drain);
    registry_read_notices(registry);
    // BPF sets a slot's tag after sending its notice, so if the tag was set and no notice has come, the
    // notice is lost. The next sweep withdraws the number, and BPF then announces the source again.
    if (!registry->sources[slot] && tag != TAG_FREE && tag != TAG_RESERVED)
        fill_slot(registry, slot, source_hold(registry->unknown));
    return registry->sources[slot] ?: registry->unknown;
}

struct source *registry_use(struct registry *registry, uint32_t number)
{
    struct source *source = registry->sources[number] ?: await_source(registry, number);
    source->last_used_ns = registry->now_ns;
    return source;
}

const struct script_code *registry_use_code(struct registry *registry, uint64_t id)
{
    const struct script_code *code = code_table_use(&registry->codes, id);
    if (code)
        return code;
    // As with a source, the notice may be queued behind one that another CPU is still writing.
    drain_wait_for_lanes(registry->parts.drain);
    registry_read_notices(registry);
    return code_table_use(&registry->codes, id);
}

static void publish_runtime(struct registry *registry, struct source_slot *slot, const struct source *source)
{
    if (slot->runtime || !source->runtime_info)
        return;
    const struct runtime *runtime = &source->runtime_info->runtime;
    slot->loop_offset = runtime->loop_offset;
    slot->runtime_base = source->runtime_base;
    __atomic_store_n(&slot->runtime, runtime_table_add(&registry->runtimes, table(registry), *runtime),
                     __ATOMIC_SEQ_CST);
    // The mappings that BPF has cached do not say yet that they are a runtime's.
    if (!source->jit)
        drain_empty_caches(registry->parts.drain);
}

void registry_publish(struct registry *registry, const struct source *source)
{
    for (uint32_t near = source->first_slot - SOURCE_WAYS; near != source->first_slot + SOURCE_WAYS; near++) {
        if (registry->sources[near % SOURCE_SLOTS] != source)
            continue;
        struct source_slot *slot = &table(registry)->slots[near % SOURCE_SLOTS];
        publish_runtime(registry, slot, source);
        __atomic_store_n(&slot->unwinding, source->unwinding, __ATOMIC_SEQ_CST);
        __atomic_store_n(&slot->jit_map_inode, source->jit_map_inode, __ATOMIC_SEQ_CST);
        __atomic_store_n(&slot->is_refuted, source->is_refuted, __ATOMIC_SEQ_CST);
    }
}

void registry_expect_jit_map(struct registry *registry)
{
    array_each (slot, &registry->live)
        if (registry->sources[*slot]->jit)
            registry->drain_was_asked_for |= jit_process_expect_map(registry->sources[*slot]->jit);
}

static void look_at_jits(struct registry *registry)
{
    array_each (slot, &registry->live) {
        struct source *source = registry->sources[*slot];
        if (source->jit && source->opening == OPENING_SUCCEEDED &&
            (interner_count(&source->jit_addresses) || jit_process_wants_look(source->jit)))
            opener_look_at_jit(registry->opener, source);
    }
}

uint64_t registry_next_drain_ns(const struct registry *registry)
{
    bool is_urgent =
        registry->drain_was_asked_for || registry->live.count > registry->kept_by_sweep + CROWDED_SLOTS / 2;
    return is_urgent ? 0 : registry->naming_drain_ns;
}

void registry_begin_drain(struct registry *registry)
{
    registry->drain_was_asked_for = false;
    registry->naming_drain_ns = UINT64_MAX;
    if (registry->large_file_ns)
        plan_naming_drain(registry);
}

// How long an unused source is kept. One whose unwind table or names were costly stays longer, so that
// reading them again each time would take only a thousandth of a CPU.
static uint64_t time_to_keep_ns(const struct source *source)
{
    uint64_t ns = UNUSED_FOR_NS + 1000 * (source->table_cost_ns + source->names.cost_ns);
    return ns < LONGEST_UNUSED_NS ? ns : LONGEST_UNUSED_NS;
}

static bool is_idle(const struct registry *registry, const struct source *source)
{
    return registry->now_ns - source->last_used_ns > time_to_keep_ns(source);
}

static bool should_withdraw(struct registry *registry, struct source *source)
{
    bool just_used = source->last_used_ns == registry->now_ns;
    if (source == registry->unknown || (source->jit && jit_process_has_ended(source->jit)))
        return true;
    // This source could not be opened. Once its number is withdrawn, its next sample brings a new notice,
    // perhaps from a process that lives long enough for the file to be opened through it.
    if (source->opening == OPENING_NOT_YET) {
        if (!source->awaits_another_notice && registry->unopened.count < MOST_UNOPENED) {
            source->awaits_another_notice = true;
            array_push(&registry->unopened, source_hold(source));
        }
        return true;
    }
    // The frames that a walker makes do not refer to their JIT, which therefore seems unused.
    if (source->unwinding == UNWINDING_BY_WALKER)
        return false;
    if (registry->live.count > CROWDED_SLOTS && !just_used)
        return true;
    // A file that is open only for its names must not stay so for a whole run, since that would keep its disk
    // space once it is deleted.
    if (file_names_hold_file(source))
        return is_idle(registry, source);
    // Any other source that a snapshot still holds is kept. Withdrawing it would free nothing, and its next
    // sample would have the file read a second time. The slot has one reference, and a loaded unwind table
    // another.
    unsigned own_references = 1 + (source->unwinding >= UNWINDING_FIRST_TABLE);
    return source->references == own_references && is_idle(registry, source);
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

static void free_slot(struct registry *registry, uint32_t slot)
{
    struct source *source = TAKE(registry->sources[slot]);
    if (file_names_hold_file(source) && is_idle(registry, source) && !find_twin(registry, slot))
        file_names_finish(source);
    source_release(source);
}

// A number is withdrawn at one drain and freed at the next, when no row can refer to it any more.
static void sweep(struct registry *registry)
{
    prune_unopened(registry);
    if (code_table_is_crowded(&registry->codes)) {
        code_table_age(&registry->codes);
        __atomic_add_fetch(&registry->parts.bpf->bss->code_epoch, 1, __ATOMIC_SEQ_CST);
    }
    __u32 *tags = table(registry)->tags;
    array_each (slot, &registry->withdrawn) {
        free_slot(registry, *slot);
        __atomic_store_n(&tags[*slot], TAG_FREE, __ATOMIC_SEQ_CST);
    }
    registry->withdrawn.count = 0;

    size_t kept = 0;
    array_each (slot, &registry->live) {
        // BPF sets the tag just after it sends the notice, and would undo a withdrawal that came before that.
        bool is_tagged = __atomic_load_n(&tags[*slot], __ATOMIC_SEQ_CST) != TAG_RESERVED;
        if (is_tagged && should_withdraw(registry, registry->sources[*slot])) {
            __atomic_store_n(&tags[*slot], TAG_RESERVED, __ATOMIC_SEQ_CST);
            array_push(&registry->withdrawn, *slot);
        } else {
            registry->live.items[kept++] = *slot;
        }
    }
    registry->live.count = kept;
    registry->now_ns = clock_ns(CLOCK_MONOTONIC);
    if (registry->withdrawn.count)
        drain_empty_caches(registry->parts.drain);
}

void registry_end_drain(struct registry *registry, bool may_withdraw)
{
    array_each (slot, &registry->live)
        file_names_read_noted(registry->sources[*slot]);
    look_at_jits(registry);
    if (may_withdraw)
        sweep(registry);
    registry->kept_by_sweep = registry->live.count;
}

bool registry_is_crowded(const struct registry *registry)
{
    return registry->live.count > CROWDED_SLOTS || code_table_is_crowded(&registry->codes);
}
