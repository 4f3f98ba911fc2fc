// Maps a probe's fields to the server's columns. Older readers skip the entries of key_names that they do not
// know, and take a sum for an event of its own.
#include "fleet/field_columns.h"

#include "fleet/clickhouse.h"
#include "profile/probe_fields.h"

#define NUMBER_PREFIX "field:"
#define TEXT_PREFIX "text:"
#define HIST_PREFIX "hist:"
#define SUM_SEPARATOR " --sum "

string_list stored_key_names(const struct profile *window)
{
    string_list names = {0};
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (window->keys & KEY_BIT(key))
            array_push(&names, copy_string(key_name(key)));
    array_each (field, &window->fields)
        array_push(&names, format_string("%s%s", field->is_text ? TEXT_PREFIX : NUMBER_PREFIX,
                                         profile_string(window, field->name)));
    if (window->hist)
        array_push(&names, format_string(HIST_PREFIX "%s", profile_string(window, window->hist)));
    return names;
}

static string_id field_after(struct profile *profile, const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? profile_add_field_name(profile, text + strlen(prefix))
                                                      : 0;
}

void add_stored_key(struct profile *profile, const char *entry)
{
    enum key key;
    profile->keys |= key_find(entry, &key) ? KEY_BIT(key) : 0;
    profile->hist = field_after(profile, entry, HIST_PREFIX) ?: profile->hist;
    string_id text = field_after(profile, entry, TEXT_PREFIX),
              name = text ?: field_after(profile, entry, NUMBER_PREFIX);
    if (name)
        array_push(&profile->fields, (struct profile_field){name, text != 0});
}

char *has_field_sql(const char *field)
{
    SCOPED_MEMORY char *literal = sql_string(field);
    return format_string("(has(key_names, concat('" NUMBER_PREFIX
                         "', %1$s)) OR has(key_names, concat('" TEXT_PREFIX "', %1$s)))",
                         literal);
}

char *stored_event_name(const struct profile *profile, size_t event)
{
    const struct profile_event *described = &profile->events.items[event];
    return format_string("%s%s%s", profile_string(profile, described->name),
                         described->summed ? SUM_SEPARATOR : "", profile_string(profile, described->summed));
}

struct profile_event *add_stored_event(struct profile *profile, const char *stored_name, const char *unit)
{
    const char *separator = strstr(stored_name, SUM_SEPARATOR);
    string_id summed = separator ? field_after(profile, separator, SUM_SEPARATOR) : 0;
    SCOPED_MEMORY char *name = format_string(
        "%.*s", (int)(summed ? (size_t)(separator - stored_name) : strlen(stored_name)), stored_name);
    struct profile_event *event = profile_add_event(profile, name, unit);
    event->summed = summed;
    return event;
}

bool is_signed_label(const struct profile *window, struct label label)
{
    const char *name = profile_string(window, label.name);
    const struct profile_field *field = profile_find_field(window, name);
    return !label.text && (field ? !field->is_text : window->hist && strcmp(name, HIST_LABEL) == 0);
}

struct label stored_field_label(struct profile *profile, struct profile_field field, const char *value)
{
    char *end;
    long long number = strtoll(value, &end, 10);
    // A pointer is text, which starts with 0x.
    if (field.is_text || *end)
        return (struct label){field.name, profile_add_string(profile, value), 0};
    return (struct label){field.name, 0, (uint64_t)number};
}
