// Parses --state and --active.
#include "cli/wait_options.h"

#include "cli/arguments.h"
#include "cli/choice.h"
#include "profile/filter.h"
#include "profile/waits.h"

enum {
    OPTION_STATE = 0x2400,
    OPTION_ACTIVE
};

static const struct argp_option option_table[] = {
    {.doc = "With -e off-cpu or -e wall-clock:", .group = 21},
    {"state", OPTION_STATE, "STATE,...", 0, "Only these states: running runnable sleeping blocked stopped",
     0},
    {"active", OPTION_ACTIVE, NULL, 0, "Only threads that did some work", 0},
    {0},
};

static bool allow_states(struct filter *filter, const char *text)
{
    const char *names[THREAD_STATES];
    for (enum thread_state state = 0; state < THREAD_STATES; state++)
        names[state] = key_choice(KEY_STATE, state);
    uint32_t chosen = 0;
    if (!parse_choices("--state", text, names, THREAD_STATES, &chosen))
        return false;
    struct label_condition *condition = filter_condition(filter, key_name(KEY_STATE));
    for (enum thread_state state = 0; state < THREAD_STATES; state++)
        if (chosen >> state & 1)
            array_push(&condition->texts, copy_string(names[state]));
    return true;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct filter *filter = state->input;
    switch (key) {
    case OPTION_STATE:
        return require(allow_states(filter, text));
    case OPTION_ACTIVE:
        filter->drops_idle_threads = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp wait_options_parser = {.options = option_table, .parser = parse_option};
