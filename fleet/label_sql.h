// Labels in SQL, for queries that have joined the column `series`. The caller frees the results.
#pragma once

#include "profile/filter.h"

// ", HAS, VALUE" for each key: whether a series has that label, and its text.
char *label_values_sql(const key_list *labels);

// True of at least those series that pass the filter's conditions.
char *label_may_pass_sql(const struct filter *filter);
