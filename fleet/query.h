// The sum of a fleet's windows. The server adds them up, keeping only what the report needs.
#pragma once

#include "fleet/clickhouse.h"
#include "profile/filter.h"
#include "profile/time_range.h"

struct fleet_query {
    struct time_range range;
    string_list hosts; // in which * stands for anything; empty for all
    key_list keys;     // that the sum must have
    bool needs_code;
    // The caller applies it. The sum keeps the labels that it tests, but not the code of what it removes.
    const struct filter *filter;
};

// Hosts may sample different events: the sum has each of them, the most counted first.
struct profile *fleet_query_run(struct clickhouse *server, const struct fleet_query *query);
