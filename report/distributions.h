// Writes the distribution of --hist in a row: as percentiles and bars for people, and as JSON and CSV.
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "profile/amounts.h"
#include "profile/histogram.h"

// A value of the profile's --hist field, as people read it.
struct number_text hist_value_text(const struct profile *profile, int64_t value);

// Returns a text such as "1024 .. 2047", for the caller to free.
char *bar_range_text(const struct profile *profile, struct bar bar);

// Prints the percentiles and bars that go below a row of a table, for each event that has values there.
void distributions_print(const struct histogram *histogram, const struct histogram_row *row, FILE *out);

// Returns an object with hist, p50, p90, p99 and max, each with the prefix before its name.
json_t *distribution_json(struct distribution distribution, const char *prefix);
// Whether JSON or CSV may use the name for a part of a distribution.
bool is_distribution_member(const char *name);

// Prints the percentiles, each after a comma. They are blank if the distribution is empty.
void distribution_put_csv(struct distribution distribution, FILE *out);
