// Annotates a script's function with its source lines. A profile has no checksum of a script, so the file's
// text is shown only if it fits what the profile knows.
#include "report/annotate/script.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "profile/script_frames.h"
#include "report/annotate/definitions.h"
#include "report/escape.h"

enum {
    LONGEST_TEXT = 300
};

// Returns the function's last line, or 0 if the file does not define it where the profile says.
static uint64_t find_end(const struct profile *profile, const struct function *function,
                         const struct line_text *file)
{
    static function_end_finder *const finders[MODULE_KINDS] = {
#define X(id, name, ...) [MODULE_##id] = name##_function_end,
        LANGUAGES(X)
#undef X
    };
    SCOPED_MEMORY char *name = copy_string(profile_string(profile, function->name));
    *(strstr(name, APPROXIMATE_MARK) ?: strchr(name, '\0')) = '\0';
    uint64_t end = finders[profile_module(profile, function->module)->kind](file, name, function->start);
    if (!end)
        fail("does not define %.200s at line %" PRIu64, name, function->start);
    return end;
}

// Almost any file fits a name such as <module>, so then the file's other functions must fit too.
static bool check_neighbours(const struct profile *profile, const struct function *function,
                             const struct line_text *file)
{
    if (*profile_string(profile, function->name) != '<')
        return true;
    for (uint32_t id = 0; id < interner_count(&profile->functions); id++)
        if (profile_function(profile, id)->module == function->module &&
            !find_end(profile, profile_function(profile, id), file))
            return false;
    return true;
}

static bool check_hits(const hit_list *hits, const struct line_text *file)
{
    array_each (hit, hits) {
        const char *line = line_text_at(file, hit->address) ?: "";
        // A file's top level is entered at line 1, whatever that holds.
        if (hit->address > 1 && !line[strspn(line, " ")])
            return fail("has no code at line %" PRIu64 ", which was sampled", hit->address);
    }
    return true;
}

static void add_line(struct annotation *annotation, uint64_t number, const char *text)
{
    array_push(&annotation->instructions,
               (struct annotated){
                   .instruction = {.address = number, .size = 1, .text = text_shortened(text, LONGEST_TEXT)},
                   .jumps_to = NO_INSTRUCTION});
}

static bool add_lines(struct annotation *annotation, const struct profile *profile,
                      const struct function *function, const hit_list *hits, const struct line_text *file)
{
    if (file->why_not)
        return fail("%s", file->why_not);
    uint64_t first = MAX(function->start, 1), last = find_end(profile, function, file);
    if (!last || !check_neighbours(profile, function, file) || !check_hits(hits, file))
        return false;
    array_each (hit, hits) {
        first = hit->address ? MIN(first, hit->address) : first;
        last = MAX(last, hit->address);
    }
    if (hits->count && !hits->items[0].address)
        add_line(annotation, 0, "[unknown line]");
    for (uint64_t number = first; number <= last; number++)
        add_line(annotation, number, line_text_at(file, number));
    return true;
}

static bool is_from_elsewhere(const struct profile *profile)
{
    struct utsname machine;
    return profile->host &&
           (uname(&machine) != 0 || strcmp(profile_string(profile, profile->host), machine.nodename) != 0);
}

void annotation_read_script(struct annotation *annotation, const struct annotator *annotator,
                            const struct profile *profile, uint32_t function, const hit_list *hits)
{
    SCOPED(line_text_free)
    struct line_text file = *annotation->path == '<'
                                ? (struct line_text){.why_not = "is not a file"}
                                : line_text_of_script(annotation->path, annotator->symfs, profile->start_ns,
                                                      is_from_elsewhere(profile));
    annotation->has_code = add_lines(annotation, profile, profile_function(profile, function), hits, &file);
    if (!annotation->has_code)
        array_push(&annotation->notes,
                   format_string("no source text: '%s' %s", annotation->path, error_message()));
}
