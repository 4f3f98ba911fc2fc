// Samples, and hands out profiles. Nothing stays attached once its descriptors close, however
// ktally ends.
#pragma once

#include "loader/sampler_options.h"
#include "profile/profile.h"

struct sampler;

struct sampler_progress {
    uint64_t seen, counted, lost; // of all events, since the last profile was taken
};

// Checks the options, loads the programs and opens the events, disabled. Adds the default event if
// there is none. The options must outlive the sampler.
struct sampler *sampler_new(struct sampler_options *options);
void sampler_free(struct sampler *sampler);
DEFINE_SCOPED(struct sampler *, sampler_free)
#define SCOPED_SAMPLER SCOPED(sampler_free_scoped)

// Start a target command after this.
bool sampler_start(struct sampler *sampler);
void sampler_stop(struct sampler *sampler);

// Everything since the start or the last call, while sampling goes on or after it has stopped. No
// sample is in two profiles or falls between them.
struct profile *sampler_take_profile(struct sampler *sampler);

struct sampler_progress sampler_progress(struct sampler *sampler);

// Changes the rate of the per-CPU events that were given a frequency. Weights follow it.
void sampler_set_frequency(struct sampler *sampler, uint64_t frequency);
