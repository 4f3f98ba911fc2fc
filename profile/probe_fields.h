// Answers questions about the fields of probes that a profile has: as keys, as a sum and as a distribution.
#pragma once

#include "profile/profile.h"

// Adds the name of a field that a file or a server states. Returns 0, and adds nothing, unless it is spelt as
// reports spell it. So the name of a profile's field is always short, and needs no escaping.
string_id profile_add_field_name(struct profile *profile, const char *name);

// NULL unless the field is one of the profile's keys.
const struct profile_field *profile_find_field(const struct profile *profile, const char *name);
bool profile_field_is_text(const struct profile *profile, string_id name);
// Whether its values are nanoseconds.
bool profile_field_is_time(const struct profile *profile, string_id name);

// Whether `other` has that key too, and of the same kind.
bool profile_shares_field(const struct profile *profile, struct profile_field field,
                          const struct profile *other);
bool profile_shares_hist(const struct profile *profile, const struct profile *other);

// Returns the profile's own spelling if `typed` names one of its fields, and otherwise `typed`.
const char *profile_spell_key(const struct profile *profile, const char *typed);

bool profile_has_sum(const struct profile *profile);

// Whether the weights of the first event, which orders the rows and is drawn, are a field's sum.
static inline bool profile_shows_sum(const struct profile *profile)
{
    return profile->events.count && profile->events.items[0].summed;
}

static inline bool profile_uses_fields(const struct profile *profile)
{
    return profile->fields.count || profile->hist || profile_shows_sum(profile);
}

// Each takes the text of its option, or NULL, and fails with a usage error unless that field was recorded.
bool profile_check_sum(const struct profile *profile, const char *typed);
bool profile_check_hist(const struct profile *profile, const char *typed);
