#include <inttypes.h>

#include "profile/mem_source.h"
#include "report/escape.h"
#include "report/trace_record.h"

static json_t *hex_json(uint64_t number)
{
    char text[sizeof "0xffffffffffffffff"];
    snprintf(text, sizeof text, "0x%" PRIx64, number);
    return json_string_nocheck(text);
}

static json_t *add_place(json_t *object, const struct trace_batch *batch, uint32_t location)
{
    const struct trace_place *place = trace_place(batch, location);
    json_object_set_new(object, "ip", hex_json(place->address));
    json_object_set_new(object, "func", place->function ? json_text(place->function) : json_null());
    json_object_set_new(object, "offset",
                        place->function ? json_integer((json_int_t)place->offset) : json_null());
    json_object_set_new(object, "module", json_text(place->module));
    return object;
}

static json_t *branches_json(const struct trace_batch *batch, const struct trace_record *record)
{
    json_t *branches = json_array();
    for (size_t i = 1; i + 1 < record->location_count; i += 2)
        json_array_append_new(branches, json_pack("{so so}", "from",
                                                  add_place(json_object(), batch, record->locations[i]), "to",
                                                  add_place(json_object(), batch, record->locations[i + 1])));
    return branches;
}

static json_t *stack_json(const struct trace_batch *batch, const struct trace_record *record)
{
    json_t *stack = json_array();
    for (size_t i = 0; i < record->location_count; i++)
        json_array_append_new(stack, add_place(json_object(), batch, record->locations[i]));
    return stack;
}

static json_t *field_json(const struct trace_batch *batch, const struct trace_record *record,
                          enum trace_field field)
{
    switch (field) {
    case TRACE_TIME:
        return json_real(trace_seconds(batch->view, record));
    case TRACE_COMM:
        return json_text(record->comm);
    case TRACE_ADDR:
        return hex_json(record->numbers[field]);
    case TRACE_MEM: {
        SCOPED_MEMORY char *words = mem_source_describe(record->numbers[field]);
        return json_text(words);
    }
    case TRACE_BRANCHES:
        return branches_json(batch, record);
    case TRACE_STACK:
        return stack_json(batch, record);
    default:
        return json_integer((json_int_t)record->numbers[field]);
    }
}

void trace_put_json(const struct trace_batch *batch, const struct trace_record *record, FILE *out)
{
    json_t *object = json_pack("{so}", "event", json_text(trace_event_name(batch->profile, record->event)));
    for (enum trace_field field = 0; field < TRACE_FIELD_COUNT; field++) {
        if (!trace_has(batch->view, field))
            continue;
        if (field != TRACE_IP)
            json_object_set_new(object, trace_field_names[field], field_json(batch, record, field));
        else if (record->location_count)
            add_place(object, batch, record->locations[0]);
    }
    if (record->is_truncated)
        json_object_set_new(object, "truncated", json_true());
    put_json(object, out);
    putc('\n', out);
}
