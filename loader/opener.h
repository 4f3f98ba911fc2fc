// Opens sources as soon as they are announced, and has the worker read them. Each file is opened on a
// thread of its own, so that one on a dead NFS or FUSE mount holds up nothing else.
#pragma once

#include "base/worker.h"
#include "loader/source.h"

struct opener;
struct sampler_bpf;

struct opener *opener_new(struct sampler_bpf *bpf, struct worker *worker);

// Threads that are stuck are left behind, and will not touch the programs or the worker again.
void opener_close(struct opener *opener);

void opener_open(struct opener *opener, struct source *source, const struct notice *notice);
