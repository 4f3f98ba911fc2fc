// Works out where BPF finds the fields that a run asks for. Each field that is asked for gets an index, and a
// place at every site.
#include "loader/events/field_request.h"

#include "base/error.h"
#include "base/spelling.h"
#include "loader/events/name_list.h"

static const char *const options[] = {
    [USE_AS_KEY] = "", [USE_IN_WHERE] = "", [USE_IN_SUM] = "--sum: ", [USE_IN_HIST] = "--hist: "};

unsigned field_request_first_site(const struct field_request *request, size_t event)
{
    size_t site = 0;
    for (size_t earlier = 0; earlier < event; earlier++)
        site += request->events->items[earlier].sites.count ?: 1;
    return (unsigned)site;
}

// Reading a function's types may take debug data, so that waits until a field is named that has one.
static bool read_offers(struct field_request *request, bool with_types)
{
    const event_list *events = request->events;
    if (request->sites.count && request->has_types >= with_types)
        return true;
    if (events->count > MAX_EVENTS)
        return fail_usage("%zu events are too many; give at most %d", events->count, MAX_EVENTS);
    if (!request->sites.count)
        array_extend(&request->sites, field_request_first_site(request, events->count));
    request->has_types = with_types;
    for (size_t event = 0; event < events->count; event++) {
        event_fields_free(&request->offers[event]);
        if (!event_fields_read(&events->items[event], with_types, &request->offers[event]))
            return false;
    }
    return true;
}

static const struct event_field *find_offer(const event_field_list *offers, const char *name)
{
    array_each (offer, offers)
        if (strcasecmp(offer->name, name) == 0)
            return offer;
    return NULL;
}

// Returns the first probe that lacks the field, or NULL.
static const struct event *probe_without(const struct field_request *request, const char *name)
{
    array_each (event, request->events)
        if (event_is_probe(event) && !find_offer(&request->offers[event - request->events->items], name))
            return event;
    return NULL;
}

void field_request_list_choices(struct field_request *request, string_list *names)
{
    for (size_t event = 0; event < request->events->count && read_offers(request, true); event++)
        array_each (offer, &request->offers[event])
            if (!names_find(names, offer->name) && !probe_without(request, offer->name))
                array_push(names, copy_string(offer->name));
}

char *field_advice(const string_list *names, const char *typed)
{
    // `count` is most likely meant as args.count, and an exit's args.ret as retval.
    SCOPED_MEMORY char *member = format_string("args.%s", typed);
    const char *result = strcmp(typed, "args.ret") == 0 ? names_find(names, "retval") : NULL;
    return spelling_advice(result ?: names_find(names, member) ?: typed, (const char *const *)names->items,
                           names->count);
}

static bool refuse_field(const struct field_request *request, const struct event *event, const char *typed,
                         enum field_use use)
{
    SCOPED_STRINGS string_list names = {0};
    array_each (offer, &request->offers[event - request->events->items])
        array_push(&names, copy_string(offer->name));
    SCOPED_MEMORY char *advice = field_advice(&names, typed);
    bool asks_for_return = strcmp(typed, "retval") == 0 || strcmp(typed, "duration") == 0;
    return fail_usage("%s%s has no field '%.80s'%s; %s", options[use], event->name, typed,
                      !asks_for_return ? ""
                      : names_find(&names, "duration")
                          ? ", since it returns no integer"
                          : ", which needs the entry of a system call or a function",
                      names.count ? advice : "it has none at all, so count its hits");
}

// Returns the first probe.
static const struct event *check_events(struct field_request *request, const char *typed, enum field_use use)
{
    const struct event *first = NULL;
    array_each (event, request->events) {
        if (use == USE_IN_WHERE && !event_is_probe(event)) {
            fail_usage("%s has no field '%.80s'; give it a run of its own", event->name, typed);
            return NULL;
        }
        first = first ?: event_is_probe(event) ? event : NULL;
    }
    if (!first)
        fail_usage("%s'%.80s' needs an event with fields; give a tracepoint or a probe, as in -e "
                   "syscalls:sys_enter_write or -e libc:malloc",
                   options[use], typed);
    return first && read_offers(request, strcmp(typed, "duration") != 0) ? first : NULL;
}

static enum field_form form_after(enum field_cast cast, enum field_form form)
{
    return cast == CAST_NONE  ? form
           : cast == CAST_STR ? FIELD_TEXT
           : cast == CAST_HEX ? FIELD_POINTER
                              : FIELD_NUMBER;
}

static bool is_signed_cast(enum field_cast cast)
{
    return cast == CAST_S32 || cast == CAST_S64;
}

// A signed cast keeps the value of a narrower field. Any other takes the field's own bits.
static struct field_place place_after(enum field_cast cast, struct field_place place)
{
    uint8_t size = cast == CAST_S32 || cast == CAST_U32 ? sizeof(__u32) : sizeof(__u64);
    if (cast == CAST_NONE || (is_signed_cast(cast) && place.size < size))
        return place;
    place.sign = is_signed_cast(cast) ? SIGN_EXTENDED : SIGN_NONE;
    if (place.size > size)
        place.size = size;
    return place;
}

static bool check_cast(const struct field_name *name, const struct event_field *offer)
{
    const struct field_place *place = offer->places.items;
    if (name->cast && place->kind == PLACE_DURATION)
        return fail_usage("%s makes no sense; write duration", name->whole);
    if (name->cast && name->cast != CAST_STR && offer->form == FIELD_TEXT)
        return fail_usage("%s is text, and not a number; write %s", name->bare, name->bare);
    if (name->cast == CAST_STR && offer->form == FIELD_NUMBER && place->size < sizeof(__u64) &&
        place->kind == PLACE_RECORD)
        return fail_usage("%s has the type %s, and points to no string; write %s", name->bare, offer->type,
                          name->bare);
    return true;
}

static void place_field(struct field_request *request, unsigned index, size_t event,
                        const struct event_field *offer)
{
    struct site_places *sites = request->sites.items + field_request_first_site(request, event);
    for (size_t site = 0; site < (request->events->items[event].sites.count ?: 1); site++) {
        struct field_place declared = offer->places.items[offer->places.count > 1 ? site : 0];
        struct field_place place = place_after(request->fields[index].name.cast, declared);
        request->fields[index].may_be_address |=
            place.size == sizeof(__u64) && declared.sign != SIGN_EXTENDED;
        sites[site].of_field[index] = place;
        request->settings.are_signed |=
            (place.sign != SIGN_NONE || is_signed_cast(request->fields[index].name.cast)) << index;
    }
    request->settings.of_return |= offer->is_of_return << index;
    request->is_paired[event] |= offer->is_of_return;
}

static bool add_new_field(struct field_request *request, const struct field_name *name)
{
    struct field_settings *settings = &request->settings;
    if (settings->count == MAX_FIELDS)
        return fail_usage("a run can read %d fields, and %s is one more; name fewer", MAX_FIELDS,
                          name->whole);
    unsigned index = settings->count;
    struct asked_field *field = &request->fields[index];
    *field = (struct asked_field){.name = *name, .is_duration = strcmp(name->bare, "duration") == 0};
    const struct event *first = NULL;
    array_each (event, request->events) {
        size_t number = (size_t)(event - request->events->items);
        const struct event_field *offer = find_offer(&request->offers[number], name->bare);
        if (!offer)
            continue;
        if (!check_cast(name, offer))
            return false;
        enum field_form form = form_after(name->cast, offer->form);
        if (first && (form == FIELD_TEXT) != (field->form == FIELD_TEXT))
            return fail_usage(
                "%s is text in only one of %s and %s; write str(%s), or give each a run of its own",
                name->whole, first->name, event->name, name->bare);
        field->form = first && form != field->form ? FIELD_NUMBER : form;
        first = first ?: event;
        place_field(request, index, number, offer);
    }
    if (field->form == FIELD_TEXT && settings->string_count == MAX_STRINGS)
        return fail_usage("a run can read %d strings, and %s is one more; name fewer", MAX_STRINGS,
                          name->whole);
    settings->strings[index] = field->form == FIELD_TEXT ? ++settings->string_count : 0;
    settings->count++;
    return true;
}

static bool use_field(struct field_request *request, unsigned index, enum field_use use)
{
    struct field_settings *settings = &request->settings;
    const struct asked_field *field = &request->fields[index];
    if ((use == USE_IN_SUM || use == USE_IN_HIST) && field->form != FIELD_NUMBER)
        return fail_usage("%s%s is %s, and not an amount; give it to --by", options[use], field->name.whole,
                          field->form == FIELD_TEXT ? "text" : "an address");
    switch (use) {
    case USE_AS_KEY:
        settings->are_keys |= 1U << index;
        break;
    case USE_IN_WHERE:
        settings->are_tested |= 1U << index;
        break;
    case USE_IN_SUM:
        settings->summed = index + 1;
        break;
    case USE_IN_HIST:
        settings->distributed = index + 1;
        break;
    }
    return true;
}

bool field_request_add(struct field_request *request, const struct field_name *name, enum field_use use,
                       unsigned *index)
{
    if (!check_events(request, name->whole, use))
        return false;
    const struct event *lacking = probe_without(request, name->bare);
    if (lacking)
        return refuse_field(request, lacking, name->bare, use);
    unsigned found = 0;
    while (found < request->settings.count && strcmp(request->fields[found].name.whole, name->whole) != 0)
        found++;
    if (index)
        *index = found;
    return (found < request->settings.count || add_new_field(request, name)) &&
           use_field(request, found, use);
}

bool field_request_add_typed(struct field_request *request, const char *text, enum field_use use)
{
    struct field_name name;
    if (field_name_parse(text, &name))
        return field_request_add(request, &name, use, NULL);
    const struct event *probe = check_events(request, text, use);
    return probe && refuse_field(request, probe, text, use);
}

// The kernel refuses a program that loads from beyond a tracepoint's record, and a paired event's program
// also serves the shorter record of the exit.
uint16_t field_request_near_words(const struct field_request *request, size_t event)
{
    if (!request->settings.count)
        return 0;
    uint64_t registers = 0, members = 0, whole_words = 0;
    const struct site_places *end = request->sites.items + field_request_first_site(request, event + 1);
    for (const struct site_places *site = request->sites.items + field_request_first_site(request, event);
         site < end; site++)
        for (const struct field_place *place = site->of_field; place < site->of_field + MAX_FIELDS; place++) {
            uint64_t word = (uint64_t)place->offset / sizeof word;
            if (place->kind == PLACE_REGISTER && place->base < NEAR_WORDS)
                registers |= 1U << place->base;
            if (place->kind == PLACE_RECORD && word && word < NEAR_WORDS && !request->is_paired[event]) {
                members |= 1U << word;
                whole_words |= (1U << (uint64_t)(place->offset + place->size) / sizeof word) - 1;
            }
        }
    return (uint16_t)(registers | (members & whole_words));
}

void field_request_free(struct field_request *request)
{
    array_free(&request->sites);
    for (size_t event = 0; event < MAX_EVENTS; event++)
        event_fields_free(&request->offers[event]);
}
