// Decodes a Java method's name and lines. A method is named as in com.example.Shop.serve(int, String[]), and
// its file as in com/example/Shop.java.
#include "symbols/runtimes/java_code.h"

#include <string.h>

#include "symbols/runtimes/java_layout.h"
#include "symbols/runtimes/utf8.h"

struct line_reader {
    const uint8_t *next, *end;
    unsigned skipped_bytes;
    uint32_t index, line; // of the entry that was read last
};

static bool add_signed_number(struct line_reader *reader, uint32_t *sum)
{
    const unsigned longest = 5, first_unending = 192;
    uint32_t number = 0;
    for (unsigned index = 0; reader->next < reader->end; index++) {
        uint8_t byte = *reader->next++;
        number += (byte - reader->skipped_bytes) << 6 * index;
        if (byte < first_unending || index + 1 == longest) {
            *sum += number >> 1 ^ -(number & 1);
            return true;
        }
    }
    return false;
}

// An entry is a byte with two small steps, or a mark and two signed numbers. A zero ends the table.
static bool read_entry(struct line_reader *reader)
{
    const uint8_t long_form = 0xff;
    if (reader->next == reader->end || !*reader->next)
        return false;
    uint8_t byte = *reader->next++;
    if (byte == long_form)
        return add_signed_number(reader, &reader->index) && add_signed_number(reader, &reader->line);
    reader->index += byte >> 3;
    reader->line += byte & 7;
    return true;
}

// The entries need not be in order, so only a whole table tells a line.
uint32_t java_find_line(const struct script_code *code, uint64_t position)
{
    struct line_reader reader = {.next = code->lines,
                                 .end = code->lines + code->line_bytes,
                                 .skipped_bytes = code->version >= JAVA_FIRST_WITH_SKIPPED_BYTE};
    uint64_t index = position == JAVA_AT_ENTRY ? 0 : position - 1;
    uint32_t nearest = 0, line = 0;
    while (read_entry(&reader)) {
        if (reader.index <= index && reader.index >= nearest) {
            nearest = reader.index;
            line = reader.line;
        }
    }
    return reader.next < reader.end && position < JAVA_NOWHERE ? line : 0;
}

// The JVM stores a character beyond the first plane as two halves, of three bytes each.
static char *text_of(struct code_bytes part)
{
    char *text = allocate(part.size + 1, 1), *out = text;
    for (const uint8_t *in = part.bytes, *end = in + part.size; in < end && *in;) {
        if (end - in < 6 || in[0] != 0xed || in[1] >> 4 != 0xa || in[3] != 0xed || in[4] >> 4 != 0xb) {
            *out++ = (char)*in++;
            continue;
        }
        uint32_t character =
            0x10000U + ((in[1] & 0xfU) << 16 | (in[2] & 0x3fU) << 10 | (in[4] & 0xfU) << 6 | (in[5] & 0x3fU));
        out = put_utf8(out, character);
        in += 6;
    }
    return text;
}

// Prints the type that `type` starts with, without its package. Returns what follows, or NULL if it is none.
static const char *print_type(FILE *out, const char *type)
{
    static const char letters[] = "BCDFIJSZ";
    static const char *const names[] = {"byte", "char", "double", "float", "int", "long", "short", "boolean"};
    size_t dimensions = strspn(type, "[");
    type += dimensions;
    const char *end = *type == 'L' ? strchr(type, ';') : type,
               *letter = *type ? strchr(letters, *type) : NULL;
    if (letter) {
        fputs(names[letter - letters], out);
    } else if (*type == 'L' && end) {
        const char *name = (const char *)memrchr(type, '/', (size_t)(end - type)) ?: type;
        fwrite(name + 1, 1, (size_t)(end - name - 1), out);
    } else {
        return NULL;
    }
    while (dimensions--)
        fputs("[]", out);
    return end + 1;
}

static char *qualified_name(const char *class, const char *method, const char *signature)
{
    SCOPED_MEMORY char *name = NULL;
    size_t size;
    FILE *out = open_memstream(&name, &size);
    if (!out)
        out_of_memory();
    for (const char *character = class; *character; character++)
        fputc(*character == '/' ? '.' : *character, out);
    fprintf(out, ".%s(", method);
    const char *rest = *signature == '(' ? signature + 1 : NULL;
    for (const char *separator = ""; rest && *rest != ')'; separator = ", ") {
        fputs(separator, out);
        rest = print_type(out, rest);
    }
    fputc(')', out);
    if (fclose(out) != 0 || !name)
        out_of_memory();
    return rest ? TAKE(name) : NULL;
}

void java_decode(const struct code_bytes parts[CODE_PARTS], struct script_code *code)
{
    SCOPED_MEMORY char *class = text_of(parts[CODE_OWNER]);
    SCOPED_MEMORY char *method = text_of(parts[CODE_NAME]);
    code->is_stub = !*class;
    if (code->is_stub) {
        code->name = copy_string(*method ? method : "stub");
        code->file = copy_string("[jit]");
        return;
    }
    // A hidden class, such as a lambda's, has its address after its name.
    *(strstr(class, "+0x") ?: strchr(class, '\0')) = '\0';
    SCOPED_MEMORY char *signature = text_of(parts[CODE_SIGNATURE]);
    SCOPED_MEMORY char *source = text_of(parts[CODE_FILE]);
    code->name = qualified_name(class, method, signature);
    code->file =
        *source ? format_string("%.*s%s", (int)(basename(class) - class), class, source) : copy_string(class);
    code->first_line = java_find_line(code, JAVA_AT_ENTRY);
}
