// Puts together a JavaScript function's name and file. A function without a name is told from its neighbours
// by its line.
#include "symbols/runtimes/javascript_names.h"

#include <ctype.h>
#include <string.h>

#include "maps/javascript.h"
#include "symbols/runtimes/utf8.h"

enum {
    FIRST_HIGH_HALF = 0xd800,
    FIRST_LOW_HALF = 0xdc00,
    HALVES = 0x400,
    REPLACEMENT = 0xfffd
};

typedef ARRAY(uint16_t) unit_list;

// See struct v8_piece. A character's two halves may be in two pieces.
static bool join_pieces(struct code_bytes part, unit_list *units)
{
    struct byte_reader reader = {.next = part.bytes, .end = part.bytes + part.size};
    while (reader.next < reader.end) {
        uint64_t size = read_unsigned(&reader, sizeof(uint32_t)),
                 width = read_unsigned(&reader, sizeof(uint32_t));
        if ((width != 1 && width != 2) || size % width || size > (size_t)(reader.end - reader.next))
            return false;
        for (uint64_t done = 0; done < size; done += width)
            array_push(units, (uint16_t)read_unsigned(&reader, width));
        skip_bytes(&reader, -size % sizeof(struct v8_piece));
    }
    return !reader.overrun;
}

// Returns UTF-8, or NULL if the pieces are malformed.
static char *text_of(struct code_bytes part)
{
    SCOPED_ARRAY unit_list units = {0};
    if (!join_pieces(part, &units))
        return NULL;
    SCOPED_MEMORY char *text = allocate(3 * units.count + 1, 1);
    char *end = text;
    for (size_t index = 0; index < units.count; index++) {
        uint32_t point = units.items[index], next = index + 1 < units.count ? units.items[index + 1] : 0;
        if (point - FIRST_HIGH_HALF < HALVES && next - FIRST_LOW_HALF < HALVES) {
            point = 0x10000 + (point - FIRST_HIGH_HALF) * HALVES + next - FIRST_LOW_HALF;
            index++;
        } else if (!point || point - FIRST_HIGH_HALF < 2 * HALVES) {
            point = REPLACEMENT;
        }
        end = put_utf8(end, point);
    }
    return copy_string(text);
}

// An ES module is named by its URL.
static void turn_url_into_path(char *file)
{
    static const char start[] = "file:///";
    if (strncmp(file, start, strlen(start)) != 0)
        return;
    const char *in = file + strlen(start) - 1;
    while (*in && !strchr("?#", *in)) {
        bool is_escape = *in == '%' && isxdigit((unsigned char)in[1]) && isxdigit((unsigned char)in[2]) &&
                         strncmp(in, "%00", 3) != 0;
        *file++ = (char)(is_escape ? strtol((char[]){in[1], in[2], '\0'}, NULL, 16) : *in);
        in += is_escape ? 3 : 1;
    }
    *file = '\0';
}

static char *name_of(struct code_bytes name, enum v8_role role, uint32_t line)
{
    // From Node 24 on, these have their class's name, and would pass for its constructor.
    if (role == V8_INITIALIZER)
        return copy_string("<instance_members_initializer>");
    if (role == V8_STATIC_INITIALIZER)
        return copy_string("<static_initializer>");
    if (name.size)
        return text_of(name);
    if (role == V8_TOP_LEVEL)
        return copy_string("<module>");
    return line ? format_string("<anonymous:%u>", line) : copy_string("<anonymous>");
}

void javascript_decode(const struct code_bytes parts[CODE_PARTS], struct script_code *code)
{
    enum v8_role role = code->first_line >> V8_ROLE_SHIFT;
    code->first_line %= 1U << V8_ROLE_SHIFT;
    code->name = name_of(parts[CODE_NAME], role, code->first_line);
    code->file = parts[CODE_FILE].size ? text_of(parts[CODE_FILE]) : copy_string("<eval>");
    if (code->file)
        turn_url_into_path(code->file);
}
