// Folded text: a stack on each line, as "outermost;...;leaf COUNT".
#include <ctype.h>

#include "base/error.h"
#include "profile/readers.h"

struct folded {
    struct profile *profile;
    uint32_t no_labels;
    uint64_t total;
    struct interner frames; // as written, with the ids of their locations in `locations`
    ARRAY(uint32_t) locations, stack;
    ARRAY(char) line;
};

static char *trimmed(char *text)
{
    // Some Windows programs end a file with Ctrl-Z.
    static const char blanks[] = " \t\f\x1a";
    text += strspn(text, blanks);
    for (char *end = text + strlen(text); end > text && strchr(blanks, end[-1]);)
        *--end = '\0';
    return text;
}

static bool cut_suffix(char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    if (length <= suffix_length || strcmp(text + length - suffix_length, suffix) != 0)
        return false;
    text[length - suffix_length] = '\0';
    return true;
}

static uint32_t add_location(struct profile *profile, char *frame)
{
    struct module module = {.kind = MODULE_FILE};
    if (cut_suffix(frame, "_[k]"))
        module = (struct module){.path = profile_add_string(profile, "kernel"), .kind = MODULE_KERNEL};
    else if (cut_suffix(frame, "_[j]"))
        module = (struct module){.path = profile_add_string(profile, "[jit]"), .kind = MODULE_JIT};
    struct function function = {UNKNOWN_START, profile_add_module(profile, module),
                                profile_add_string(profile, frame), 0, false};
    struct line line = {.function = profile_add_function(profile, function)};
    return profile_add_location(profile, function.module, 0, &line, *frame ? 1 : 0);
}

static void push_frame(struct folded *folded, char *frame)
{
    uint32_t id = interner_add(&folded->frames, frame, strlen(frame));
    if (id == folded->locations.count)
        array_push(&folded->locations, add_location(folded->profile, frame));
    array_push(&folded->stack, folded->locations.items[id]);
}

// Takes the count off the end of the line. "12.0" is how some scripts print 12.
static bool cut_count(char *line, bool was_indented, uint64_t *count)
{
    char *digits = line + strlen(line), *end;
    while (digits > line && !isblank((unsigned char)digits[-1]))
        digits--;
    errno = 0;
    *count = strtoull(digits, &end, 10);
    // But "12.000" may be twelve thousand.
    if (strcmp(end, ".0") == 0 || strcmp(end, ".00") == 0)
        end += strlen(end);
    if ((digits == line && !was_indented) || !isdigit((unsigned char)*digits) || *end || errno)
        return fail(
            "'%.60s' is not a stack and a whole count; write it like 'main;work 12', or give a pprof file",
            line);
    *digits = '\0';
    return true;
}

static bool is_comment(const char *line)
{
    return line[0] == '#' && (line[1] == ' ' || !strchr(line, ';'));
}

static bool read_line(struct folded *folded, char *line)
{
    // Files that were joined have a byte-order mark at the start of each part.
    static const char mark[] = "\xef\xbb\xbf";
    line += strncmp(line, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
    // Samples with an empty stack are written as a space and the count.
    bool was_indented = isblank((unsigned char)*line);
    line = trimmed(line);
    uint64_t count;
    if (!*line || is_comment(line))
        return true;
    if (!cut_count(line, was_indented, &count))
        return false;
    if (!add_within_limit(&folded->total, count))
        return fail("the counts add up to more than 2^63; scale them down");
    folded->stack.count = 0;
    for (char *separator = line + strlen(line);
         (separator = memrchr(line, ';', (size_t)(separator - line)));) {
        *separator = '\0';
        push_frame(folded, trimmed(separator + 1));
    }
    push_frame(folded, trimmed(line));
    if (folded->stack.count > PROFILE_MOST_DEPTH)
        return fail("the stack is deeper than the limit of %d frames; shorten it", PROFILE_MOST_DEPTH);
    struct sample sample = {profile_add_stack(folded->profile, folded->stack.items, folded->stack.count),
                            folded->no_labels, false};
    if (count)
        value_add(profile_add_sample(folded->profile, sample), (struct value){count, count, 0});
    return true;
}

static bool read_span(struct folded *folded, const char *text, size_t length)
{
    if (length > PROFILE_MOST_RECORD_BYTES)
        return fail("it is longer than the limit of %d MiB; shorten it", PROFILE_MOST_RECORD_BYTES >> 20);
    if (memchr(text, '\0', length))
        return fail("it holds a zero byte, so the file is damaged; copy or make it again");
    folded->line.count = 0;
    return read_line(folded, memcpy(array_extend(&folded->line, length + 1), text, length));
}

static bool read_lines(struct folded *folded, const char *text, const char *end)
{
    for (size_t number = 1; text < end; number++) {
        const char *stop = text;
        while (stop < end && *stop != '\n' && *stop != '\r')
            stop++;
        if (number > PROFILE_MOST_RECORDS)
            return fail("it has more than the limit of %d lines; sum equal stacks first",
                        PROFILE_MOST_RECORDS);
        if (!read_span(folded, text, (size_t)(stop - text)))
            return fail("line %zu: %s", number, error_message());
        bool crlf = end - stop >= 2 && stop[0] == '\r' && stop[1] == '\n';
        text = stop < end ? stop + 1 + crlf : end;
    }
    return folded->locations.count || fail("it holds no stacks; give folded text such as 'main;work 12'");
}

bool folded_read(struct profile *profile, const char *text, size_t size)
{
    profile_add_event(profile, "samples", "count");
    profile->keys = KEY_BIT(KEY_FUNC);
    profile->has_stacks = true;
    struct folded folded = {.profile = profile, .no_labels = profile_add_labels(profile, NULL, 0)};
    bool complete = read_lines(&folded, text, text + size);
    interner_free(&folded.frames);
    array_free(&folded.locations);
    array_free(&folded.stack);
    array_free(&folded.line);
    profile_count_all_as_seen(profile);
    return complete;
}
