// Fuzzes what is read from a JVM. The input is taken first for the parts of a method or a chain, with bars
// between them, and then for the memory that holds the JVM's tables.
#include "symbols/runtimes/java_layout.h"
#include "symbols/runtimes/script_code.h"
#include "tests/fuzz/fuzz.h"

static void decode_method(const uint8_t *bytes, size_t size)
{
    static struct code_notice whole;
    whole = (struct code_notice){.language = LANGUAGE_JAVA, .version = size % 2 ? 17 : 21};
    memcpy(whole.bytes, bytes, size);
    size_t start = 0;
    for (struct code_part *part = whole.parts; part < whole.parts + CODE_PARTS && start < size; part++) {
        const uint8_t *end = memchr(bytes + start, '|', size - start) ?: bytes + size;
        *part = (struct code_part){(uint16_t)start, (uint16_t)(end - bytes - start), 1};
        start += part->size + 1U;
    }
    // The notice ends where its allocation does, so that reading past it is caught.
    size_t sent = offsetof(struct code_notice, bytes) + size;
    SCOPED_MEMORY void *notice = memcpy(allocate(sent, 1), &whole, sent);
    struct script_code *code = script_code_new(notice, sent);
    if (!code)
        return;
    expect(code->link_count ? code->link_count <= LONGEST_CHAIN : *code->name);
    // A table that is cut short may know fewer lines, but no others.
    struct script_code cut = *code;
    cut.line_bytes /= 2;
    for (uint64_t position = 0; !code->link_count && position < 100; position += 7)
        expect(!script_code_line(&cut, position) ||
               script_code_line(&cut, position) == script_code_line(code, position));
    script_code_free(code);
}

// The file starts with the exported variables, which lead to the input as both tables.
static void read_tables(const uint8_t *bytes, size_t size)
{
    const uint64_t start = 4096, variables[JAVA_EXPORTS] = {start + 32, 48, start + 32, 40};
    SCOPED_MEMORY uint8_t *memory = allocate(start + sizeof variables + size, 1);
    memcpy(mempcpy(memory + start, variables, sizeof variables), bytes, size);
    SCOPED_FD int fd = file_of(memory, start + sizeof variables + size);
    SCOPED(java_tables_free)
    struct java_tables tables = java_tables_read(fd, (uint64_t[]){start, start + 8, start + 16, start + 24});
    expect(tables.entries.count <= 2 * (size / 40 + 1));
    struct java_layout layout = {0};
    expect(!java_layout_make(&tables, 21, 0, &layout) || layout.record_bytes);
}

FUZZ(bytes, size)
{
    if (size > CODE_BYTES)
        return;
    decode_method(bytes, size);
    read_tables(bytes, size);
}
