// Reads the text of `perf script`, a line at a time. A sample is one line, or a heading with a frame on each
// line below it and then an empty line. Any line that is neither part of a sample nor known to hold none is
// refused.
#include "profile/perf_text.h"

#include "base/error.h"
#include "base/text.h"
#include "profile/limits.h"
#include "profile/perf_text_samples.h"
#include "profile/perf_text_stack.h"

#define HEADER_START "# captured on"
#define HEADER_END "# ========"

enum {
    LINES_TO_JUDGE = 8
};

// The fields that all headings must agree in. A stray line, such as a warning of perf's, does not.
enum {
    HAS_TASK = 1,
    HAS_TIME = 2,
    HAS_EVENT = 4,
    HAS_NO_HEADING = 8, // With -F ip,sym, an empty line stands before each call chain.
};

enum line_kind {
    LINE_OTHER,
    LINE_HEADING,
    LINE_WITH_SAMPLE, // a heading that has the instruction
    LINE_FRAME,
    LINE_RECORD,
};

struct perf_text {
    struct profile *profile;
    struct perf_samples samples;
    ARRAY(char) line;
    size_t line_number, first_sample_line;
    bool follows_return; // the last byte was a CR
    bool is_in_header;
    enum line_kind previous;
    size_t empty_lines; // since the last frame
    unsigned fields;
    bool has_modules, lacks_module; // any frame, and the last one

    bool is_in_sample, has_chain;
    struct perf_sample sample;
    perf_stack stack;
};

static bool is_blank(const char *line)
{
    // Some Windows programs end a file with Ctrl-Z.
    return !line[strspn(line, " \t\f\x1a")];
}

static bool is_comment(const char *line)
{
    return *line == '#' && !perf_has_time(line);
}

bool is_perf_text(const char *text, size_t size)
{
    SCOPED_MEMORY char *copy = memcpy(allocate(size + 1, 1), text, size);
    char *rest = copy + byte_order_mark_length(copy);
    for (size_t judged = 0; rest && judged < LINES_TO_JUDGE;) {
        const char *line = strsep(&rest, "\r\n");
        if (starts_with(line, HEADER_START))
            return true;
        if (is_blank(line) || *line == '#')
            continue;
        if (perf_is_telling_line(line))
            return true;
        judged++;
    }
    return false;
}

struct perf_text *perf_text_new(struct profile *profile)
{
    struct perf_text *reader = allocate(1, sizeof *reader);
    reader->profile = profile;
    return reader;
}

void perf_text_free(struct perf_text *reader)
{
    if (!reader)
        return;
    perf_samples_free(&reader->samples);
    array_free(&reader->line);
    array_free(&reader->stack);
    free(reader);
}

static bool end_sample(struct perf_text *reader)
{
    if (!reader->is_in_sample)
        return true;
    uint32_t stack = perf_stack_store(reader->profile, &reader->stack);
    reader->stack.count = 0;
    reader->is_in_sample = reader->has_chain = false;
    return perf_samples_add(&reader->samples, &reader->sample, stack);
}

static bool begin_sample(struct perf_text *reader, const struct perf_heading *heading, unsigned fields)
{
    if (!reader->first_sample_line) {
        reader->first_sample_line = reader->line_number;
        reader->fields = fields;
    }
    if (fields != reader->fields)
        return fail("it does not have the fields of the sample on line %zu; give the whole output of one "
                    "`perf script`, without its warnings",
                    reader->first_sample_line);
    if (!end_sample(reader))
        return false;
    reader->is_in_sample = true;
    return perf_samples_begin(&reader->samples, heading, &reader->sample);
}

static bool begin_bare_sample(struct perf_text *reader)
{
    return begin_sample(reader, &(struct perf_heading){.task = "", .event = ""}, HAS_NO_HEADING);
}

// Without headings, a sample with an empty call chain is two empty lines. `others` more belong to its
// neighbours.
static bool add_empty_chains(struct perf_text *reader, size_t others)
{
    for (; reader->empty_lines >= others + 2; reader->empty_lines -= 2)
        if (!begin_bare_sample(reader))
            return false;
    reader->empty_lines = 0;
    return true;
}

static bool add_frame(struct perf_text *reader, const struct perf_frame *frame)
{
    reader->lacks_module = !*frame->module && !frame->is_inlined;
    reader->has_modules |= *frame->module != '\0';
    reader->profile->keys |= KEY_BIT(KEY_FUNC) | (reader->has_modules ? KEY_BIT(KEY_MODULE) : 0);
    return perf_stack_push(reader->profile, &reader->stack, frame);
}

static bool read_frame(struct perf_text *reader, char *line)
{
    if (!reader->is_in_sample && reader->first_sample_line && reader->fields != HAS_NO_HEADING)
        return fail("it is a frame, but no sample starts above it; give the whole output of `perf script`");
    if (!reader->is_in_sample &&
        !(add_empty_chains(reader, reader->first_sample_line ? 2 : 1) && begin_bare_sample(reader)))
        return false;
    // What looked like the instruction in the heading of a call chain was the address of data.
    if (!reader->has_chain)
        reader->stack.count = 0;
    reader->has_chain = reader->profile->has_stacks = true;
    reader->previous = LINE_FRAME;
    struct perf_frame frame;
    return perf_split_frame(line, &frame) && add_frame(reader, &frame);
}

static void read_record(struct perf_text *reader, const char *record)
{
    static const char lost[] = PERF_RECORD_PREFIX "LOST lost ";
    if (starts_with(record, lost))
        reader->samples.lost = capped_sum(reader->samples.lost, strtoull(record + strlen(lost), NULL, 10));
    reader->previous = LINE_RECORD;
}

static bool read_heading(struct perf_text *reader, char *line)
{
    struct perf_heading heading;
    if (!perf_split_heading(line, &heading))
        return false;
    if (heading.record) {
        read_record(reader, heading.record);
        return end_sample(reader);
    }
    unsigned fields =
        (*heading.task ? HAS_TASK : 0) | (heading.has_time ? HAS_TIME : 0) | (*heading.event ? HAS_EVENT : 0);
    struct perf_frame frame;
    bool has_frame;
    if (!begin_sample(reader, &heading, fields) ||
        !perf_find_frame(heading.rest, heading.event, &frame, &has_frame))
        return false;
    reader->previous = has_frame ? LINE_WITH_SAMPLE : LINE_HEADING;
    reader->lacks_module = !*heading.rest;
    return !has_frame || add_frame(reader, &frame);
}

static void read_header_field(struct profile *profile, const char *line, const char *prefix, string_id *value)
{
    if (starts_with(line, prefix))
        *value = profile_add_string(profile, line + strlen(prefix));
}

// The header quotes the command, so not all of its lines start with '#'.
static void read_comment(struct perf_text *reader, const char *line)
{
    if (starts_with(line, HEADER_START))
        reader->is_in_header = true;
    if (starts_with(line, HEADER_END))
        reader->is_in_header = false;
    read_header_field(reader->profile, line, "# hostname : ", &reader->profile->host);
    read_header_field(reader->profile, line, "# arch : ", &reader->profile->architecture);
}

// A padded comm may start with two spaces too, but then its line has more fields, or ends in a space.
static bool is_source_line(const struct perf_text *reader, const char *line)
{
    if (strspn(line, " ") != 2)
        return false;
    return reader->fields & HAS_TIME ? !perf_has_time(line) && !perf_starts_with_address(line)
                                     : line[strlen(line) - 1] != ' ' && !perf_is_telling_line(line);
}

// An editor may have turned the tab into spaces. Only the time then tells a frame from a heading.
static bool is_frame(const struct perf_text *reader, const char *line)
{
    if (*line != ' ' && *line != '\t')
        return false;
    return (*line == '\t' || ((reader->fields & HAS_TIME) && perf_starts_with_address(line))) &&
           !perf_has_time(line);
}

static bool read_line(struct perf_text *reader, char *line)
{
    enum line_kind previous = reader->previous;
    reader->previous = LINE_OTHER;
    if (reader->is_in_header || is_comment(line)) {
        read_comment(reader, line);
        return true;
    }
    perf_cut_machine_state(line);
    if (is_blank(line)) {
        reader->empty_lines++;
        return end_sample(reader);
    }
    if (previous == LINE_RECORD && *line == '\t' && !perf_starts_with_address(line)) {
        reader->previous = LINE_RECORD;
        return true;
    }
    if ((previous == LINE_FRAME || previous == LINE_WITH_SAMPLE) && is_source_line(reader, line)) {
        perf_stack_add_source(reader->profile, &reader->stack, line + 2);
        return true;
    }
    return is_frame(reader, line) ? read_frame(reader, line) : read_heading(reader, line);
}

static bool end_line(struct perf_text *reader)
{
    size_t length = reader->line.count;
    array_push(&reader->line, '\0');
    char *line = reader->line.items;
    reader->line.count = 0;
    reader->line_number++;
    bool is_read = strlen(line) == length
                       ? read_line(reader, line + byte_order_mark_length(line))
                       : fail("it holds a zero byte, so the file is damaged; copy or make it again");
    return is_read || fail("line %zu: %s", reader->line_number, error_message());
}

bool perf_text_read(struct perf_text *reader, const char *part, size_t size)
{
    for (const char *end = part + size, *stop; part < end; part = stop + 1) {
        for (stop = part; stop < end && *stop != '\n' && *stop != '\r';)
            stop++;
        size_t length = (size_t)(stop - part);
        if (reader->line.count + length > PROFILE_MOST_RECORD_BYTES)
            return fail("line %zu: it is longer than the limit of %d MiB; shorten it",
                        reader->line_number + 1, PROFILE_MOST_RECORD_BYTES >> 20);
        memcpy(array_extend(&reader->line, length), part, length);
        bool ends_crlf = reader->follows_return && !length && *stop == '\n';
        reader->follows_return = stop < end && *stop == '\r';
        if (stop == end)
            break;
        if (!ends_crlf && !end_line(reader))
            return false;
    }
    return true;
}

bool perf_text_finish(struct perf_text *reader)
{
    bool lacks_line_end = reader->line.count;
    if (lacks_line_end && !end_line(reader))
        return false;
    bool may_be_cut = lacks_line_end && reader->previous != LINE_OTHER && reader->previous != LINE_RECORD;
    if (may_be_cut && reader->has_modules && reader->lacks_module)
        return fail("line %zu: it is cut short; copy or print the text again", reader->line_number);
    if (reader->is_in_header)
        return fail("line %zu: it ends within perf's header; copy or print the text again",
                    reader->line_number);
    if ((reader->fields == HAS_NO_HEADING && !add_empty_chains(reader, 1)) || !end_sample(reader))
        return false;
    if (!reader->first_sample_line)
        return fail("it holds no samples; give the whole output of `perf script`");
    perf_samples_store(&reader->samples, reader->profile);
    return true;
}
