// Checks a notice of a script's code, and has its language's reader decode it.
#include "symbols/runtimes/script_code.h"

#include <sys/param.h>

static bool is_well_formed(const struct code_notice *notice, size_t size)
{
    const size_t header = offsetof(struct code_notice, bytes);
    if (size < header || notice->language == LANGUAGE_NONE || notice->language >= LANGUAGE_COUNT)
        return false;
    for (const struct code_part *part = notice->parts; part < notice->parts + CODE_PARTS; part++)
        if ((size_t)part->start + part->size > size - header)
            return false;
    return true;
}

static void *copy_of(struct code_bytes part)
{
    return memcpy(allocate(part.size + 1, 1), part.bytes, part.size);
}

struct script_code *script_code_new(const struct code_notice *notice, size_t size)
{
    if (!is_well_formed(notice, size))
        return NULL;
    struct code_bytes parts[CODE_PARTS];
    for (enum code_part_kind kind = 0; kind < CODE_PARTS; kind++) {
        const struct code_part *part = &notice->parts[kind];
        parts[kind] = (struct code_bytes){notice->bytes + part->start, part->size, part->width};
    }
    struct script_code *code = allocate(1, sizeof *code);
    *code =
        (struct script_code){.language = notice->language,
                             .version = notice->version,
                             .first_line = notice->first_line,
                             .link_count = MIN(parts[CODE_CHAIN].size / sizeof *code->links, LONGEST_CHAIN)};
    if (code->link_count) {
        code->links = copy_of(parts[CODE_CHAIN]);
        return code;
    }
    code->lines = copy_of(parts[CODE_LINES]);
    code->line_bytes = parts[CODE_LINES].size;
    language_readers[code->language]->decode(parts, code);
    if (!code->name || !code->file)
        script_code_free(TAKE(code));
    return code;
}

void script_code_free(struct script_code *code)
{
    if (!code)
        return;
    free(code->name);
    free(code->file);
    free(code->lines);
    free(code->links);
    free(code);
}

size_t script_code_bytes(const struct script_code *code)
{
    const size_t overhead = 128; // of the allocations, and of a table's entry
    return sizeof *code + strlen(code->name ?: "") + strlen(code->file ?: "") + code->line_bytes +
           code->link_count * sizeof *code->links + overhead;
}

uint32_t script_code_line(const struct script_code *code, uint64_t position)
{
    return language_readers[code->language]->find_line(code, position);
}
