#pragma once

#include <argp.h>
#include <stdbool.h>

// Parses in order, so that a command's own options are left to it. Bad usage ends the program.
void parse_arguments(const struct argp *parser, int argc, char **argv, void *input);

// For argp parsers: ends the program with the pending message unless `ok`.
error_t require(bool ok);
