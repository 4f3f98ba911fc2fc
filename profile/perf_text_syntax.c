// Splits perf's lines into their fields. A heading is `COMM PID/TID [CPU] MISC TIME: PERIOD EVENT: TRACE ADDR
// IP SYM+OFFSET (DSO)`, less any of those. A comm may hold anything, so the time or the event is found first,
// and the fields before it from right to left.
#include "profile/perf_text_syntax.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define BLANKS " \t"

// The widths of perf's columns, each with the space before it.
enum {
    ID_COLUMN = 1 + 5,
    MISC_COLUMN = 1 + 5,
    PERIOD_COLUMN = 1 + 10,
    ADDRESS_COLUMN = 1 + 16,
};

// A word, as offsets in its line. Its column starts where the word before it ends.
struct word {
    size_t column, start, end;
};

static struct word word_after(const char *line, size_t column)
{
    size_t start = column + strspn(line + column, BLANKS);
    return (struct word){column, start, start + strcspn(line + start, BLANKS)};
}

static struct word word_before(const char *line, size_t end)
{
    struct word word = {.end = end};
    while (word.end && strchr(BLANKS, line[word.end - 1]))
        word.end--;
    for (word.start = word.end; word.start && !strchr(BLANKS, line[word.start - 1]);)
        word.start--;
    for (word.column = word.start; word.column && strchr(BLANKS, line[word.column - 1]);)
        word.column--;
    return word;
}

static size_t length_of(struct word word)
{
    return word.end - word.start;
}

static size_t width_of(struct word word)
{
    return word.end - word.column;
}

static bool consists_of(const char *line, struct word word, const char *characters)
{
    return length_of(word) && strspn(line + word.start, characters) >= length_of(word);
}

static bool is_address(const char *line, struct word word)
{
    return consists_of(line, word, HEX_DIGITS) && length_of(word) < ADDRESS_COLUMN;
}

static bool fills_address_column(const char *line, struct word word)
{
    return is_address(line, word) && width_of(word) >= ADDRESS_COLUMN;
}

// After another field, the instruction's column has one more space than any other number's can have.
static bool is_surely_instruction(const char *line, struct word word)
{
    return is_address(line, word) && width_of(word) >= ADDRESS_COLUMN + (word.column ? 1U : 0U);
}

static bool is_time(const char *line, struct word word)
{
    const char *point = line + word.start + strspn(line + word.start, DIGITS);
    size_t decimals = *point == '.' ? strspn(point + 1, DIGITS) : 0;
    return point > line + word.start && (decimals == 6 || decimals == 9) && point[1 + decimals] == ':' &&
           point + decimals + 2 == line + word.end;
}

static bool find_time(const char *line, struct word *time)
{
    for (struct word word = word_after(line, 0); length_of(word); word = word_after(line, word.end)) {
        *time = word;
        if (is_time(line, word))
            return true;
    }
    return false;
}

bool perf_has_time(const char *line)
{
    struct word time;
    return find_time(line, &time);
}

bool perf_starts_with_address(const char *line)
{
    return is_address(line, word_after(line, 0));
}

static bool read_number(const char *digits, uint64_t *number)
{
    errno = 0;
    *number = strtoull(digits, NULL, 10);
    return (!errno && *number <= INT64_MAX) || fail("the number %.24s is too large; print it again", digits);
}

static bool read_time(const char *text, uint64_t *ns)
{
    const char *fraction = strchr(text, '.') + 1;
    uint64_t seconds = strtoull(text, NULL, 10);
    *ns = seconds * NS_PER_SECOND + strtoull(fraction, NULL, 10) * (strspn(fraction, DIGITS) == 6 ? 1000 : 1);
    return seconds < INT64_MAX / NS_PER_SECOND || fail("its time is too large; print it again");
}

static bool is_cpu(const char *line, struct word word)
{
    size_t digits = length_of(word) ? strspn(line + word.start + 1, DIGITS) : 0;
    return line[word.start] == '[' && digits >= 3 && digits <= 5 && digits + 2 == length_of(word) &&
           line[word.end - 1] == ']';
}

static bool is_record(const char *line, struct word word)
{
    return starts_with(line + word.start, PERF_RECORD_PREFIX);
}

static bool ends_in_colon(const char *line, struct word word)
{
    return length_of(word) > 1 && line[word.end - 1] == ':';
}

// Reads "12" or "-1", which perf prints for a task that has gone. Returns what follows, or NULL.
static const char *read_id(const char *text, int64_t *id)
{
    size_t length = strncmp(text, "-1", 2) == 0 ? 2 : strspn(text, DIGITS);
    *id = strtoll(text, NULL, 10);
    return length && length <= 10 ? text + length : NULL;
}

static struct perf_task split_task_before(const char *text, size_t end)
{
    struct word ids = word_before(text, end);
    struct perf_task task = {.comm_length = (int)ids.column};
    const char *next = read_id(text + ids.start, &task.tid);
    if (next && *next == '/') {
        task.pid = task.tid;
        task.has_pid = true;
        next = read_id(next + 1, &task.tid);
    }
    if (next != text + ids.end)
        return (struct perf_task){.comm_length = (int)ids.end};
    task.has_tid = true;
    task.has_sure_tid = task.has_pid || width_of(ids) >= ID_COLUMN || length_of(ids) > 2 || !ids.column;
    return task;
}

struct perf_task perf_split_task(const char *task)
{
    return split_task_before(task, strlen(task));
}

// Takes the CPU and the flags of -F misc off the fields that end at `end`. Returns where the task ends.
static size_t take_cpu(const char *line, size_t end, struct perf_heading *heading)
{
    struct word last = word_before(line, end), earlier = word_before(line, last.column);
    bool is_misc = consists_of(line, last, "KUHGgMESp") && length_of(last) <= 2 &&
                   word_after(line, last.end).start - last.start >= MISC_COLUMN;
    if (is_misc && (is_cpu(line, earlier) || split_task_before(line, earlier.end).has_sure_tid))
        last = earlier;
    heading->has_cpu = is_cpu(line, last);
    heading->cpu = heading->has_cpu ? strtoull(line + last.start + 1, NULL, 10) : 0;
    return heading->has_cpu ? last.column : last.end;
}

// Without a time between them, only its width tells a period from a thread's id.
static bool is_period(const char *line, struct word word)
{
    return consists_of(line, word, DIGITS) && width_of(word) + !word.column >= PERIOD_COLUMN;
}

static bool can_be_task(const char *line, size_t end)
{
    struct word last = word_before(line, end);
    end = take_cpu(line, is_period(line, last) ? last.column : end, &(struct perf_heading){0});
    return split_task_before(line, end).comm_length <= (int)strspn(line, BLANKS) + PERF_LONGEST_COMM;
}

// In a line without a time, finds the event, or else the instruction or the end. A comm may have a word that
// ends in a colon too, as "tmux: server" has, so the last such word wins, unless one is like "sched:x:".
static struct word find_end_of_task(const char *line)
{
    enum {
        MOST_WORDS = PERF_LONGEST_COMM + 6
    };
    struct word event = {0};
    size_t words = 0, end = 0;
    for (struct word word = word_after(line, 0); length_of(word); word = word_after(line, word.end)) {
        if (is_surely_instruction(line, word) || is_record(line, word))
            return event.end ? event : word;
        if (++words <= MOST_WORDS && ends_in_colon(line, word) && can_be_task(line, word.column)) {
            event = word;
            if (memchr(line + word.start, ':', length_of(word) - 1))
                break;
        }
        end = word.end;
    }
    return event.end ? event : word_after(line, end);
}

bool perf_split_heading(char *line, struct perf_heading *heading)
{
    *heading = (struct perf_heading){.event = ""};
    struct word time, period, next;
    size_t task_end;
    heading->has_time = find_time(line, &time);
    if (heading->has_time) {
        if (!read_time(line + time.start, &heading->time_ns))
            return false;
        task_end = time.start;
        period = word_after(line, time.end);
        heading->has_period = consists_of(line, period, DIGITS) && !fills_address_column(line, period);
        next = heading->has_period ? word_after(line, period.end) : period;
    } else {
        next = find_end_of_task(line);
        period = word_before(line, next.column);
        heading->has_period = is_period(line, period);
        task_end = heading->has_period ? period.column : next.column;
    }
    if (heading->has_period && !read_number(line + period.start, &heading->period))
        return false;
    heading->rest = line + next.column;
    if (is_record(line, next)) {
        heading->record = line + next.start;
        return true;
    }
    if (ends_in_colon(line, next)) {
        heading->event = line + next.start;
        heading->rest = line + next.end;
        line[next.end - 1] = '\0';
    }
    size_t task_start = strspn(line, BLANKS);
    task_end = word_before(line, take_cpu(line, task_end, heading)).end;
    if (task_end <= task_start) {
        heading->task = "";
        return true;
    }
    if (!heading->has_time && !can_be_task(line, task_end))
        return fail("'%.60s' is not a sample; keep perf's warnings out of the text", line + task_start);
    heading->rest += heading->rest == line + task_end && line[task_end];
    line[task_end] = '\0';
    heading->task = line + task_start;
    return true;
}

// Returns the start of the "+0x1f" that ends at `end`, or NULL.
static const char *offset_before(const char *text, const char *end)
{
    const char *digits = end;
    while (digits > text && strchr(HEX_DIGITS, digits[-1]))
        digits--;
    return digits < end && digits - text >= 3 && strncmp(digits - 3, "+0x", 3) == 0 ? digits - 3 : NULL;
}

// Returns the space before "(DSO)", or NULL. Both a symbol and a path may hold spaces and parentheses.
static const char *find_module(const char *text)
{
    const char *before_path = NULL, *after_offset = NULL, *last = NULL;
    for (const char *next = text; (next = strstr(next, " (")); last = next++) {
        if (next[2] == '/' || next[2] == '[')
            before_path = next;
        if (offset_before(text, next))
            after_offset = next;
    }
    if (after_offset || before_path)
        return after_offset ?: before_path;
    return last && strcmp(last + 2 + strcspn(last + 2, " ()"), ")") == 0 ? last : NULL;
}

static bool has_offset_or_path(const char *text)
{
    const char *module = find_module(text);
    return offset_before(text, module ?: text + word_before(text, strlen(text)).end) ||
           (module && (module[2] == '/' || module[2] == '['));
}

static bool has_inner_offset(const char *symbol)
{
    for (const char *next = symbol; (next = strstr(next, "+0x")); next++)
        if (next[3 + strspn(next + 3, HEX_DIGITS)] == ' ')
            return true;
    return false;
}

bool perf_split_frame(char *line, struct perf_frame *frame)
{
    struct word address = word_after(line, 0);
    if (!is_address(line, address))
        return fail("'%.60s' is not a frame, which starts with an address; add ip to perf script's -F",
                    line + address.start);
    *frame = (struct perf_frame){.address = strtoull(line, NULL, 16), .module = ""};
    char *end = line + word_before(line, strlen(line)).end, *symbol = line + address.end;
    *end = '\0';
    char *module = (char *)find_module(symbol);
    if (module ? end[-1] != ')' : has_inner_offset(symbol))
        return fail("it is cut short, or has fields after the symbol and module; print it without -F");
    if (module) {
        end[-1] = *module = '\0';
        end = module;
        frame->is_inlined = strcmp(module + 2, "inlined") == 0;
        frame->module = frame->is_inlined ? "" : module + 2;
    }
    *(char *)(offset_before(symbol, end) ?: end) = '\0';
    frame->symbol = symbol + strspn(symbol, BLANKS);
    return true;
}

// Any other event with a colon has modifiers after it.
static bool is_tracepoint(const char *event)
{
    const char *colon = strchr(event, ':');
    return colon && colon[1 + strspn(colon + 1, "ukhIGHpPSDWebR")];
}

// With -F addr, perf names the data that a page fault touched as it names code.
static bool is_data_address(const char *rest, struct word word, const char *event)
{
    return !word.column && width_of(word) == ADDRESS_COLUMN && length_of(word) < ADDRESS_COLUMN - 1 &&
           (strstr(event, "faults") || !length_of(word_after(rest, word.end)));
}

bool perf_find_frame(char *rest, const char *event, struct perf_frame *frame, bool *is_found)
{
    struct word first = word_after(rest, 0), address = is_address(rest, first) ? first : (struct word){0};
    // Other numbers may stand before the instruction, but the first of them has a narrower column.
    if (!address.end || width_of(first) <= ADDRESS_COLUMN)
        for (struct word word = first; length_of(word); word = word_after(rest, word.end))
            address = fills_address_column(rest, word) ? word : address;
    *is_found = address.end && !(*event && is_data_address(rest, address, event));
    // A tracepoint's own text may hold what looks like an address.
    if (*is_found && is_tracepoint(event) && (address.column || !fills_address_column(rest, address)))
        *is_found = has_offset_or_path(rest + address.end);
    if (*is_found)
        return perf_split_frame(rest + address.start, frame);
    return address.end || !length_of(first) || is_tracepoint(event) ||
           fail("'%.60s' is not an address and a symbol; print it without -F", rest + first.start);
}

void perf_cut_machine_state(char *line)
{
    static const char *const marks[] = {" ABI:", " ilen: ", " insn: "};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        char *mark = strstr(line, marks[i]);
        if (mark)
            *mark = '\0';
    }
}

bool perf_is_telling_line(const char *line)
{
    struct word first = word_after(line, 0), last = word_before(line, strlen(line));
    if (*line == '\t' && is_address(line, first) && width_of(first) == ADDRESS_COLUMN)
        return true;
    // Every line of folded text ends in a count.
    bool ends_in_count = consists_of(line, last, DIGITS ".");
    for (struct word word = word_after(line, 0); length_of(word); word = word_after(line, word.end)) {
        if (memchr(line + word.start, ';', length_of(word)))
            return false;
        if (is_time(line, word) || (!ends_in_count && fills_address_column(line, word)))
            return true;
    }
    // Perf ends each field before the instruction with a space, and pads a comm that no call chain follows.
    bool has_padded_comm = *line == ' ' && strlen(line) > PERF_LONGEST_COMM + 1 &&
                           line[PERF_LONGEST_COMM] != ' ' && line[PERF_LONGEST_COMM + 1] == ' ';
    return line[last.end] == ' ' && (has_padded_comm || ends_in_colon(line, last));
}
