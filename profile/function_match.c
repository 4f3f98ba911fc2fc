// Finds the functions that fit a name which the user typed. A printed name is taken apart from its end, as
// report/names.c put it together. "f<g>" may be a template or a function in a module, so both readings are
// tried.
#include "profile/function_match.h"

#include <ctype.h>
#include <inttypes.h>
#include <regex.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/shared_name.h"
#include "base/spelling.h"
#include "base/text.h"
#include "profile/name_fit.h"
#include "profile/script_frames.h"

static bool ends_with(const char *text, size_t length, const char *ending)
{
    return length >= strlen(ending) && memcmp(text + length - strlen(ending), ending, strlen(ending)) == 0;
}

static void cut_ending(char *text, const char *ending)
{
    if (ends_with(text, strlen(text), ending))
        text[strlen(text) - strlen(ending)] = '\0';
}

// Cuts off the mark and the number after it, if the text ends so.
static bool cut_number(char *text, const char *mark, int base, uint64_t *number)
{
    size_t start = strlen(text);
    while (start && (base == 16 ? isxdigit : isdigit)((unsigned char)text[start - 1]))
        start--;
    if (!text[start] || !ends_with(text, start, mark))
        return false;
    *number = strtoull(text + start, NULL, base);
    text[start - strlen(mark)] = '\0';
    return true;
}

// Returns the text without the marks that reports put after a name, and without a frame's line number.
static char *without_marks(const char *typed)
{
    char *text = copy_string(typed);
    cut_ending(text, " (self)");
    cut_ending(text, " (recursive)");
    cut_ending(text, " (inlined)");
    cut_ending(text, "_[k]");
    SCOPED_MEMORY char *frame = copy_string(text);
    cut_ending(frame, ")");
    if (strlen(frame) < strlen(text) && cut_number(frame, ":", 10, &(uint64_t){0}))
        snprintf(text, strlen(text) + 1, "%s)", frame);
    return text;
}

// Returns what comes before "<tail>" or " (tail)" for a tail of the module's path, or NULL.
static char *before_module(const char *text, const char *path)
{
    size_t length = strlen(text);
    if (!length || !strchr(">)", text[length - 1]))
        return NULL;
    const char *opening = text[--length] == '>' ? "<" : " (";
    SCOPED_MEMORY char *printable = text_printable(path);
    for (const char *tail = printable; tail; tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL)
        if (*tail && ends_with(text, length, tail) && ends_with(text, length - strlen(tail), opening))
            return format_string("%.*s", (int)(length - strlen(tail) - strlen(opening)), text);
    return NULL;
}

// Returns what comes before the source file in a native frame such as "sort (sort.c:12)", or NULL.
static char *before_source_file(const char *typed)
{
    SCOPED_MEMORY char *text = copy_string(typed);
    cut_ending(text, "_[k]");
    cut_ending(text, ")");
    char *file = cut_number(text, ":", 10, &(uint64_t){0}) ? strrchr(text, '(') : NULL;
    return file && file > text && file[-1] == ' ' ? format_string("%.*s", (int)(file - 1 - text), text)
                                                  : NULL;
}

// One way to read the typed text.
struct reading {
    char *name; // NULL if it cannot be read so
    bool has_first_line;
    uint64_t first_line;
    // Only a name with parameters or a place singles out one function. "score" also means "score(int)".
    enum name_fit best_fit;
};

static struct reading reading_of(char *name, bool has_place)
{
    struct reading reading = {.name = name};
    if (name) {
        cut_number(name, "+0x", 16, &(uint64_t){0});
        reading.has_first_line = cut_number(name, "@", 10, &reading.first_line);
        reading.best_fit = has_place || strchr(name, '(') ? FIT_COMPLETE : FIT_PARTIAL;
    }
    return reading;
}

// Folded text writes code without a name as "[libz.so+0x3f00]", "[libz.so]" or "[jit]".
static bool names_nameless(const struct profile *profile, const char *name, uint32_t module,
                           const struct function *function)
{
    if (!name || *name != '[')
        return false;
    const char *file = basename(profile_string(profile, profile_module(profile, module)->path));
    bool has_range = function && !profile_language(profile, module);
    SCOPED_MEMORY char *shown = has_range
                                    ? format_string("[unnamed@0x%" PRIx64 "]",
                                                    profile_module(profile, module)->base + function->start)
                                    : copy_string("[unknown]");
    SCOPED_MEMORY char *folded =
        has_range ? format_string("[%s+0x%" PRIx64 "]", file, function->start) : format_string("[%s]", file);
    return strcmp(name, shown) == 0 || strcmp(name, *file == '[' ? file : folded) == 0;
}

static enum name_fit fit_function(const struct profile *profile, const struct function *function,
                                  const struct reading *reading)
{
    if (!reading->name || (reading->has_first_line && function->start != reading->first_line))
        return FIT_NONE;
    if (!function->name)
        return names_nameless(profile, reading->name, function->module, function) ? FIT_COMPLETE : FIT_NONE;
    const char *name = profile_string(profile, function->name);
    SCOPED_MEMORY char *printable = strstr(reading->name, "\\x") ? text_printable(name) : NULL;
    enum name_fit fit = name_fit(reading->name, printable ?: name);
    return MIN(fit, reading->best_fit);
}

// Code that several functions share has all of their names joined into one. Each of those is tried too.
static bool any_name_passes(const char *name, bool (*test)(const char *name, const void *wanted),
                            const void *wanted)
{
    bool passes = test(name, wanted);
    for (const char *rest = is_shared_name(name) ? name : NULL; rest && !passes;) {
        SCOPED_MEMORY char *part = shared_name_next(&rest);
        passes = test(part, wanted);
    }
    return passes;
}

static bool is_same_text(const char *name, const void *wanted)
{
    return *name && strcmp(name, wanted) == 0;
}

// The readings are one for each module, and then two that hold for all.
static enum name_fit best_fit(const struct profile *profile, const struct function *function,
                              const char *typed, const struct reading *readings)
{
    const struct reading *general = &readings[profile->modules.count];
    const struct reading *tried[] = {&readings[function->module], general, general + 1};
    enum name_fit best = FIT_NONE;
    if (is_same_text(profile_string(profile, function->name), typed) ||
        any_name_passes(profile_string(profile, function->system_name), is_same_text, typed))
        best = general->best_fit;
    for (size_t i = 0; i < COUNT_OF(tried) - (profile_language(profile, function->module) != NULL); i++) {
        enum name_fit fit = fit_function(profile, function, tried[i]);
        best = MAX(best, fit);
    }
    return best;
}

// Marks the functions that fit best, and the modules whose code outside all functions is meant.
static void find_named(const struct profile *profile, const char *typed, bool *functions, bool *modules)
{
    size_t module_count = profile->modules.count;
    SCOPED_MEMORY char *text = without_marks(typed);
    SCOPED_MEMORY struct reading *readings = allocate(module_count + 2, sizeof *readings);
    readings[module_count] = reading_of(copy_string(text), false);
    readings[module_count + 1] = reading_of(before_source_file(typed), true);
    for (uint32_t id = 0; id < module_count; id++) {
        readings[id] =
            reading_of(before_module(text, profile_string(profile, profile_module(profile, id)->path)), true);
        modules[id] =
            names_nameless(profile, text, id, NULL) || names_nameless(profile, readings[id].name, id, NULL);
    }
    uint32_t count = interner_count(&profile->functions);
    SCOPED_MEMORY enum name_fit *fits = allocate(count, sizeof *fits);
    enum name_fit best = FIT_UNQUALIFIED;
    for (uint32_t id = 0; id < count; id++) {
        fits[id] = best_fit(profile, profile_function(profile, id), typed, readings);
        best = MAX(best, fits[id]);
    }
    for (uint32_t id = 0; id < count; id++)
        functions[id] = fits[id] == best;
    for (size_t i = 0; i < module_count + 2; i++)
        free(readings[i].name);
}

// Adds the frames of the selected functions, and those outside all functions in `modules`, which may be NULL.
static void select_frames(const struct profile *profile, const bool *modules, struct code_match *match)
{
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++) {
        const struct location *location = profile_location(profile, id);
        struct selected_frames *frames = &match->locations[id];
        size_t count;
        const struct line *lines = profile_lines(profile, location->lines, &count);
        for (uint32_t i = 0; i < MAX(count, 1); i++) {
            uint32_t function = count ? lines[i].function : NO_FUNCTION;
            if (function == NO_FUNCTION ? modules && modules[location->module] : match->functions[function])
                *frames = (struct selected_frames){MIN(frames->innermost ?: i + 1, i + 1),
                                                   MAX(frames->outermost, i + 1)};
        }
    }
}

struct code_match code_matching_name(const struct profile *profile, const char *name)
{
    struct code_match match = {
        .functions = allocate(interner_count(&profile->functions), sizeof *match.functions),
        .locations = allocate(interner_count(&profile->locations), sizeof *match.locations),
        .has_truncation = strcmp(name, "[truncated]") == 0,
        .has_empty_stacks = strcmp(name, "[none]") == 0,
    };
    SCOPED_MEMORY bool *modules = allocate(profile->modules.count, sizeof *modules);
    find_named(profile, name, match.functions, modules);
    select_frames(profile, modules, &match);
    return match;
}

void code_match_free(struct code_match *match)
{
    free(match->functions);
    free(match->locations);
}

static bool selects_code(const struct profile *profile, const struct code_match *match)
{
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++)
        if (match->locations[id].outermost)
            return true;
    return false;
}

// As a regular expression, each of these would match nearly every name, so it is never taken for one.
static bool is_bracketed_name(const char *text)
{
    static const char *const starts[] = {"[truncated]", "[none]", "[unnamed@", "[unknown]",
                                         "[jit]",       "[vdso]", SHARED_MARK};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strncmp(text, starts[i], strlen(starts[i])) == 0)
            return true;
    return *text == '[' && strstr(text, "+0x");
}

// As a regular expression, "score(...)" would match "score_all" in a profile that lacks the function.
static bool is_short_name(const char *text)
{
    static const char *const folds[] = {"(" FOLD_MARK ")", "<" FOLD_MARK ">", " " FOLD_MARK ")",
                                        " " FOLD_MARK ">"};
    for (size_t i = 0; i < COUNT_OF(folds); i++)
        if (strstr(text, folds[i]))
            return !strchr(text, '|');
    return false;
}

// Whether text that is no regular expression could be the name of a function, in some other profile.
static bool could_be_name(const char *text)
{
    int open = 0;
    for (const char *next = text; *next; next++)
        open += (strchr("([{", *next) != NULL) - (strchr(")]}", *next) != NULL);
    return !open && (is_word_byte(*text) || strchr("(<~", *text));
}

static bool fits_pattern(const char *name, const void *regex)
{
    return regexec(regex, name, 0, NULL, 0) == 0;
}

bool code_matching_pattern(const struct profile *profile, const char *what, const char *pattern,
                           struct code_match *match)
{
    *match = code_matching_name(profile, pattern);
    if (is_bracketed_name(pattern) || is_short_name(pattern) ||
        (strpbrk(pattern, "([{*+?|") && selects_code(profile, match)))
        return true;
    regex_t regex;
    int error = regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB);
    if (error) {
        char cause[128];
        regerror(error, &regex, cause, sizeof cause);
        return could_be_name(pattern) ||
               fail_usage("%s: '%s' is not a regular expression (%s); put \\ before a literal ( [ { * + or ?",
                          what, pattern, cause);
    }
    for (uint32_t id = 0; id < interner_count(&profile->functions); id++) {
        string_id name = profile_function(profile, id)->name;
        match->functions[id] |= name && any_name_passes(profile_string(profile, name), fits_pattern, &regex);
    }
    regfree(&regex);
    select_frames(profile, NULL, match);
    return true;
}

const char *nearest_function_name(const struct profile *profile, const char *name)
{
    struct spelling spelling = {.typed = name};
    for (uint32_t id = 0; id < interner_count(&profile->functions); id++)
        spelling_offer(&spelling, profile_string(profile, profile_function(profile, id)->name));
    return spelling.nearest;
}
