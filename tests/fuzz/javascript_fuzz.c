// Fuzzes the decoding of V8's strings, the finding of a function's end in a source, and the recognising of
// Node. The input is all three: a name and a file, each half of it; a source; and an ELF file.
#include "maps/javascript.h"

#include "report/annotate/definitions.h"
#include "symbols/runtimes/runtime_info.h"
#include "symbols/runtimes/script_code.h"
#include "tests/fuzz/fuzz.h"

static void decode(const uint8_t *bytes, size_t size)
{
    if (size > CODE_BYTES)
        return;
    // The notice ends where its allocation does, so that reading past it is caught.
    size_t sent = offsetof(struct code_notice, bytes) + size;
    static struct code_notice whole;
    uint16_t name = (uint16_t)(size / 2 & -sizeof(struct v8_piece));
    whole = (struct code_notice){.language = LANGUAGE_JAVASCRIPT,
                                 .first_line = (uint32_t)(size << V8_ROLE_SHIFT | size / 4),
                                 .parts = {{0, name, 0}, {name, (uint16_t)(size - name), 0}}};
    memcpy(whole.bytes, bytes, size);
    SCOPED_MEMORY void *notice = memcpy(allocate(sent, 1), &whole, sent);
    struct script_code *code = script_code_new(notice, sent);
    expect(!code || !name || strlen(code->name) <= 3U * name);
    script_code_free(code);
}

static void recognize(const uint8_t *bytes, size_t size)
{
    SCOPED_FD int fd = file_of(bytes, size);
    SCOPED_ELF_FILE struct elf_file *elf = elf_file_open(fd, "node");
    SCOPED_MEMORY struct runtime_info *info = elf ? runtime_info_of(elf) : NULL;
    if (info && info->runtime.language == LANGUAGE_JAVASCRIPT)
        expect(info->runtime.loop_offset < size);
}

static void find_ends(const uint8_t *bytes, size_t size)
{
    SCOPED(line_text_free) struct line_text file = {.content = memcpy(allocate(size + 1, 1), bytes, size)};
    for (char *rest = file.content; rest; strsep(&rest, "\n"))
        array_push(&file.line_starts, (uint32_t)(rest - file.content));
    for (uint64_t first = 0; first < 4; first++) {
        uint64_t end = javascript_function_end(&file, first % 2 ? "a.f" : "<anonymous:2>", first);
        expect(!end || (end >= first && end <= file.line_starts.count));
    }
}

FUZZ(bytes, size)
{
    decode(bytes, size);
    recognize(bytes, size);
    find_ends(bytes, size);
}
