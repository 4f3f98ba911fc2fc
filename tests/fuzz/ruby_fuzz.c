// Fuzzes what is read from Ruby. The input is taken for the parts of a method with bars between them, for a
// source file, and for the interpreter's file.
#include "maps/ruby.h"

#include "report/annotate/definitions.h"
#include "symbols/runtimes/runtime_info.h"
#include "symbols/runtimes/script_code.h"
#include "tests/fuzz/fuzz.h"

static struct script_code *decode_method(const uint8_t *bytes, size_t size)
{
    static struct code_notice whole;
    whole = (struct code_notice){.language = LANGUAGE_RUBY};
    memcpy(whole.bytes, bytes, size);
    size_t start = 0;
    for (struct code_part *part = whole.parts; part < whole.parts + CODE_CHAIN && start < size; part++) {
        const uint8_t *end = memchr(bytes + start, '|', size - start) ?: bytes + size;
        *part = (struct code_part){(uint16_t)start, (uint16_t)(end - bytes - start), 1};
        start += part->size + 1U;
    }
    // The notice ends where its allocation does, so that reading past it is caught.
    size_t sent = offsetof(struct code_notice, bytes) + size;
    SCOPED_MEMORY void *notice = memcpy(allocate(sent, 1), &whole, sent);
    struct script_code *code = script_code_new(notice, sent);
    expect(!code || (strlen(code->name) >= whole.parts[CODE_NAME].size && strlen(code->name) <= size));
    return code;
}

static void find_definition(const struct script_code *code)
{
    SCOPED(line_text_free) struct line_text file = {.content = copy_string((const char *)code->lines)};
    for (char *rest = file.content, *line; (line = strsep(&rest, "\n"));)
        array_push(&file.line_starts, (uint32_t)(line - file.content));
    for (uint64_t first = 1; first <= file.line_starts.count; first++) {
        uint64_t last = ruby_function_end(&file, code->name, first);
        expect(!last || (last >= first && last <= file.line_starts.count));
    }
}

FUZZ(bytes, size)
{
    struct script_code *code = size <= CODE_BYTES ? decode_method(bytes, size) : NULL;
    if (code)
        find_definition(code);
    script_code_free(code);
    SCOPED_FD int fd = file_of(bytes, size);
    SCOPED_ELF_FILE struct elf_file *elf = elf_file_open(fd, "ruby");
    SCOPED_MEMORY struct runtime_info *info = elf ? runtime_info_of(elf) : NULL;
    if (info && info->runtime.language == LANGUAGE_RUBY)
        expect(info->runtime.version < RUBY_VERSIONS &&
               runtime_info_is_in_loop(info, info->runtime.loop_offset));
}
