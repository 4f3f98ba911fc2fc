// Lays out the columns on the right of a table, which show a row's keys: first the labels, then the code.
#pragma once

#include <stdio.h>

#include "profile/function_match.h"
#include "profile/histogram.h"

struct key_column {
    const char *title;
    enum key key;
    const struct named_key *label; // NULL for code
    size_t width;
    bool is_numeric_field;
};

struct key_columns {
    const struct histogram *histogram;
    ARRAY(struct key_column) columns;
    struct code_match marked_as_self;
};

struct key_columns key_columns_of(const struct histogram *histogram);
void key_columns_free(struct key_columns *columns);

// Among the callees of the named function, its own row gets the mark "(self)". The name may be NULL.
void key_columns_mark_self(struct key_columns *columns, const char *name);

// Returns the cell's printable text, or the column's title if `row` is NULL. The caller frees it.
char *key_columns_cell(const struct key_columns *columns, const struct key_column *column,
                       const struct histogram_row *row);

// Widens the columns to hold the row.
void key_columns_fit(struct key_columns *columns, const struct histogram_row *row);

// Prints the row's keys, or the titles for NULL, and ends the line.
void key_columns_print(const struct key_columns *columns, const struct histogram_row *row, FILE *out);
