// The parsers ignore white space around a value, and the letter case of suffixes and units.
#include "base/parse.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/error.h"

const char *skip_space(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

static uint64_t suffix_multiplier(const char *suffix)
{
    static const char letters[] = "kmg";
    static const uint64_t multipliers[] = {1000, 1000000, 1000000000};
    if (!*skip_space(suffix))
        return 1;
    const char *letter = strchr(letters, tolower((unsigned char)*suffix));
    return letter && !*skip_space(suffix + 1) ? multipliers[letter - letters] : 0;
}

bool parse_number(const char *what, const char *text, uint64_t lowest, uint64_t highest, uint64_t *number)
{
    const char *digits = skip_space(text);
    char *end;
    errno = 0;
    uint64_t value = strtoull(digits, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
    uint64_t multiplier = suffix_multiplier(end);
    if (!isdigit((unsigned char)*digits) || errno || !multiplier ||
        __builtin_mul_overflow(value, multiplier, &value) || value < lowest || value > highest)
        return fail_usage("%s: '%s' is not valid; give a whole number from %" PRIu64 " to %" PRIu64, what,
                          text, lowest, highest);
    *number = value;
    return true;
}

// Returns the length of a unit of time in seconds, or 0 if there is no such unit.
static double unit_seconds(const char *name, size_t length)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ns", 1e-9},    {"us", 1e-6}, {"ms", 1e-3},    {"s", 1},        {"sec", 1},
                 {"seconds", 1},  {"m", 60},    {"min", 60},     {"minutes", 60}, {"h", 3600},
                 {"hours", 3600}, {"d", 86400}, {"days", 86400}, {"w", 604800}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strlen(units[i].name) == length && strncasecmp(units[i].name, name, length) == 0)
            return units[i].seconds;
    return 0;
}

bool parse_duration(const char *what, const char *text, uint64_t *ns)
{
    const double longest = 10 * 366 * 86400.0;
    double seconds = 0;
    const char *next = skip_space(text);
    while (isdigit((unsigned char)*next) || *next == '.') {
        char *end;
        double amount = strtod(next, &end);
        const char *unit = skip_space(end);
        size_t length = 0;
        while (isalpha((unsigned char)unit[length]))
            length++;
        bool bare = next == skip_space(text) && !*unit;
        double scale = bare ? 1 : unit_seconds(unit, length);
        if (end == next || scale == 0)
            break;
        seconds += amount * scale;
        next = skip_space(unit + length);
    }
    if (*next || seconds < 1e-9 || seconds > longest)
        return fail_usage(
            "%s: '%s' is not a duration above zero and within ten years; write it like 10, 1.5s, "
            "500ms, 2m or 1h",
            what, text);
    *ns = (uint64_t)(seconds * (double)NS_PER_SECOND + 0.5);
    return true;
}

bool number_list_has(const number_list *list, uint32_t number)
{
    array_each (item, list)
        if (*item == number)
            return true;
    return false;
}

bool parse_number_list(const char *what, const char *text, uint32_t lowest, uint32_t highest, bool ranges,
                       number_list *list)
{
    static const char separators[] = ", \t\r\n";
    if (!text[strspn(text, separators)])
        return fail_usage("%s: the list is empty; give numbers separated by commas", what);
    SCOPED_MEMORY char *copy = copy_string(text);
    char *rest;
    for (char *item = strtok_r(copy, separators, &rest); item; item = strtok_r(NULL, separators, &rest)) {
        char *dash = ranges ? strchr(item + 1, '-') : NULL;
        if (dash)
            *dash = '\0';
        uint64_t first = 0, last = 0;
        if (!parse_number(what, item, lowest, highest, &first) ||
            !parse_number(what, dash ? dash + 1 : item, first, highest, &last))
            return false;
        for (uint64_t number = first; number <= last; number++)
            if (!number_list_has(list, (uint32_t)number))
                array_push(list, (uint32_t)number);
    }
    return true;
}
