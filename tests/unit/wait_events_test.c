// Tests which of a profile's events are taken to measure waits.
#include "profile/waits.h"
#include "tests/support/profiles.h"

DEFINE_TEST(the_two_events_are_known_by_their_names)
{
    const struct profile *profile = test_profile("off-cpu wall-clock cpu-clock", false);
    array_each (event, &profile->events)
        event->unit = profile->events.items[2].unit;
    check(profile_event_has_waits(profile, 0) && profile_event_has_only_waits(profile, 0));
    check(profile_event_has_waits(profile, 1) && !profile_event_has_only_waits(profile, 1));
    check(!profile_event_has_waits(profile, 2));
}

DEFINE_TEST(the_durations_of_a_program_with_such_a_name_are_no_waits)
{
    const struct profile *profile = probe_profile("wall_clock_demo:main", "", "duration", "");
    check(!profile_event_has_waits(profile, 0));
}

RUN_TESTS(TEST(the_two_events_are_known_by_their_names),
          TEST(the_durations_of_a_program_with_such_a_name_are_no_waits))
