// How sites and labels are written for people. The caller frees the text, and must still escape it.
#pragma once

#include "profile/key_list.h"
#include "profile/sites.h"

// Kernel code is shown at its run-time address.
uint64_t shown_address(const struct profile *profile, uint32_t module, uint64_t address);

// The site's function, or NULL.
const struct function *site_function(const struct profile *profile, const struct site *site);

// The distance from the start of a named function; false if that is unknown.
bool site_offset(const struct profile *profile, const struct site *site, uint64_t *offset);

// "hash_key+0x18<server>" with the key ip, else "hash_key<server>".
char *site_symbol(const struct sites *sites, const struct site *site);

// A stack's frame: "hash_key", or "[server]" where there is no name.
char *site_frame(const struct sites *sites, const struct site *site);

// "file:number", or NULL.
char *site_line(const struct profile *profile, const struct site *site);

// Whether the label is a plain number, or with the key time, a number of seconds.
bool label_is_number(enum key key, struct label label);

// Since the profile's start.
double label_seconds(const struct profile *profile, struct label label);

// NULL if the label is missing.
char *label_text(const struct profile *profile, enum key key, struct label label);
