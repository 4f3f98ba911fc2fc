// Adds each window's accounting to the running totals. Events are matched by their index, which stays the
// same for as long as the agent runs.
#include "agent/accounting.h"

#include "profile/copier.h"

void accounting_add(struct profile **sum, const struct profile *added)
{
    bool is_first = !*sum;
    if (is_first)
        *sum = profile_new();
    SCOPED_COPIER struct copier copier = copier_between(*sum, added);
    for (size_t event = 0; event < added->events.count; event++) {
        if (is_first) {
            copy_event(&copier, event);
            continue;
        }
        (*sum)->events.items[event].seen += added->events.items[event].seen;
        (*sum)->events.items[event].counted += added->events.items[event].counted;
        copy_tallies(&copier, event, event);
    }
}

void accounting_write_off(struct profile *accounting, const char *reason)
{
    for (size_t index = 0; index < accounting->events.count; index++) {
        struct profile_event *event = &accounting->events.items[index];
        profile_add_tally(accounting, index, TALLY_LOST, reason, event->counted);
        event->counted = 0;
        event->tallies[TALLY_TRUNCATED].count = 0;
        event->tallies[TALLY_UNREAD].count = 0;
        event->tallies[TALLY_NULL].count = 0;
        event->tallies[TALLY_UNSUMMED].count = 0;
    }
}

uint64_t accounting_counted(const struct profile *accounting)
{
    uint64_t counted = 0;
    array_each (event, &accounting->events)
        counted += event->counted;
    return counted;
}
