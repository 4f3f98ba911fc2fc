// Takes a field's name apart. This goes by the form of a name alone. Whether an event has the field is for
// loader/events/ to say.
#include "profile/field_name.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/parse.h"

static const char *const cast_names[] = {
#define X(id, name) [CAST_##id] = (name),
    FIELD_CASTS(X)
#undef X
};

static int word_length(const char *text)
{
    int length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

// Returns the end of the name, or NULL.
static const char *scan_bare(const char *text, struct field_name *name)
{
    const char *member = strncasecmp(text, "args.", strlen("args.")) == 0     ? text + strlen("args.")
                         : strncasecmp(text, "args->", strlen("args->")) == 0 ? text + strlen("args->")
                                                                              : NULL;
    const char *word = member ?: text;
    int length = word_length(word);
    if (!length || snprintf(name->bare, sizeof name->bare, "%s%.*s", member ? "args." : "", length, word) >=
                       (int)sizeof name->bare)
        return NULL;
    for (char *letter = name->bare; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return member || fnmatch("@(arg+([0-9])|retval|duration)", name->bare, FNM_EXTMATCH) == 0 ? word + length
                                                                                              : NULL;
}

static enum field_cast cast_before(const char *text, const char *bracket)
{
    for (enum field_cast cast = CAST_NONE + 1; cast < COUNT_OF(cast_names) && *bracket == '('; cast++)
        if ((size_t)word_length(text) == strlen(cast_names[cast]) &&
            strncasecmp(text, cast_names[cast], strlen(cast_names[cast])) == 0)
            return cast;
    return CAST_NONE;
}

unsigned field_name_scan(const char *text, struct field_name *name)
{
    const char *bracket = skip_space(text + word_length(text));
    name->cast = cast_before(text, bracket);
    const char *end = scan_bare(name->cast ? skip_space(bracket + 1) : text, name);
    if (!end || (name->cast && *skip_space(end) != ')'))
        return 0;
    if (!name->cast) {
        memcpy(name->whole, name->bare, sizeof name->bare);
        return (unsigned)(end - text);
    }
    snprintf(name->whole, sizeof name->whole, "%.3s(%s)", cast_names[name->cast], name->bare);
    return (unsigned)(skip_space(end) + 1 - text);
}

bool field_name_parse(const char *text, struct field_name *name)
{
    text = skip_space(text);
    unsigned length = field_name_scan(text, name);
    return length && !*skip_space(text + length);
}
