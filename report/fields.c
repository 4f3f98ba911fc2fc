// Turns a row's keys into the fields of JSON and CSV. A field's value is always built as JSON, and CSV prints
// that value, so the two formats cannot disagree.
#include "report/fields.h"

#include <inttypes.h>

#include "base/text.h"
#include "profile/probe_fields.h"
#include "report/distributions.h"
#include "report/escape.h"
#include "report/names.h"

// Defines a field that depends on the row's group alone.
#define CODE_FIELD(name)                                                                                     \
    static json_t *name##_of(const struct profile *profile, const struct code_group *group);                 \
    static json_t *name(const struct histogram *histogram, const struct histogram_row *row,                  \
                        const struct named_key *key)                                                         \
    {                                                                                                        \
        (void)key;                                                                                           \
        return name##_of(histogram->profile, code_groups_get(&histogram->groups, row->group));               \
    }                                                                                                        \
    static json_t *name##_of(const struct profile *profile, const struct code_group *group)

static json_t *hexadecimal(uint64_t number)
{
    return json_sprintf("0x%" PRIx64, number);
}

CODE_FIELD(ip)
{
    return group->module == NO_MODULE || code_group_language(profile, group)
               ? json_null()
               : hexadecimal(shown_address(profile, group->module, group->address));
}

CODE_FIELD(range_start)
{
    const struct function *function = code_group_function(profile, group);
    return function && !function->name ? hexadecimal(shown_address(profile, group->module, function->start))
                                       : NULL;
}

CODE_FIELD(func)
{
    const struct function *function = code_group_function(profile, group);
    return function && function->name ? json_text(profile_string(profile, function->name)) : json_null();
}

CODE_FIELD(inlined)
{
    const struct function *function = code_group_function(profile, group);
    return function && function->inlined ? json_true() : NULL;
}

CODE_FIELD(offset)
{
    uint64_t distance;
    return code_group_offset(profile, group, &distance) ? json_integer((json_int_t)distance) : json_null();
}

CODE_FIELD(module)
{
    string_id path = group->module == NO_MODULE ? 0 : profile_module(profile, group->module)->path;
    return path ? json_text(profile_string(profile, path)) : json_null();
}

CODE_FIELD(line)
{
    SCOPED_MEMORY char *text = code_group_line(profile, group);
    return text ? json_text(text) : json_null();
}

// With the key ip, a script's line stands in for its address.
CODE_FIELD(script_line)
{
    return code_group_language(profile, group) ? line_of(profile, group) : NULL;
}

CODE_FIELD(language)
{
    const char *name = code_group_language(profile, group);
    return name ? json_string(name) : json_null();
}

static json_t *label(const struct histogram *histogram, const struct histogram_row *row,
                     const struct named_key *key)
{
    struct label found = histogram_label(histogram, row, key);
    if (label_is_number(histogram->profile, key->key, found))
        return key_has_form(key->key, FORM_TIME) ? json_real(label_seconds(histogram->profile, found))
                                                 : json_integer((json_int_t)found.number);
    SCOPED_MEMORY char *text = label_text(histogram->profile, key->key, found);
    return text ? json_text(text) : json_null();
}

static json_t *data_source(const struct histogram *histogram, const struct histogram_row *row,
                           const struct named_key *key)
{
    struct label found = histogram_label(histogram, row, key);
    return found.name && !found.text ? hexadecimal(found.number) : json_null();
}

// A label from another program's profile gets a prefix if its name would overwrite one of ktally's own
// members.
static char *label_field_name(const struct profile *profile, const struct named_key *key)
{
    static const char *const taken[] = {"counts",
                                        "weights",
                                        "inclusive",
                                        "inclusive_weights",
                                        "offset",
                                        "inlined",
                                        "data_src",
                                        "old",
                                        "new",
                                        "change",
                                        "noise",
                                        "significant",
                                        "old_weight",
                                        "new_weight",
                                        "inclusive_weight",
                                        "old_amount",
                                        "new_amount",
                                        "amount_noise",
                                        "amount_significant"};
    SCOPED_MEMORY char *name = text_printable(key->name);
    bool is_taken = strcmp(name, "language") == 0 && profile_has_scripts(profile);
    is_taken |= profile->hist && is_distribution_member(name);
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        is_taken |= strcmp(name, taken[i]) == 0;
    FOR_EACH_VALUE (kind, ~BASIC_VALUES)
        is_taken |= strcmp(name, value_types[kind].name) == 0;
    return is_taken ? format_string("label:%s", name) : TAKE(name);
}

static void add_code_fields(field_list *fields, const struct histogram *histogram)
{
    key_set keys = histogram->groups.keys;
    bool by_ip = keys & KEY_BIT(KEY_IP), by_func = keys & KEY_BIT(KEY_FUNC),
         by_line = keys & KEY_BIT(KEY_LINE);
    bool has_scripts = profile_has_scripts(histogram->profile);
    const struct {
        bool wanted;
        const char *name;
        __typeof__(fields->items->value) value;
    } candidates[] = {
        {by_func, "ip", by_ip ? ip : range_start},
        {by_func, "func", func},
        {by_ip, "offset", offset},
        {by_func && !by_ip && histogram->profile->has_stacks, "inlined", inlined},
        {keys & KEY_BIT(KEY_MODULE), "module", module},
        {by_line || (by_ip && has_scripts), "line", by_line ? line : script_line},
        {(keys & KEY_BIT(KEY_MODULE)) && has_scripts, "language", language},
    };
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (candidates[i].wanted)
            array_push(fields, (struct field){copy_string(candidates[i].name), NULL, candidates[i].value});
}

field_list fields_of(const struct histogram *histogram)
{
    field_list fields = {0};
    array_each (key, &histogram->label_keys) {
        array_push(&fields, (struct field){label_field_name(histogram->profile, key), key, label});
        if (key_has_form(key->key, FORM_MEM_ACCESS))
            array_push(&fields, (struct field){copy_string("data_src"), key, data_source});
    }
    add_code_fields(&fields, histogram);
    return fields;
}

void fields_free(field_list *fields)
{
    array_each (field, fields)
        free(field->name);
    array_free(fields);
}

void fields_add_members(const field_list *fields, const struct histogram *histogram,
                        const struct histogram_row *row, json_t *object)
{
    array_each (field, fields) {
        json_t *value = field->value(histogram, row, field->key);
        if (value)
            json_object_set_new(object, field->name, value);
    }
}

void fields_put_csv_names(const field_list *fields, FILE *out)
{
    array_each (field, fields) {
        putc(',', out);
        put_csv_field(field->name, out);
    }
}

void fields_put_csv_values(const field_list *fields, const struct histogram *histogram,
                           const struct histogram_row *row, FILE *out)
{
    array_each (field, fields) {
        json_auto_t *value = field->value(histogram, row, field->key);
        putc(',', out);
        // Quotes tell a field's empty string from null.
        if (json_is_string(value) && !json_string_length(value) &&
            profile_find_field(histogram->profile, field->name))
            fputs("\"\"", out);
        else if (json_is_string(value))
            put_csv_field(json_string_value(value), out);
        else if (value && !json_is_null(value))
            put_json(json_incref(value), out);
    }
}

void fields_put_csv_header(const field_list *fields, FILE *out)
{
    fields_put_csv_names(fields, out);
    putc('\n', out);
}

void fields_put_csv_row(const field_list *fields, const struct histogram *histogram,
                        const struct histogram_row *row, FILE *out)
{
    fields_put_csv_values(fields, histogram, row, out);
    putc('\n', out);
}
