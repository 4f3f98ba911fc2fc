// Tells whether the user is giving a profile on standard input, although no `-` says so.
//
// perf reads any pipe that it finds there. But ssh, test runners and `while read` loops also leave a pipe
// there, which may stay silent for ever or hold what is meant for another command. So this takes nothing from
// the input, and waits only for a command that comes before ktally in a pipeline.
#pragma once

#include <stdbool.h>

bool standard_input_has_profile(void);

bool standard_input_is_pipe(void);
