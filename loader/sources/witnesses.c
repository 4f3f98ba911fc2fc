// Keeps the hashes that BPF took of copied code. All processes' copies of a file are one source. A block that
// any of them has changed is confirmed for none.
#include "loader/sources/witnesses.h"

#include <pthread.h>

#include "base/array.h"
#include "base/interner.h"

enum {
    MOST_BLOCKS = 1 << 20
};

struct witnesses {
    pthread_mutex_t lock;
    struct interner positions;
    ARRAY(uint64_t) hashes; // one for each position
};

struct witnesses *witnesses_new(void)
{
    struct witnesses *witnesses = allocate(1, sizeof *witnesses);
    *witnesses = (struct witnesses){.lock = PTHREAD_MUTEX_INITIALIZER};
    return witnesses;
}

void witnesses_free(struct witnesses *witnesses)
{
    if (!witnesses)
        return;
    interner_free(&witnesses->positions);
    array_free(&witnesses->hashes);
    free(witnesses);
}

void witnesses_add(struct witnesses *witnesses, const struct witness *witness)
{
    if (witnessed_is_empty(witness->hash))
        return;
    pthread_mutex_lock(&witnesses->lock);
    uint32_t id;
    if (interner_find(&witnesses->positions, &witness->position, sizeof witness->position, &id)) {
        if (witnesses->hashes.items[id] != witness->hash)
            witnesses->hashes.items[id] = NO_HASH;
    } else if (witnesses->hashes.count < MOST_BLOCKS) {
        interner_add(&witnesses->positions, &witness->position, sizeof witness->position);
        array_push(&witnesses->hashes, witness->hash);
    }
    pthread_mutex_unlock(&witnesses->lock);
}

bool witnesses_find_hash(struct witnesses *witnesses, uint64_t position, uint64_t *hash)
{
    pthread_mutex_lock(&witnesses->lock);
    uint32_t id;
    bool is_kept = interner_find(&witnesses->positions, &position, sizeof position, &id);
    bool may_be_dropped = witnesses->hashes.count == MOST_BLOCKS;
    *hash = is_kept ? witnesses->hashes.items[id] : NO_HASH;
    pthread_mutex_unlock(&witnesses->lock);
    return is_kept || may_be_dropped;
}
