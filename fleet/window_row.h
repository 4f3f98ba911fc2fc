// A window as one row of the table windows.
#pragma once

#include "fleet/row_binary.h"
#include "profile/profile.h"

// Since the epoch, in UTC. A window belongs where its middle is.
uint16_t window_day(const struct profile *window);

// `stack_ids` come from code_rows_add.
void window_row_put(byte_array *out, const struct profile *window, const uint64_t *stack_ids);
