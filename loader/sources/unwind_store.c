// Puts the pieces of unwind tables where BPF can read them. Directories and pieces are appended to the map
// until it is full, and then all are dropped. That needs no record of use and leaves no holes, and the pieces
// that are still needed come back within moments.
#include "loader/sources/unwind_store.h"

#include <bpf/libbpf.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/clock.h"
#include "maps/unwind.h"

enum {
    // The map's first words stay empty, so that no place can be taken for a special value.
    FIRST_WORD = 16,
    // The map is mapped as it fills, so that its unused part does not count as ktally's resident memory.
    MAPPED_STEP = 256 << 10,
    // A job's pieces take at most two such shares of the map, and a directory one.
    SHARES = 4,
    // When the pieces in use do not all fit, they are built again and again. After a first two seconds of CPU
    // time, that may take only a tenth of a CPU.
    REBUILDING_TIME_FACTOR = 10
};
#define REBUILDING_CREDIT_NS (2 * NS_PER_SECOND * REBUILDING_TIME_FACTOR)

struct unwind_store {
    int map_fd;
    struct registry *registry;
    const struct drain *drain;
    uint32_t *words;
    size_t size, mapped_size, used_words;
    ARRAY(struct source *) sources; // those that have a directory
    uint64_t cost_ns;               // of the present contents
    uint64_t rebuilding_paid_ns;    // when the cost of what was dropped will be down to a tenth of a CPU
};

struct unwind_store *unwind_store_new(const struct bpf_map *map, struct registry *registry,
                                      const struct drain *drain)
{
    struct unwind_store *store = allocate(1, sizeof *store);
    *store = (struct unwind_store){
        .map_fd = bpf_map__fd(map),
        .registry = registry,
        .drain = drain,
        .size = (size_t)bpf_map__value_size(map) * bpf_map__max_entries(map),
        .used_words = FIRST_WORD,
    };
    store->words = mmap(NULL, store->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (store->words == MAP_FAILED)
        out_of_memory();
    return store;
}

void unwind_store_free(struct unwind_store *store)
{
    if (!store)
        return;
    array_each (source, &store->sources)
        source_release(*source);
    array_free(&store->sources);
    munmap(store->words, store->size);
    free(store);
}

bool unwind_store_find(const struct unwind_store *store, const struct source *source, uint64_t offset,
                       const uint32_t **piece)
{
    uint32_t place = source->unwinding == UNWINDING_NOT_LOADED ? UNWIND_PIECE_MISSING : UNWIND_PIECE_EMPTY;
    const uint32_t *directory = store->words + source->unwinding;
    uint32_t word = source->unwinding >= UNWINDING_FIRST_TABLE
                        ? unwind_directory_word(directory[UNWIND_PIECE_BITS], directory[UNWIND_FIRST_PIECE],
                                                directory[UNWIND_PIECE_COUNT], offset)
                        : 0;
    if (word)
        place = directory[word];
    *piece = place > UNWIND_PIECE_EMPTY ? store->words + place : NULL;
    return place != UNWIND_PIECE_MISSING;
}

size_t unwind_store_job_bytes(const struct unwind_store *store)
{
    return store->rebuilding_paid_ns > clock_ns(CLOCK_MONOTONIC) + REBUILDING_CREDIT_NS
               ? 0
               : store->size / SHARES;
}

static void set_unwinding(struct unwind_store *store, struct source *source, uint64_t unwinding)
{
    source->unwinding = unwinding;
    registry_publish(store->registry, source);
}

static void drop_everything(struct unwind_store *store)
{
    array_each (source, &store->sources) {
        set_unwinding(store, *source, UNWINDING_NOT_LOADED);
        source_release(*source);
    }
    store->sources.count = 0;
    drain_wait_for_lanes(store->drain);
    store->used_words = FIRST_WORD;
    store->rebuilding_paid_ns =
        MAX(store->rebuilding_paid_ns, clock_ns(CLOCK_MONOTONIC)) + store->cost_ns * REBUILDING_TIME_FACTOR;
    store->cost_ns = 0;
}

// Returns the place of this many new words, for which there must be room.
static uint32_t claim(struct unwind_store *store, size_t word_count)
{
    size_t place = store->used_words;
    store->used_words += word_count;
    size_t needed = roundup(store->used_words * sizeof *store->words, MAPPED_STEP);
    if (needed > store->mapped_size &&
        mmap((char *)store->words + store->mapped_size, needed - store->mapped_size, PROT_READ | PROT_WRITE,
             MAP_SHARED | MAP_FIXED, store->map_fd, (off_t)store->mapped_size) == MAP_FAILED)
        out_of_memory();
    store->mapped_size = MAX(store->mapped_size, needed);
    return (uint32_t)place;
}

static uint32_t add_directory(struct unwind_store *store, struct source *source, struct piece_layout layout)
{
    uint32_t place = claim(store, UNWIND_DIRECTORY_WORDS + (size_t)layout.count),
             *words = store->words + place;
    words[UNWIND_PIECE_BITS] = layout.bits;
    words[UNWIND_FIRST_PIECE] = layout.first;
    words[UNWIND_PIECE_COUNT] = layout.count;
    memset(words + UNWIND_DIRECTORY_WORDS, UNWIND_PIECE_MISSING, layout.count * sizeof *words);
    array_push(&store->sources, source_hold(source));
    return place;
}

static void add_piece(struct unwind_store *store, uint32_t directory, const struct unwind_piece *piece)
{
    uint32_t *header = store->words + directory, index = piece->number - header[UNWIND_FIRST_PIECE];
    if (index >= header[UNWIND_PIECE_COUNT] || header[UNWIND_DIRECTORY_WORDS + index] != UNWIND_PIECE_MISSING)
        return;
    uint32_t place = piece->words ? claim(store, piece->word_count) : UNWIND_PIECE_EMPTY;
    if (piece->words)
        memcpy(store->words + place, piece->words, piece->word_count * sizeof *piece->words);
    __atomic_store_n(&header[UNWIND_DIRECTORY_WORDS + index], place, __ATOMIC_RELEASE);
}

// The pieces that were built before a file changed are still true of it.
static void close_table(struct unwind_store *store, struct source *source)
{
    if (source->unwinding < UNWINDING_FIRST_TABLE) {
        set_unwinding(store, source,
                      source->jit ? source->unwinding ?: UNWINDING_FRAME_POINTER : UNWINDING_IMPOSSIBLE);
        return;
    }
    const uint32_t *header = store->words + source->unwinding;
    for (uint32_t index = 0; index < header[UNWIND_PIECE_COUNT]; index++)
        add_piece(store, (uint32_t)source->unwinding,
                  &(struct unwind_piece){.number = header[UNWIND_FIRST_PIECE] + index});
}

void unwind_store_add(struct unwind_store *store, const struct piece_job *job)
{
    struct source *source = job->source;
    if (job->outcome == PIECES_IMPOSSIBLE)
        close_table(store, source);
    if (job->outcome != PIECES_BUILT)
        return;
    size_t capacity = store->size / sizeof *store->words;
    struct piece_layout layout = job->layout;
    layout.count = (uint32_t)MIN(layout.count, capacity / SHARES);
    size_t needed = UNWIND_DIRECTORY_WORDS + (size_t)layout.count;
    array_each (piece, &job->pieces)
        needed += piece->word_count;
    if (store->used_words + needed > capacity)
        drop_everything(store);
    uint32_t directory = source->unwinding >= UNWINDING_FIRST_TABLE ? (uint32_t)source->unwinding
                                                                    : add_directory(store, source, layout);
    array_each (piece, &job->pieces)
        add_piece(store, directory, piece);
    store->cost_ns += job->cost_ns;
    source->table_cost_ns += job->cost_ns;
    if (source->unwinding != directory)
        set_unwinding(store, source, directory);
}

void unwind_store_prune(struct unwind_store *store)
{
    size_t kept = 0;
    array_each (source, &store->sources) {
        if ((*source)->references == 1)
            source_release(*source);
        else
            store->sources.items[kept++] = *source;
    }
    store->sources.count = kept;
}
