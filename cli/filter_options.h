// The options that pick samples out of a saved profile.
#pragma once

#include <argp.h>

// An argp child whose input is a zeroed struct filter.
extern const struct argp filter_options_parser;
