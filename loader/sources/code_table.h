// Keeps the scripts' codes that BPF has announced, by their ids (see maps/script.h). A zeroed table is empty.
#pragma once

#include "base/interner.h"
#include "symbols/runtimes/script_code.h"

struct code_table {
    struct code_generation {
        struct interner ids;
        ARRAY(struct script_code *) codes; // NULL once it has moved to the recent generation
        size_t bytes;
    } recent, old;
};

void code_table_free(struct code_table *table);

void code_table_add(struct code_table *table, const struct code_notice *notice, size_t size);

// Returns NULL if the id is not known.
const struct script_code *code_table_use(struct code_table *table, uint64_t id);

bool code_table_is_crowded(const struct code_table *table);

// Forgets the codes that have been neither announced nor used since the last call. BPF must then be told to
// announce again those that it meets, and the rows that it has by now must be read before the next call.
void code_table_age(struct code_table *table);
