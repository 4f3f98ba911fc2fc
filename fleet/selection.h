// The windows that a query covers, each delivery of a window once. All the steps of a query read the
// same ones, whatever arrives meanwhile.
#pragma once

#include "fleet/query.h"

struct selection {
    struct clickhouse *server;
    const char *database;  // quoted
    byte_array deliveries; // to send as the table `given`
    size_t count;
    char *windows; // the condition on that table
    char *days;    // the one on the tables of code
};

// Fails if there is no such window. Free the selection in either case.
bool selection_make(struct selection *selection, struct clickhouse *server, const struct fleet_query *query);
void selection_free(struct selection *selection);

// "SELECT columns FROM windows ARRAY JOIN nested ... rest". `nested` may be NULL.
bool selection_read(const struct selection *selection, struct rows *rows, const char *columns,
                    const char *nested, const char *rest);

// For when two steps disagree. Returns false.
bool selection_changed(void);
