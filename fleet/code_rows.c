// Encodes a profile's frames and stacks for the server. A row is encoded in the order of the columns in
// fleet/schema.c, and is left out if it is already known.
#include "fleet/code_rows.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "fleet/schema.h"

uint64_t content_id(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

// The id is one half of a 128-bit hash. The other half is stored as id_rest, so that a reader can tell when
// two different rows have the same id.
static uint64_t add_row(struct code_rows *rows, byte_array *table, uint16_t day, const byte_array *content)
{
    XXH128_hash_t hash = XXH3_128bits(content->items, content->count);
    uint64_t id = hash.low64 == NO_STACK ? 1 : hash.low64;
    uint64_t key[] = {id, hash.high64 + 2 * (uint64_t)day + (table == &rows->stacks)};
    uint32_t known = interner_count(&rows->known);
    if (interner_add(&rows->known, key, sizeof key) == known) {
        put_number(table, day, sizeof day);
        put_u64(table, id);
        put_u64(table, hash.high64);
        put_bytes(table, content->items, content->count);
    }
    return id;
}

static struct function function_of(const struct profile *profile, const struct line *line)
{
    return line->function == NO_FUNCTION ? (struct function){0} : *profile_function(profile, line->function);
}

static enum line_role role_of(const struct profile *profile, const struct line *line)
{
    if (line->function == NO_FUNCTION)
        return ROLE_NO_FUNCTION;
    return function_of(profile, line).inlined ? ROLE_INLINED : ROLE_SYMBOL;
}

static void put_frame(byte_array *out, const struct profile *profile, const struct location *location)
{
    const struct module *module = profile_module(profile, location->module);
    put_string(out, profile_string(profile, module->path));
    put_string(out, profile_string(profile, module->build_id));
    put_number(out, module->checksum, 4);
    put_number(out, module->kind, 1);
    put_u64(out, module->base + location->address);
    size_t count;
    const struct line *lines = profile_lines(profile, location->lines, &count);
    PUT_ARRAY(out, i, count, put_number(out, role_of(profile, &lines[i]), 1));
    PUT_ARRAY(out, i, count, put_string(out, profile_string(profile, function_of(profile, &lines[i]).name)));
    PUT_ARRAY(out, i, count,
              put_string(out, profile_string(profile, function_of(profile, &lines[i]).system_name)));
    PUT_ARRAY(out, i, count, put_u64(out, module->base + function_of(profile, &lines[i]).start));
    PUT_ARRAY(out, i, count, put_string(out, profile_string(profile, lines[i].file)));
    PUT_ARRAY(out, i, count, put_number(out, lines[i].number, 4));
}

uint64_t *code_rows_add(struct code_rows *rows, const struct profile *profile, uint16_t day)
{
    SCOPED_ARRAY byte_array content = {0};
    SCOPED_MEMORY uint64_t *frame_ids = allocate(interner_count(&profile->locations), sizeof *frame_ids);
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++) {
        content.count = 0;
        put_frame(&content, profile, profile_location(profile, id));
        frame_ids[id] = add_row(rows, &rows->frames, day, &content);
    }
    uint64_t *stack_ids = allocate(interner_count(&profile->stacks), sizeof *stack_ids);
    for (uint32_t id = 0; id < interner_count(&profile->stacks); id++) {
        size_t depth;
        const uint32_t *locations = profile_stack(profile, id, &depth);
        content.count = 0;
        PUT_ARRAY(&content, i, depth, put_u64(&content, frame_ids[locations[i]]));
        stack_ids[id] = depth ? add_row(rows, &rows->stacks, day, &content) : NO_STACK;
    }
    return stack_ids;
}

void code_rows_free(struct code_rows *rows)
{
    array_free(&rows->frames);
    array_free(&rows->stacks);
    interner_free(&rows->known);
    *rows = (struct code_rows){0};
}
