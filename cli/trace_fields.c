// Chooses the fields that `ktally trace` prints. A field is either one of ktally's own, which any sample may
// have, or one that the probes offer.
#include "cli/trace_fields.h"

#include <fnmatch.h>

#include "base/error.h"
#include "cli/measure_options.h"

#define DEFAULT_FIELDS                                                                                       \
    (TRACE_BIT(TRACE_TIME) | TRACE_BIT(TRACE_CPU) | TRACE_BIT(TRACE_PID) | TRACE_BIT(TRACE_TID) |            \
     TRACE_BIT(TRACE_COMM) | TRACE_BIT(TRACE_IP))

_Static_assert((int)MAX_FIELDS <= MOST_PROBE_FIELDS, "a view holds every field that a run can read");
_Static_assert(LONGEST_STRING + sizeof "..." <= RAW_STRING_BYTES, "a raw record holds a string that was cut");

static enum trace_type type_of(const struct field_request *request, unsigned index)
{
    if (request->fields[index].form != FIELD_NUMBER)
        return request->fields[index].form == FIELD_TEXT ? TRACE_STRING : TRACE_POINTER;
    return request->settings.are_signed >> index & 1 ? TRACE_SIGNED : TRACE_UNSIGNED;
}

static bool add_probe_field(struct trace_view *view, struct field_request *request, struct field_name name)
{
    for (size_t i = 0; i < view->probe_field_count; i++)
        if (strcmp(view->probe_fields[i].name.whole, name.whole) == 0)
            return true;
    unsigned index;
    if (!field_request_add(request, &name, USE_AS_KEY, &index))
        return false;
    view->probe_fields[view->probe_field_count++] = (struct trace_probe_field){name, type_of(request, index)};
    return true;
}

static bool add_field(struct trace_view *view, struct field_request *request, const char *typed)
{
    struct field_name name;
    if (field_name_parse(typed, &name))
        return add_probe_field(view, request, name);
    SCOPED_STRINGS string_list choices = {0};
    for (enum trace_field field = 0; field < TRACE_FIELD_COUNT; field++) {
        if (strcasecmp(typed, trace_field_names[field]) == 0) {
            view->fields |= TRACE_BIT(field);
            return true;
        }
        array_push(&choices, copy_string(trace_field_names[field]));
    }
    field_request_list_choices(request, &choices);
    SCOPED_MEMORY char *advice = field_advice(&choices, typed);
    return fail_usage("--fields cannot be '%s' here; %s", typed, advice);
}

// Other pointers to characters are buffers, which need not end with a zero and may hold secrets.
static bool points_to_name(const struct event_field *offer)
{
    return offer->form == FIELD_POINTER &&
           strncmp(offer->type, "const char *", strlen("const char *")) == 0 &&
           fnmatch("*@(name|path)", offer->name, FNM_EXTMATCH) == 0;
}

// Adds as many of a tracepoint's fields as there is room for. Nothing tells which arguments a function has.
static bool add_tracepoint_fields(struct trace_view *view, struct field_request *request,
                                  const struct event *event)
{
    SCOPED(event_fields_free) event_field_list offers = {0};
    if (!event_fields_read(event, true, &offers))
        return false;
    array_each (offer, &offers) {
        bool is_name = event->is_system_call && points_to_name(offer);
        SCOPED_MEMORY char *text = format_string(is_name ? "str(%s)" : "%s", offer->name);
        bool has_room =
            request->settings.count < MAX_FIELDS &&
            (request->settings.string_count < MAX_STRINGS || (!is_name && offer->form != FIELD_TEXT));
        if (has_room && fnmatch("args.[!_]*", offer->name, 0) == 0 && !add_field(view, request, text))
            return false;
    }
    return true;
}

static bool add_defaults(struct trace_view *view, struct sampler_options *sampler)
{
    view->fields = DEFAULT_FIELDS;
    if (measures_waits(sampler))
        view->fields |= TRACE_BIT(TRACE_PERIOD) | TRACE_BIT(TRACE_STATE) | TRACE_BIT(TRACE_SYSCALL);
    // A program reads the raw format, and may count on its layout.
    if (view->format == TRACE_RAW)
        return true;
    struct field_request *request = &sampler->fields;
    for (unsigned tested = 0; tested < request->settings.count; tested++)
        if (!add_probe_field(view, request, request->fields[tested].name))
            return false;
    array_each (event, &sampler->events) {
        if (event->kind != EVENT_TRACEPOINT)
            continue;
        if (fnmatch("raw_syscalls:*", event->kernel_name, 0) == 0)
            view->fields |= TRACE_BIT(TRACE_SYSCALL);
        else if (sampler->events.count == 1)
            return add_tracepoint_fields(view, request, event);
    }
    return true;
}

bool choose_trace_fields(const string_list *names, struct trace_view *view, struct sampler_options *sampler)
{
    array_each (name, names)
        if (!add_field(view, &sampler->fields, *name))
            return false;
    return names->count || add_defaults(view, sampler);
}
