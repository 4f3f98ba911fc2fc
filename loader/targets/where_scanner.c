// Splits a --where expression into words, names and operators.
#include "loader/targets/where_scanner.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/read_trouble.h"

#define SPACE " \t\r\n"

static void move_to(struct scanner *scanner, const char *position)
{
    scanner->next = position + strspn(position, SPACE);
}

struct scanner scanner_start(const char *text)
{
    struct scanner scanner = {.text = text};
    move_to(&scanner, text);
    return scanner;
}

void scanner_skip(struct scanner *scanner, size_t length)
{
    move_to(scanner, scanner->next + length);
}

static bool is_in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

bool scanner_take(struct scanner *scanner, const char *token)
{
    size_t length = strlen(token);
    if (strncasecmp(scanner->next, token, length) != 0 ||
        (is_in_word(*token) && is_in_word(scanner->next[length])))
        return false;
    move_to(scanner, scanner->next + length);
    return true;
}

static char *take_text(struct scanner *scanner, size_t length, const char *expected)
{
    if (!length) {
        scanner_expected(scanner, expected);
        return NULL;
    }
    char *text = format_string("%.*s", (int)length, scanner->next);
    move_to(scanner, scanner->next + length);
    return text;
}

char *scanner_word(struct scanner *scanner, const char *expected)
{
    size_t length = 0;
    while (is_in_word(scanner->next[length]) ||
           (scanner->next[length] == '.' && isdigit((unsigned char)scanner->next[length + 1]) &&
            (!length || scanner->next[length - 1] != '.')))
        length++;
    return take_text(scanner, length, expected);
}

// Other backslashes stay, as systemd's cgroups have names such as a\x2db.
static char *take_quoted(struct scanner *scanner)
{
    char quote = *scanner->next;
    SCOPED_MEMORY char *text = allocate(strlen(scanner->next), 1);
    size_t length = 0;
    for (const char *letter = scanner->next + 1; *letter; letter++) {
        if (*letter == quote) {
            move_to(scanner, letter + 1);
            return TAKE(text);
        }
        if (*letter == '\\' && (letter[1] == quote || letter[1] == '\\'))
            letter++;
        text[length++] = *letter;
    }
    scanner_fail(scanner, scanner->next, "this string never ends; close it with %c", quote);
    return NULL;
}

char *scanner_name(struct scanner *scanner, const char *expected)
{
    if (*scanner->next == '"' || *scanner->next == '\'')
        return take_quoted(scanner);
    // Curly quotes from a word processor are refused. They would become part of the name, which nothing would
    // then match.
    if (strncmp(scanner->next, "“", strlen("“")) == 0 || strncmp(scanner->next, "‘", strlen("‘")) == 0) {
        scanner_expected(scanner, "a plain quote, \" or '");
        return NULL;
    }
    return take_text(scanner, strcspn(scanner->next, SPACE "()[]{},&|!=<>\"'"), expected);
}

bool scanner_fail(const struct scanner *scanner, const char *at, const char *format, ...)
{
    char cause[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    size_t column = 1;
    for (const char *byte = scanner->text; byte < at; byte++)
        column += (*byte & 0xc0) != 0x80;
    // A field that is missing because its file could not be read is no mistake in the expression.
    return all_were_read() && fail_usage("--where, column %zu: %s", column, cause);
}

bool scanner_expected(const struct scanner *scanner, const char *expected)
{
    if (!*scanner->next)
        return scanner_fail(scanner, scanner->next, "the expression ends early; add %s", expected);
    return scanner_fail(scanner, scanner->next, "found '%.20s'; expected %s", scanner->next, expected);
}
