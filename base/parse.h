// Parses numbers, durations and lists as people type them. A failure is a usage error whose message starts
// with `what`, such as "-d".
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

typedef ARRAY(uint32_t) number_list;

// Takes decimal, or hexadecimal after 0x. A suffix k, M or G multiplies by a power of 1000.
bool parse_number(const char *what, const char *text, uint64_t lowest, uint64_t highest, uint64_t *number);

// Takes forms such as 10 (seconds), 1.5s, 500ms, 2m, 1h30m and 7d, above zero and up to ten years.
bool parse_duration(const char *what, const char *text, uint64_t *ns);

// "1,4 6" appends 1, 4 and 6; with `ranges`, "2-4" appends 2, 3 and 4. Repeats are dropped.
bool parse_number_list(const char *what, const char *text, uint32_t lowest, uint32_t highest, bool ranges,
                       number_list *list);

bool number_list_has(const number_list *list, uint32_t number);

const char *skip_space(const char *text);
