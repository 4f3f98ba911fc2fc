// Keeps the scripts' codes in two generations, so that unused ones can be forgotten. A code is in the recent
// generation if it has been announced or used since the table last aged.
#include "loader/sources/code_table.h"

enum {
    CROWDED_BYTES = 4 << 20
};

static void generation_free(struct code_generation *generation)
{
    array_each (code, &generation->codes)
        script_code_free(*code);
    array_free(&generation->codes);
    interner_free(&generation->ids);
}

void code_table_free(struct code_table *table)
{
    generation_free(&table->recent);
    generation_free(&table->old);
}

static const struct script_code *keep(struct code_table *table, uint64_t id, struct script_code *code)
{
    if (!code)
        return NULL;
    interner_add(&table->recent.ids, &id, sizeof id);
    array_push(&table->recent.codes, code);
    table->recent.bytes += script_code_bytes(code);
    return code;
}

const struct script_code *code_table_use(struct code_table *table, uint64_t id)
{
    uint32_t index;
    if (interner_find(&table->recent.ids, &id, sizeof id, &index))
        return table->recent.codes.items[index];
    if (interner_find(&table->old.ids, &id, sizeof id, &index))
        return keep(table, id, TAKE(table->old.codes.items[index]));
    return NULL;
}

// A walker may learn a code's first line later than its name, and then announces it again.
static void replace(struct code_table *table, uint64_t id, struct script_code *code)
{
    if (!code)
        return;
    struct script_code **kept = &table->recent.codes.items[interner_add(&table->recent.ids, &id, sizeof id)];
    table->recent.bytes += script_code_bytes(code) - script_code_bytes(*kept);
    script_code_free(*kept);
    *kept = code;
}

void code_table_add(struct code_table *table, const struct code_notice *notice, size_t size)
{
    const struct script_code *known = code_table_use(table, notice->id);
    if (!known)
        keep(table, notice->id, script_code_new(notice, size));
    else if (!known->first_line && !known->link_count && notice->first_line)
        replace(table, notice->id, script_code_new(notice, size));
}

bool code_table_is_crowded(const struct code_table *table)
{
    return table->recent.bytes > CROWDED_BYTES;
}

void code_table_age(struct code_table *table)
{
    generation_free(&table->old);
    table->old = table->recent;
    table->recent = (struct code_generation){0};
}
