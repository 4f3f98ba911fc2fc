// The arguments of the commands that read saved profiles: files, filters, and what to print.
#pragma once

#include "cli/range_options.h"
#include "cli/saved_input.h"
#include "cli/view_options.h"

struct saved_options {
    struct view_options shown;
    ARRAY(const char *) paths;
    struct range_texts range;
    uint64_t slice_ns;
    bool has_default_file; // The command sets this before parsing; see cli/default_file.h.
};

// An argp child whose input is a zeroed struct saved_options. It includes view_options_parser, and
// takes at least one file.
extern const struct argp saved_options_parser;

// The same with --slice, for the commands that print one sum.
extern const struct argp saved_sum_parser;

void saved_options_free(struct saved_options *options);
#define SCOPED_SAVED_OPTIONS SCOPED(saved_options_free)

// Sums the files and prints the view. Returns the exit status.
int saved_options_print(const struct saved_options *options);
