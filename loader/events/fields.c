// Hands an event to the file that knows the fields of its kind.
#include "loader/events/fields.h"

#include "base/read_trouble.h"
#include "loader/events/function_fields.h"
#include "loader/events/tracepoint_fields.h"
#include "loader/events/usdt_fields.h"

static bool read_by_kind(const struct event *event, bool with_types, event_field_list *fields)
{
    if (event->kind == EVENT_TRACEPOINT)
        return tracepoint_fields_read(event, fields);
    if (event_is_usdt(event))
        return usdt_fields_read(event, fields);
    return !event_is_probe(event) || function_fields_read(event, with_types, fields);
}

// A field that was described from part of a file would be null, or of the wrong type.
bool event_fields_read(const struct event *event, bool with_types, event_field_list *fields)
{
    require_reads();
    bool is_read = read_by_kind(event, with_types, fields);
    return all_were_read() && is_read;
}
