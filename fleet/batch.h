// Windows on their way to the server. Between sends it remembers which code the server has.
#pragma once

#include "fleet/clickhouse.h"
#include "fleet/code_rows.h"

// Zeroed is empty.
struct batch {
    struct code_rows code;
    byte_array windows;
    uint64_t remembered_since_ns;
    bool relies_on_server; // for code that an earlier send brought it
};

void batch_add(struct batch *batch, const struct profile *window);
bool batch_is_full(const struct batch *batch);

// Makes the tables if the server has none. Empties the batch, also when it fails.
bool batch_send(struct batch *batch, struct clickhouse *server);

void batch_free(struct batch *batch);
