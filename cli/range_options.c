// Parses --since and --until, as far as keeping their texts.
#include "cli/range_options.h"

#include <stddef.h>

enum {
    OPTION_SINCE = 0x2200,
    OPTION_UNTIL
};

// NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the type
static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct range_texts *range = state->input;
    if (key != OPTION_SINCE && key != OPTION_UNTIL)
        return ARGP_ERR_UNKNOWN;
    *(key == OPTION_SINCE ? &range->since : &range->until) = text;
    return 0;
}

const struct argp range_options_parser = {
    .options =
        (const struct argp_option[]){
            {"since", OPTION_SINCE, "TIME", 0,
             "Only samples from then: 10m (ago), 14:30, '2026-03-01 14:30', +2s (from the start)", 1},
            {"until", OPTION_UNTIL, "TIME", 0, "Only samples before then", 1},
            {0}},
    .parser = parse_option,
};
