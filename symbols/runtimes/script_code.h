// Makes sense of a script's code, of which BPF has copied the name, the file and the table of lines. See
// maps/script.h.
#pragma once

#include "symbols/runtimes/language.h"

// `size` is as much of the notice as was sent. Its contents came from the sampled process, and may be
// anything. Returns NULL if they make no sense.
struct script_code *script_code_new(const struct code_notice *notice, size_t size);
void script_code_free(struct script_code *code);
size_t script_code_bytes(const struct script_code *code);

// Returns 0 if the line is not known.
uint32_t script_code_line(const struct script_code *code, uint64_t position);
