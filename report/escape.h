// Names are chosen by other users. Each of these keeps one from being read as anything but text.
#pragma once

#include <stdio.h>

#include "base/json_text.h"

void put_printable(const char *text, FILE *out);

// Quoted where needed, and behind an apostrophe if a spreadsheet would take it for a formula.
void put_csv_field(const char *text, FILE *out);

// For content and quoted attributes, in XML or HTML.
void put_markup(const char *text, FILE *out);

// Prints the value on one line, in ASCII, and releases it.
void put_json(json_t *value, FILE *out);

// At most `longest` bytes of whole characters, and "..." if there were more. The caller frees it.
char *text_shortened(const char *text, size_t longest);

// put_markup for a name, which may be of any length.
void put_markup_name(const char *name, FILE *out);
