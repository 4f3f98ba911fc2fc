// Fuzzes the decoding of the names and tables of lines that BPF copies from a script. The input's first bytes
// are the version, and the width and size of each text.
#include "maps/python.h"

#include "symbols/runtimes/script_code.h"
#include "tests/fuzz/fuzz.h"

enum {
    HEADER_BYTES = 5,
    POSITIONS = 600
};

FUZZ(bytes, size)
{
    if (size < HEADER_BYTES || size > CODE_BYTES)
        return;
    // The notice ends where its allocation does, so that reading past it is caught.
    size_t body = size - HEADER_BYTES, sent = offsetof(struct code_notice, bytes) + body;
    static struct code_notice whole;
    uint16_t name = bytes[1] % 16, file = bytes[3] % 16;
    whole = (struct code_notice){.language = LANGUAGE_PYTHON,
                                 .version = bytes[0] % 8,
                                 .first_line = bytes[0] & 0x80 ? UINT32_MAX : 1,
                                 .parts = {{0, name, bytes[2] % 8},
                                           {name, file, bytes[4] % 8},
                                           {name + file, (uint16_t)(body - name - file), 1}}};
    memcpy(whole.bytes, bytes + HEADER_BYTES, body);
    SCOPED_MEMORY void *notice = memcpy(allocate(sent, 1), &whole, sent);
    struct script_code *code = script_code_new(notice, sent);
    if (!code)
        return;
    expect(strlen(code->name) <= 2U * name && strlen(code->file) <= 2U * file);
    // A table that is cut short may know fewer lines, but no others. In 3.9 it does not show where it ends.
    struct script_code cut = *code;
    cut.line_bytes /= 2;
    for (uint64_t position = 0; position < POSITIONS; position += 7) {
        uint32_t line = script_code_line(code, position), early = script_code_line(&cut, position);
        expect(!early || early == line || code->version == PYTHON_3_9);
    }
    script_code_free(code);
}
