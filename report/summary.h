// What was sampled and what became of every sample: the head of each report.
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "profile/profile.h"

// Printable lines that start with "# ". If nothing was counted, the last one says why.
void summary_print(const struct profile *profile, FILE *out);
// The same lines. The caller frees them.
char *summary_text(const struct profile *profile);

// The members of a JSON report other than its rows.
json_t *summary_json(const struct profile *profile);

static inline double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}
