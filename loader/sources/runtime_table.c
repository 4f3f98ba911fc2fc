// Gives each runtime an entry in the table that BPF reads. An entry that is used again gets a new number, by
// which BPF knows that what it has cached is stale.
#include "loader/sources/runtime_table.h"

#include <string.h>

#include "base/error.h"

static uint32_t find_unused(const struct source_table *sources)
{
    bool is_used[RUNTIME_SLOTS] = {0};
    for (uint32_t slot = 0; slot < SOURCE_SLOTS; slot++)
        if (sources->tags[slot] != TAG_FREE && sources->slots[slot].runtime)
            is_used[sources->slots[slot].runtime % RUNTIME_SLOTS] = true;
    uint32_t index = 0;
    while (index < RUNTIME_SLOTS && is_used[index])
        index++;
    return index;
}

uint32_t runtime_table_add(struct runtime_table *table, const struct source_table *sources,
                           struct runtime runtime)
{
    struct runtime *entries = table->shared.memory;
    uint32_t index = 0;
    for (; index < RUNTIME_SLOTS && (runtime.number = entries[index].number); index++)
        if (memcmp(&entries[index], &runtime, sizeof runtime) == 0)
            return runtime.number;
    if (index == RUNTIME_SLOTS && (index = find_unused(sources)) == RUNTIME_SLOTS) {
        warning("over %d different runtimes are running, so the stacks of one have only native frames",
                RUNTIME_SLOTS);
        return 0;
    }
    __atomic_store_n(&entries[index].number, 0, __ATOMIC_SEQ_CST);
    runtime.number = 0;
    entries[index] = runtime;
    uint32_t number = ++table->generation * RUNTIME_SLOTS + index;
    __atomic_store_n(&entries[index].number, number, __ATOMIC_SEQ_CST);
    return number;
}
