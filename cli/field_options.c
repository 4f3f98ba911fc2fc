// Asks the sampler for the fields that the view names, once all options are parsed. A field can only be
// checked against the events, and -e may come after the option that names it.
#include "cli/field_options.h"

#include "base/error.h"

static bool refuse_key(struct field_request *request, const char *typed)
{
    // The list of keys was split at the comma of bpftrace's str(FIELD, LENGTH).
    if (strncasecmp(typed, "str(", strlen("str(")) == 0 && !strchr(typed, ')'))
        return fail_usage("str takes one field and no length; write %.80s)", typed);
    SCOPED_STRINGS string_list names = {0};
    for (enum key key = 0; key < KEY_COUNT; key++)
        array_push(&names, copy_string(key_name(key)));
    field_request_list_choices(request, &names);
    SCOPED_MEMORY char *advice = field_advice(&names, typed);
    return fail_usage("unknown key '%s'; %s", typed, advice);
}

static bool ask_for_key(struct field_request *request, char **key)
{
    struct field_name name;
    if (!field_name_parse(*key, &name))
        return key_find(*key, &(enum key){0}) || refuse_key(request, *key);
    free(*key);
    *key = copy_string(name.whole);
    return field_request_add(request, &name, USE_AS_KEY, NULL);
}

bool ask_for_fields(struct view *view, struct sampler_options *sampler)
{
    struct field_request *request = &sampler->fields;
    array_each (key, &view->keys)
        if (!ask_for_key(request, key))
            return false;
    return (!view->summed || field_request_add_typed(request, view->summed, USE_IN_SUM)) &&
           (!view->distributed || field_request_add_typed(request, view->distributed, USE_IN_HIST));
}
