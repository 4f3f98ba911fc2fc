// Finds the return type, the template arguments and the parameters in a function's name. One set of rules
// serves all languages, since a profile does not say which one a native name is from.
#include "profile/name_syntax.h"

#include <ctype.h>

#include "base/array.h"
#include "base/shared_name.h"
#include "base/text.h"

struct open_bracket {
    uint32_t place;
    uint32_t first_comma; // in `commas`
    bool starts_list;
};

struct parser {
    struct name_syntax *name;
    ARRAY(struct open_bracket) brackets;
    ARRAY(uint32_t) commas;  // of the brackets that are open
    uint32_t after_operator; // where the last operator's name ended
};

bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || (byte & 0x80);
}

// Returns the length of a name such as "operator<<" at this place, or 0. For "operator new" and conversions,
// that is only the first word.
static uint32_t operator_length(const char *text, uint32_t place)
{
    static const char word[] = "operator";
    static const char *const signs[] = {"()",  "[]", "<=>", "<<=", "<<",  "<=", "< ", "<",
                                        ">>=", ">>", ">=",  ">",   "->*", "->", ","};
    if (text[place] != 'o' || !starts_with(text + place, word) || (place && is_word_byte(text[place - 1])))
        return 0;
    const char *sign = text + place + strlen(word);
    if (is_word_byte(*sign))
        return 0;
    size_t length = strspn(sign, "+-*/%^&|~!=");
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (starts_with(sign, signs[i])) {
            length = strlen(signs[i]);
            break;
        }
    }
    // The demangler puts a space between << and the template arguments.
    return (uint32_t)(strlen(word) + length + (length && starts_with(sign + length, " <")));
}

// Other brackets hold a part of the name itself, as in "(anonymous namespace)::f", "Shop.<init>",
// "<Vec as Drop>::drop", "main.(*Shop).Serve" and "f() [clone .cold]".
static bool starts_list(const struct parser *parser, uint32_t place)
{
    const char *here = parser->name->text + place;
    if (!place || *here == '{' || starts_with(here, "[abi:") || starts_with(here, "(anonymous "))
        return false;
    if (place == parser->after_operator || is_word_byte(here[-1]))
        return true;
    if (*here == '<')
        return here[-1] == ']' || (here[-1] == ':' && !starts_with(here, "<impl "));
    if (*here == '(' && here[-1] == ' ')
        return place >= strlen("decltype ") && starts_with(here - strlen("decltype "), "decltype ");
    return *here == '(' && strchr(">])", here[-1]);
}

static int innermost_bracket(const struct parser *parser)
{
    size_t count = parser->brackets.count;
    return count ? parser->name->text[parser->brackets.items[count - 1].place] : '\0';
}

static void close_bracket(struct parser *parser, char opening, uint32_t place)
{
    // What is still open inside other brackets was a less-than sign.
    while (opening != '<' && innermost_bracket(parser) == '<')
        parser->commas.count = parser->brackets.items[--parser->brackets.count].first_comma;
    if (!parser->brackets.count || innermost_bracket(parser) != opening)
        return;
    struct open_bracket bracket = parser->brackets.items[--parser->brackets.count];
    if (bracket.starts_list && place > bracket.place + 1) {
        uint32_t previous = bracket.place;
        for (size_t i = bracket.first_comma; i < parser->commas.count; i++)
            previous = parser->name->argument_ends[previous] = parser->commas.items[i];
        parser->name->argument_ends[previous] = place;
    }
    parser->commas.count = bracket.first_comma;
}

static void find_lists(struct name_syntax *name)
{
    static const char openings[] = "<([{", closings[] = ">)]}";
    struct parser parser = {.name = name};
    for (uint32_t place = 0; place < name->length; place++) {
        char byte = name->text[place];
        int before = place ? name->text[place - 1] : 0;
        uint32_t skipped = operator_length(name->text, place);
        if (skipped) {
            parser.after_operator = place + skipped;
            place += skipped - 1;
        } else if (is_word_byte(byte)) {
            while (is_word_byte(name->text[place + 1]))
                place++;
        } else if (byte == '>' && before == '-') {
            continue;
        } else if (byte == '<' && before == ')' && place != parser.after_operator) {
            place += name->text[place + 1] == '<'; // an expression compares or shifts
        } else if (strchr(openings, byte)) {
            array_push(&parser.brackets, (struct open_bracket){place, (uint32_t)parser.commas.count,
                                                               starts_list(&parser, place)});
        } else if (strchr(closings, byte)) {
            close_bracket(&parser, openings[strchr(closings, byte) - closings], place);
        } else if (byte == ',') {
            array_push(&parser.commas, place);
        }
    }
    array_free(&parser.brackets);
    array_free(&parser.commas);
}

uint32_t name_list_end(const struct name_syntax *name, uint32_t place)
{
    while (name->argument_ends[place])
        place = name->argument_ends[place];
    return place;
}

// Only a function template has its return type in its name. The type ends at the last space before the
// function's own name.
static uint32_t return_type_length(const struct name_syntax *name)
{
    static const char anonymous[] = "(anonymous namespace)";
    const char *text = name->text;
    uint32_t length = 0;
    bool is_in_own_name = false;
    if (!strstr(text, ">("))
        return 0;
    for (uint32_t place = 0; place < name->length; place = name_list_end(name, place) + 1) {
        if (text[place] == '(' && starts_with(text + place, anonymous)) {
            place += strlen(anonymous) - 1;
        } else if (text[place] == '(' && place && text[place - 1] == '>') {
            return length;
        } else if (strchr("(<[", text[place]) && !name->argument_ends[place] && !is_in_own_name &&
                   (!place || strchr(" :", text[place - 1]))) {
            return 0; // The name is inside the type, as with a pointer to a function, or it is not C++.
        } else if (operator_length(text, place) || (text[place] == '(' && place && text[place - 1] != ' ')) {
            is_in_own_name = true;
        } else if (text[place] == ' ' && !is_in_own_name) {
            length = place + 1;
        }
    }
    return 0;
}

struct name_syntax name_syntax_of(const char *text)
{
    struct name_syntax name = {.text = text, .length = (uint32_t)strlen(text)};
    name.argument_ends = allocate((size_t)name.length + 1, sizeof *name.argument_ends);
    find_lists(&name);
    name.start = is_shared_name(text) ? 0 : return_type_length(&name);
    return name;
}

void name_syntax_free(struct name_syntax *name)
{
    free(name->argument_ends);
}

size_t stable_name_length(const char *name)
{
    static const char *const marks[] = {".constprop.", ".isra.", ".part.", ".cold.", ".lto_priv.", ".llvm."};
    static const char cold[] = ".cold", hash[] = "::h0123456789abcdef";
    size_t length = strlen(name);
    if (length > strlen(cold) && strcmp(name + length - strlen(cold), cold) == 0)
        length -= strlen(cold);
    const char *tail = length > strlen(hash) ? name + length - strlen(hash) : "";
    if (strncmp(tail, "::h", 3) == 0 && strspn(tail + 3, "0123456789abcdef") == strlen(hash) - 3)
        length -= strlen(hash);
    const char *found = strstr(name, " [clone .");
    length = found ? (size_t)(found - name) : length;
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        found = strstr(name, marks[i]);
        if (found && found > name && found < name + length && isdigit((unsigned char)found[strlen(marks[i])]))
            length = (size_t)(found - name);
    }
    return length;
}
