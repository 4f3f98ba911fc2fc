// Parses the lines and indexes them by address, so that finding the latest line for an address is quick.
#include "symbols/runtimes/jit_lines.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/read_trouble.h"

enum {
    LINE_LIMIT = 64 << 10,
    // How far back to look for the line that a newer one has replaced. Code whose address is reused is nearly
    // always young, and a search must not hold up the collector.
    MOST_LINES_SEARCHED = 4096,
    OLDER_RANGES_PER_RECENT = 32
};

void jit_lines_free(struct jit_lines *lines)
{
    array_free(&lines->all);
    interner_free(&lines->names);
    range_map_free(&lines->recent);
    range_map_free(&lines->older);
    range_map_free(&lines->earliest);
    *lines = (struct jit_lines){0};
}

// Parses a hexadecimal number, and skips the blanks around it.
static bool parse_field(char **text, uint64_t *number)
{
    char *start = *text + strspn(*text, " \t");
    errno = 0;
    *number = strtoull(start, text, 16);
    size_t blanks = strspn(*text, " \t");
    *text += blanks;
    return isxdigit((unsigned char)*start) && !errno && blanks;
}

// A line has the form START SIZE NAME.
static void add_line(struct jit_lines *lines, char *text, off_t end)
{
    uint64_t start, size;
    if (!parse_field(&text, &start) || !parse_field(&text, &size) || size > UINT32_MAX ||
        start + size <= start)
        return;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    if (!length)
        return;
    range_map_add(&lines->recent, start, size, (uint32_t)lines->all.count);
    array_push(&lines->all, (struct jit_line){start, (uint32_t)size,
                                              interner_add(&lines->names, text, length + 1), (uint32_t)end});
}

// Adds the whole lines in `text`, and returns false if there was none. A last line without its newline is
// left for later, as it may be half written.
static bool consume(struct jit_lines *lines, char *text, size_t size, off_t stale_size)
{
    off_t consumed_before = lines->consumed;
    bool is_one_long_line = size == LINE_LIMIT && !memchr(text, '\n', size);
    if (is_one_long_line)
        text[size - 1] = '\n';
    for (char *line = text, *end; (end = memchr(line, '\n', size - (size_t)(line - text))); line = end + 1) {
        *end = '\0';
        lines->consumed += end + 1 - line;
        if (!lines->in_long_line && lines->consumed > stale_size)
            add_line(lines, line, lines->consumed);
        lines->in_long_line = is_one_long_line;
    }
    return lines->consumed > consumed_before;
}

// Settling copies the whole range map, which is too slow to do for every few lines of a large one. So new
// ranges gather in `recent`, and join `older` only once there are enough of them.
static void settle(struct jit_lines *lines)
{
    if (lines->recent.ranges.count * OLDER_RANGES_PER_RECENT < lines->older.ranges.count) {
        range_map_settle(&lines->recent);
        return;
    }
    array_each (range, &lines->recent.ranges)
        array_push(&lines->older.ranges, *range);
    range_map_free(&lines->recent);
    range_map_settle(&lines->older);
}

static const struct range *find_latest(const struct jit_lines *lines, uint64_t address)
{
    return range_map_find(&lines->recent, address) ?: range_map_find(&lines->older, address);
}

void jit_lines_read(struct jit_lines *lines, int fd, off_t file_size, off_t stale_size)
{
    SCOPED_MEMORY char *text = allocate(LINE_LIMIT, 1);
    while (lines->consumed < file_size) {
        ssize_t size =
            read_at(fd, text, (size_t)MIN(file_size - lines->consumed, LINE_LIMIT), lines->consumed);
        if (size <= 0 || !consume(lines, text, (size_t)size, stale_size))
            break;
    }
    settle(lines);
    range_map_free(&lines->earliest);
}

static size_t count_written(const struct jit_lines *lines, uint64_t file_size)
{
    size_t low = 0;
    for (size_t high = lines->all.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (lines->all.items[middle].end <= file_size)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool jit_lines_end_at(const struct jit_lines *lines, uint64_t file_size)
{
    size_t count = count_written(lines, file_size);
    return count && lines->all.items[count - 1].end == file_size;
}

uint32_t jit_lines_last(const struct jit_lines *lines, uint64_t address, uint64_t file_size)
{
    const struct range *latest = find_latest(lines, address);
    if (!latest || lines->all.items[latest->value].end <= file_size)
        return latest ? latest->value : JIT_NO_LINE;
    size_t index = count_written(lines, file_size);
    for (int searched = 0; index > 0 && searched < MOST_LINES_SEARCHED; searched++) {
        const struct jit_line *line = &lines->all.items[--index];
        if (address - line->start < line->size)
            return (uint32_t)index;
    }
    return index ? JIT_UNSURE_LINE : JIT_NO_LINE;
}

uint32_t jit_lines_only(struct jit_lines *lines, uint64_t address)
{
    const struct range *latest = find_latest(lines, address);
    if (!latest)
        return JIT_NO_LINE;
    if (!lines->earliest.ranges.count) {
        for (size_t index = lines->all.count; index-- > 0;)
            range_map_add(&lines->earliest, lines->all.items[index].start, lines->all.items[index].size,
                          (uint32_t)index);
        range_map_settle(&lines->earliest);
    }
    return range_map_find(&lines->earliest, address)->value == latest->value ? latest->value
                                                                             : JIT_UNSURE_LINE;
}

struct symbol jit_lines_symbol(const struct jit_lines *lines, uint32_t index)
{
    const struct jit_line *line = &lines->all.items[index];
    return (struct symbol){
        .name = interner_bytes(&lines->names, line->name), .start = line->start, .size = line->size};
}
