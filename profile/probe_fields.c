// Looks up a profile's fields, and checks the options that name them. Fields are compared by name, since
// their ids differ from one profile to another.
#include "profile/probe_fields.h"

#include "base/error.h"
#include "profile/field_name.h"

string_id profile_add_field_name(struct profile *profile, const char *name)
{
    struct field_name parsed;
    return name && field_name_parse(name, &parsed) && strcmp(parsed.whole, name) == 0
               ? profile_add_string(profile, name)
               : 0;
}

const struct profile_field *profile_find_field(const struct profile *profile, const char *name)
{
    array_each (field, &profile->fields)
        if (strcmp(profile_string(profile, field->name), name) == 0)
            return field;
    return NULL;
}

bool profile_field_is_text(const struct profile *profile, string_id name)
{
    const struct profile_field *field = profile_find_field(profile, profile_string(profile, name));
    return field && field->is_text;
}

bool profile_field_is_time(const struct profile *profile, string_id name)
{
    return strcmp(profile_string(profile, name), "duration") == 0;
}

bool profile_shares_field(const struct profile *profile, struct profile_field field,
                          const struct profile *other)
{
    const struct profile_field *namesake = profile_find_field(other, profile_string(profile, field.name));
    return namesake && namesake->is_text == field.is_text;
}

bool profile_shares_hist(const struct profile *profile, const struct profile *other)
{
    return strcmp(profile_string(profile, profile->hist), profile_string(other, other->hist)) == 0;
}

// Whether `typed` is one of the ways to write the field's name.
static bool profile_field_is_typed(const struct profile *profile, string_id name, const char *typed)
{
    struct field_name parsed;
    return field_name_parse(typed, &parsed) && strcmp(parsed.whole, profile_string(profile, name)) == 0;
}

const char *profile_spell_key(const struct profile *profile, const char *typed)
{
    array_each (field, &profile->fields)
        if (profile_field_is_typed(profile, field->name, typed))
            return profile_string(profile, field->name);
    return typed;
}

static string_id first_sum(const struct profile *profile)
{
    array_each (event, &profile->events)
        if (event->summed)
            return event->summed;
    return 0;
}

bool profile_has_sum(const struct profile *profile)
{
    return first_sum(profile);
}

static bool refuse(const struct profile *profile, const char *option, const char *typed, string_id recorded)
{
    if (recorded)
        return fail_usage("%1$s %2$.80s was not recorded; give %1$s %3$s, or record again with %1$s %2$.80s",
                          option, typed, profile_string(profile, recorded));
    return fail_usage(
        "%1$s %2$.80s was not recorded; record again with it, or choose only windows that have it", option,
        typed);
}

bool profile_check_sum(const struct profile *profile, const char *typed)
{
    array_each (event, &profile->events)
        if (typed && profile_field_is_typed(profile, event->summed, typed))
            return true;
    return !typed || refuse(profile, "--sum", typed, first_sum(profile));
}

bool profile_check_hist(const struct profile *profile, const char *typed)
{
    return !typed || profile_field_is_typed(profile, profile->hist, typed) ||
           refuse(profile, "--hist", typed, profile->hist);
}
