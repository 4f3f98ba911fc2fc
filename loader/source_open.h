// Gets hold of the very file, or the JIT map, that a notice is about.
#pragma once

#include "loader/source.h"

struct sampler_bpf;

// Opens the source's file and root folder, or prepares its JIT map. False if they cannot be found.
bool source_open(struct source *source, const struct notice *notice, struct sampler_bpf *bpf);
