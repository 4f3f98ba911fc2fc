#include "loader/event.h"

#include <strings.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "loader/event_open.h"
#include "profile/profile.h"

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

static const struct generic_event {
    const char *name;
    uint32_t type;
    uint64_t config;
} generic_events[] = {
    {"cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", HARDWARE(INSTRUCTIONS)},
    {"cache-references", HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", HARDWARE(CACHE_MISSES)},
    {"branches", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", HARDWARE(BRANCH_MISSES)},
    {"cpu-clock", SOFTWARE(CPU_CLOCK)},
    {"task-clock", SOFTWARE(TASK_CLOCK)},
    {"page-faults", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", SOFTWARE(CPU_MIGRATIONS)},
};

static bool add_event(event_list *events, const char *name)
{
    for (const struct generic_event *known = generic_events;
         known < generic_events + COUNT_OF(generic_events); known++) {
        if (strcasecmp(known->name, name) != 0)
            continue;
        struct event *event = array_extend(events, 1);
        event->name = copy_string(known->name);
        event->kind = known->type == PERF_TYPE_HARDWARE           ? EVENT_HARDWARE
                      : known->config <= PERF_COUNT_SW_TASK_CLOCK ? EVENT_CLOCK
                                                                  : EVENT_SOFTWARE;
        event->levels = LEVEL_USER | LEVEL_KERNEL;
        event->has_data_address = strstr(known->name, "faults") != NULL;
        array_extend(&event->encodings, 1)->attr =
            (struct perf_event_attr){.type = known->type, .config = known->config};
        return true;
    }
    return fail_usage("unknown event '%s'; try cpu-clock, page-faults or cycles", name);
}

bool event_list_parse(event_list *events, const char *text)
{
    SCOPED_MEMORY char *copy = copy_string(text);
    for (char *rest = copy; rest;)
        if (!add_event(events, strsep(&rest, ",")))
            return false;
    return true;
}

static void event_free(struct event *event)
{
    free(event->name);
    free(event->probe_path);
    array_each (encoding, &event->encodings)
        array_free(&encoding->cpus);
    array_free(&event->encodings);
}

void event_list_add_default(event_list *events)
{
    add_event(events, "cycles");
    struct event *cycles = &events->items[events->count - 1];
    struct perf_event_attr attr = cycles->encodings.items[0].attr;
    attr.sample_period = 1000000000;
    attr.disabled = 1;
    SCOPED_FD int fd = event_open(cycles, &attr, 0, -1);
    if (fd >= 0)
        return;
    event_free(cycles);
    events->count--;
    add_event(events, "cpu-clock");
}

void event_list_free(event_list *events)
{
    array_each (event, events)
        event_free(event);
    array_free(events);
}
