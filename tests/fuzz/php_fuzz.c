// Fuzzes what ktally reads of PHP. An input is either the interpreter's file, or else a line with a class, a
// line with a function, and then a script, which also serves as its own file's name.
#include "report/annotate/definitions.h"
#include "symbols/runtimes/runtime_info.h"
#include "symbols/runtimes/script_code.h"
#include "tests/fuzz/fuzz.h"

static struct code_bytes take_line(struct byte_reader *reader)
{
    const uint8_t *start = reader->next;
    const uint8_t *end = memchr(start, '\n', (size_t)(reader->end - start)) ?: reader->end;
    skip_bytes(reader, (size_t)(end - start) + 1);
    return (struct code_bytes){start, (size_t)(end - start), 1};
}

static void read_script(const uint8_t *bytes, size_t size)
{
    struct byte_reader reader = {.next = bytes, .end = bytes + size};
    struct code_bytes parts[CODE_PARTS] = {0};
    parts[CODE_OWNER] = take_line(&reader);
    parts[CODE_NAME] = take_line(&reader);
    struct code_bytes source = parts[CODE_FILE] =
        (struct code_bytes){reader.next, (size_t)(reader.end - reader.next), 1};
    struct script_code *code = allocate(1, sizeof *code);
    php_reader.decode(parts, code);
    expect(*code->name && code->file);
    SCOPED(line_text_free) struct line_text file = {.content = text_of(source.bytes, source.size)};
    for (char *rest = file.content; rest;)
        array_push(&file.line_starts, (uint32_t)(strsep(&rest, "\n") - file.content));
    expect(php_function_end(&file, code->name, 1) <= file.line_starts.count);
    script_code_free(code);
}

FUZZ(bytes, size)
{
    if (size < SELFMAG || memcmp(bytes, ELFMAG, SELFMAG) != 0) {
        read_script(bytes, size);
        return;
    }
    SCOPED_FD int fd = file_of(bytes, size);
    SCOPED_ELF_FILE struct elf_file *file = elf_file_open(fd, "php");
    struct runtime_info info = {0};
    expect(!file || !php_reader.recognize(file, &info) ||
           runtime_info_is_in_loop(&info, info.runtime.loop_offset));
}
