// Escapes text for each format. Text is first made printable (base/text.h), and then the format's own special
// characters are escaped.
#include "report/escape.h"

#include <stdbool.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    LONGEST_NAME = 400
};

void put_printable(const char *text, FILE *out)
{
    SCOPED_MEMORY char *printable = text_printable(text);
    fputs(printable, out);
}

static bool starts_formula(const char *text)
{
    text += strspn(text, " ");
    return *text && strchr("=+-@", *text);
}

void put_csv_field(const char *text, FILE *out)
{
    SCOPED_MEMORY char *printable = text_printable(text);
    const char *quote = strpbrk(printable, ",;\"") ? "\"" : "";
    fprintf(out, "%s%s", quote, starts_formula(printable) ? "'" : "");
    for (const char *next = printable; *next; next++) {
        putc(*next, out);
        if (*next == '"')
            putc('"', out);
        // Where the list separator is a semicolon, a spreadsheet starts a cell here despite the quotes.
        if (*next == ';' && starts_formula(next + 1 + strspn(next + 1, "\"")))
            putc('\'', out);
    }
    fputs(quote, out);
}

void put_markup(const char *text, FILE *out)
{
    SCOPED_MEMORY char *printable = text_printable(text);
    for (const char *next = printable; *next; next++) {
        if (strchr("<>&\"'", *next))
            fprintf(out, "&#%d;", *next);
        else
            putc(*next, out);
    }
}

void put_json(json_t *value, FILE *out)
{
    if (!value)
        out_of_memory();
    if (json_dumpf(value, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15)) != 0 &&
        !ferror(out))
        out_of_memory();
    json_decref(value);
}

char *text_shortened(const char *text, size_t longest)
{
    size_t length = strnlen(text, longest);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    return format_string("%.*s%s", (int)length, text, text[length] ? "..." : "");
}

void put_markup_name(const char *name, FILE *out)
{
    SCOPED_MEMORY char *start = text_shortened(name, LONGEST_NAME);
    put_markup(start, out);
}
