// Lists the fields of a USDT probe. Each site keeps the arguments in places of its own, and may have fewer of
// them than another.
#include "loader/events/usdt_fields.h"

#include "base/error.h"
#include "loader/events/symbol_addresses.h"
#include "loader/events/usdt_arguments.h"

struct site_arguments {
    struct usdt_argument items[MOST_USDT_ARGUMENTS];
    size_t count;
};

static bool find_symbol(void *symbols, const char *name, uint64_t *address)
{
    return symbol_addresses_find(symbols, name, address);
}

// Returns NULL unless the argument is an integer at some site.
static const struct field_place *widest_place(const struct site_arguments *sites, size_t count, size_t index)
{
    const struct field_place *widest = NULL;
    for (const struct site_arguments *site = sites; site < sites + count; site++) {
        const struct usdt_argument *argument = &site->items[index];
        if (index < site->count && !argument->is_float && (!widest || argument->place.size > widest->size))
            widest = &argument->place;
    }
    return widest;
}

static void add_argument(event_field_list *fields, const struct site_arguments *sites, size_t count,
                         size_t index)
{
    const struct field_place *widest = widest_place(sites, count, index);
    if (!widest)
        return;
    SCOPED_MEMORY char *type = format_string("%sint%d_t", widest->sign ? "" : "u", 8 * widest->size);
    struct event_field *field = field_list_add(fields, format_string("arg%zu", index), type);
    for (const struct site_arguments *site = sites; site < sites + count; site++) {
        struct field_place place = site->items[index].place;
        array_push(&field->places,
                   place.kind ? place : (struct field_place){.size = widest->size, .sign = widest->sign});
    }
}

bool usdt_fields_read(const struct event *event, event_field_list *fields)
{
    SCOPED_ELF_FILE struct elf_file *file = elf_file_open_path(-1, event->probe_path);
    if (!file)
        return fail("%s is no longer an ELF file; try again", event->probe_path);
    SCOPED(symbol_addresses_free) struct symbol_addresses symbols = {.file = file};
    struct usdt_program program = {file->header.e_machine, file->header.e_type == ET_EXEC, find_symbol,
                                   &symbols};
    SCOPED_MEMORY struct site_arguments *sites = allocate(event->sites.count, sizeof *sites);
    for (size_t site = 0; site < event->sites.count; site++)
        sites[site].count = usdt_arguments_parse(&program, &event->sites.items[site], sites[site].items);
    for (size_t index = 0; index < MOST_USDT_ARGUMENTS; index++)
        add_argument(fields, sites, event->sites.count, index);
    return true;
}
