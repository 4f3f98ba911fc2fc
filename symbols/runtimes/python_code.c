// Decodes CPython's strings and tables of lines. CPython has had three formats for a table of lines. Each is
// a series of stretches of bytecode, with the change in the line number from one to the next.
#include "symbols/runtimes/python_code.h"

#include "maps/python.h"
#include "symbols/runtimes/utf8.h"

enum {
    FIRST_ESCAPED_BYTE = 0xdc80, // A file name's bytes that are not UTF-8 become these code points.
    LAST_CODE_POINT = 0x10ffff
};

char *python_decode_text(const uint8_t *bytes, size_t size, unsigned width)
{
    if (width != 1 && width != 2 && width != 4)
        return NULL;
    SCOPED_MEMORY char *text = allocate(2 * size + 1, 1);
    char *end = text;
    for (struct byte_reader reader = {bytes, bytes + size, false, false}; reader.next < reader.end;) {
        uint32_t point = (uint32_t)read_unsigned(&reader, width);
        if (!point || point > LAST_CODE_POINT)
            return NULL;
        if (point - FIRST_ESCAPED_BYTE < 0x80)
            *end++ = (char)point;
        else
            end = put_utf8(end, point);
    }
    return copy_string(text);
}

// These return the change from the code's first line, or NO_LINE.
#define NO_LINE INT64_MIN

// Each pair says how far it is to the next change of line. The last stretch has no pair.
static int64_t find_in_3_9(struct byte_reader *table, uint64_t offset, bool is_whole)
{
    int64_t line = 0;
    for (uint64_t start = 0; table->end - table->next >= 2; line += (int64_t)read_signed(table, 1))
        if ((start += read_unsigned(table, 1)) > offset)
            return line;
    return is_whole ? line : NO_LINE;
}

static int64_t find_in_3_10(struct byte_reader *table, uint64_t offset)
{
    int64_t line = 0;
    for (uint64_t end = 0; table->end - table->next >= 2;) {
        end += read_unsigned(table, 1);
        int64_t change = (int64_t)read_signed(table, 1);
        line += change == INT8_MIN ? 0 : change;
        if (end > offset)
            return change == INT8_MIN ? NO_LINE : line;
    }
    return NO_LINE;
}

// Six bits to a byte, with the sign in the lowest bit of all.
static int64_t read_line_change(struct byte_reader *table)
{
    uint64_t value = 0, byte = 0x40;
    for (unsigned shift = 0; (byte & 0x40) && shift < 36; shift += 6) {
        byte = read_unsigned(table, 1);
        value |= (byte & 0x3f) << shift;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

// Only an entry's first byte has its top bit set. It holds the entry's form, and its number of instructions.
static int64_t find_from_3_11(struct byte_reader *table, uint64_t offset)
{
    enum {
        SAME_LINE = 10, // The two forms after it go on by one line and by two.
        CHANGE_ONLY = 13,
        CHANGE_AND_COLUMNS,
        NO_PLACE
    };
    int64_t line = 0;
    for (uint64_t end = 0; table->next < table->end;) {
        uint64_t first = read_unsigned(table, 1), form = first >> 3 & 0xf;
        if (!(first & 0x80))
            continue;
        if (form == CHANGE_ONLY || form == CHANGE_AND_COLUMNS)
            line += read_line_change(table);
        else if (form > SAME_LINE && form < CHANGE_ONLY)
            line += (int64_t)form - SAME_LINE;
        if ((end += 2 * ((first & 7) + 1)) > offset)
            return form == NO_PLACE || table->overrun ? NO_LINE : line;
    }
    return NO_LINE;
}

uint32_t python_find_line(const struct script_code *code, uint64_t position)
{
    if (position < PYTHON_POSITION_BIAS)
        return code->first_line;
    struct byte_reader table = {code->lines, code->lines + code->line_bytes, false, false};
    uint64_t offset = position - PYTHON_POSITION_BIAS;
    // BPF cuts a table short only if it is longer than this.
    bool is_whole = code->line_bytes < CODE_BYTES - LONGEST_CODE_NAME - LONGEST_CODE_FILE - 2 * CODE_SLACK;
    int64_t change = code->version == PYTHON_3_9    ? find_in_3_9(&table, offset, is_whole)
                     : code->version == PYTHON_3_10 ? find_in_3_10(&table, offset)
                                                    : find_from_3_11(&table, offset);
    int64_t line = change == NO_LINE ? 0 : code->first_line + change;
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
