// Measures and prints the columns of a table's keys. A column is as wide as its widest cell, counted in
// characters, up to a limit.
#include "report/key_columns.h"

#include <inttypes.h>

#include "base/text.h"
#include "profile/probe_fields.h"
#include "report/names.h"

enum {
    ADDRESS_WIDTH = 18,
    WIDEST_COLUMN = 72 // one long name must not push every row off the screen
};

static void add_column(struct key_columns *columns, const char *title, enum key key,
                       const struct named_key *label)
{
    const struct profile_field *field = profile_find_field(columns->histogram->profile, title);
    array_push(&columns->columns,
               (struct key_column){title, key, label, key == KEY_IP ? ADDRESS_WIDTH : strlen(title),
                                   field && !field->is_text});
}

struct key_columns key_columns_of(const struct histogram *histogram)
{
    struct key_columns columns = {.histogram = histogram};
    key_set keys = histogram->groups.keys;
    array_each (label, &histogram->label_keys)
        add_column(&columns, label->name, label->key, label);
    if (keys & KEY_BIT(KEY_IP))
        add_column(&columns, "code addr", KEY_IP, NULL);
    if (keys & KEY_BIT(KEY_FUNC))
        add_column(&columns, "symbol", KEY_FUNC, NULL);
    if (histogram->keys & KEY_BIT(KEY_MODULE))
        add_column(&columns, "module", KEY_MODULE, NULL);
    if (keys & KEY_BIT(KEY_LINE))
        add_column(&columns, "line", KEY_LINE, NULL);
    return columns;
}

void key_columns_free(struct key_columns *columns)
{
    array_free(&columns->columns);
    code_match_free(&columns->marked_as_self);
    columns->marked_as_self = (struct code_match){0};
}

void key_columns_mark_self(struct key_columns *columns, const char *name)
{
    if (name)
        columns->marked_as_self = code_matching_name(columns->histogram->profile, name);
}

static char *symbol_cell(const struct key_columns *columns, const struct code_group *group)
{
    SCOPED_MEMORY char *symbol = code_group_symbol(&columns->histogram->groups, group);
    const bool *is_self = columns->marked_as_self.functions;
    return is_self && group->function != NO_FUNCTION && is_self[group->function]
               ? format_string("%s (self)", symbol)
               : TAKE(symbol);
}

static char *raw_cell(const struct key_columns *columns, const struct key_column *column,
                      const struct histogram_row *row)
{
    const struct histogram *histogram = columns->histogram;
    const struct profile *profile = histogram->profile;
    const struct code_group *group = code_groups_get(&histogram->groups, row->group);
    if (column->label)
        return label_text_or_dash(profile, column->key, histogram_label(histogram, row, column->label));
    if (column->key == KEY_FUNC)
        return symbol_cell(columns, group);
    if (column->key == KEY_LINE)
        return code_group_line(profile, group) ?: copy_string("[unknown]");
    if (group->module == NO_MODULE)
        return NULL;
    if (column->key == KEY_IP && code_group_language(profile, group))
        return group->line ? format_string("line %" PRIu32, group->line) : NULL;
    if (column->key == KEY_IP)
        return format_string("0x%016" PRIx64, shown_address(profile, group->module, group->address));
    return copy_string(profile_string(profile, profile_module(profile, group->module)->path));
}

char *key_columns_cell(const struct key_columns *columns, const struct key_column *column,
                       const struct histogram_row *row)
{
    SCOPED_MEMORY char *raw = row ? raw_cell(columns, column, row) : copy_string(column->title);
    return text_printable(raw && *raw ? raw : "-");
}

static size_t character_count(const char *utf8)
{
    size_t count = 0;
    for (; *utf8; utf8++)
        count += (*utf8 & 0xc0) != 0x80;
    return count;
}

static bool key_column_aligns_right(const struct key_column *column)
{
    return column->is_numeric_field || column->key == KEY_IP ||
           key_has_form(column->key, FORM_NUMBER | FORM_ADDRESS | FORM_TIME);
}

static bool needs_padding(const struct key_columns *columns, const struct key_column *column)
{
    return key_column_aligns_right(column) || column + 1 < columns->columns.items + columns->columns.count;
}

void key_columns_fit(struct key_columns *columns, const struct histogram_row *row)
{
    array_each (column, &columns->columns) {
        if (column->key == KEY_IP || !needs_padding(columns, column))
            continue;
        SCOPED_MEMORY char *text = key_columns_cell(columns, column, row);
        size_t width = character_count(text);
        if (width > column->width && width <= WIDEST_COLUMN)
            column->width = width;
    }
}

void key_columns_print(const struct key_columns *columns, const struct histogram_row *row, FILE *out)
{
    array_each (column, &columns->columns) {
        SCOPED_MEMORY char *text = key_columns_cell(columns, column, row);
        size_t width = character_count(text);
        int padding =
            width < column->width && needs_padding(columns, column) ? (int)(column->width - width) : 0;
        if (key_column_aligns_right(column))
            fprintf(out, " %*s%s", padding, "", text);
        else
            fprintf(out, " %s%*s", text, padding, "");
    }
    putc('\n', out);
}
