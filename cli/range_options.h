// The options that choose a range of time in saved profiles. profile/time_range.h makes sense of their texts.
#pragma once

#include <argp.h>

// The texts of --since and --until; NULL where one is not given.
struct range_texts {
    const char *since, *until;
};

// An argp child whose input is a zeroed struct range_texts.
extern const struct argp range_options_parser;
