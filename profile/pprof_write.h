// Writes a profile as gzipped pprof, either for a file or for a server that scrapes the agent.
#pragma once

#include <stdio.h>

#include "profile/profile.h"

enum pprof_audience {
    PPROF_FOR_FILES,
    PPROF_FOR_SCRAPERS // with the names of profile/scrape_names.h
};

// Returns the size before compression.
uint64_t pprof_write(const struct profile *profile, enum pprof_audience audience, FILE *out);

// A sizer tells how large a profile's file would be with other labels (see profile/relabel.h). It writes and
// compresses the code and the names only once, however many choices of labels it is asked about.
struct pprof_sizer;
struct pprof_sizer *pprof_sizer_new(const struct profile *profile);
uint64_t pprof_sizer_measure(struct pprof_sizer *sizer, const struct profile *relabelled);
void pprof_sizer_free(struct pprof_sizer *sizer);
