// Explains an empty profile. The explanation follows from the reasons for which the samples were filtered,
// lost or missed.
#include "report/why_empty.h"

#include <string.h>

#include "profile/idle_threads.h"
#include "profile/waits.h"

// Calls are under way at either end of most runs, and a lower rate is no remedy for that.
static bool is_unpaired_call(const char *reason)
{
    return strcmp(reason, "unfinished") == 0 || strcmp(reason, "no return") == 0 ||
           strcmp(reason, "no entry") == 0;
}

static bool has_reason(const struct profile *profile, enum tally_kind kind, const char *reason)
{
    array_each (event, &profile->events)
        array_each (tally, &event->tallies[kind])
            if (reason ? strcmp(profile_string(profile, tally->reason), reason) == 0
                       : !is_unpaired_call(profile_string(profile, tally->reason)))
                return true;
    return false;
}

// The cause that stopped samples latest on their way explains the most, so the later steps come first.
static const struct {
    enum tally_kind kind;
    const char *reason; // NULL for any but those of unpaired calls
    const char *explanation;
} causes[] = {
    {TALLY_FILTERED, "callers",
     "no stack holds the function given to --callers; see --by func for the names"},
    {TALLY_FILTERED, "callees",
     "no stack holds the function given to --callees; see --by func for the names"},
    {TALLY_FILTERED, "ignore", "--ignore matched every stack; narrow it"},
    {TALLY_FILTERED, "focus", "--focus matched no stack; see --by func for the names"},
    {TALLY_FILTERED, IDLE_THREAD_REASON, "every thread was idle; leave out --active to see where they slept"},
    {TALLY_FILTERED, "state", "no thread was in the states asked for; see --by state"},
    {TALLY_LOST, NULL, "every sample that passed the filters was lost; lower the rate or use fewer keys"},
    {TALLY_FILTERED, "where", "no sample satisfied --where; loosen it"},
    {TALLY_FILTERED, "null", "a field that --where tests could not be read; see what it holds with --by"},
    {TALLY_LOST, "unfinished", "no call returned before the end; sample for longer"},
    {TALLY_LOST, "no return",
     "no call returned to its caller; leave out retval and duration to count the calls"},
    {TALLY_LOST, "no entry",
     "only calls that began before sampling did were seen to return; sample for longer"},
    {TALLY_FILTERED, "comm", "no sampled task had the name given to --comm; see --by comm for the names"},
    {TALLY_FILTERED, "uid", "no sampled task belonged to the user given to --uid; see --by uid"},
    {TALLY_FILTERED, "cgroup", "no sampled task was in the cgroup given to --cgroup; see --by cgroup"},
    {TALLY_FILTERED, "cpu", "no sample was taken on the CPUs given to -C; see --by cpu"},
    {TALLY_FILTERED, "pid", "no sample is of the processes given to -p; see --by pid"},
    {TALLY_FILTERED, "tid", "no sample is of the threads given to -t; see --by tid"},
    {TALLY_FILTERED, "level", "no sample was at the level asked for; leave out -u or -k"},
    {TALLY_FILTERED, "short", "the waits added up to less than one period; raise -F or lower -c"},
    {TALLY_FILTERED, "target",
     "the target was never running when a sample was taken; see who is busy with -a --by pid,comm, leave out "
     "any --no-children or -t, or sample for longer"},
    {TALLY_FILTERED, "idle",
     "the CPUs were idle at every sample, so no target was running; sample for longer or faster"},
    {TALLY_MISSED, NULL, "the kernel throttled or skipped every sample; lower the rate"},
};

// A filter on a saved profile's label counts what it removes under the label's name, so any reason that is
// not in the table is such a label.
static bool was_filtered_by_label(const struct profile *profile)
{
    array_each (event, &profile->events) {
        array_each (tally, &event->tallies[TALLY_FILTERED]) {
            bool is_known = false;
            for (size_t i = 0; i < COUNT_OF(causes); i++)
                is_known |=
                    causes[i].reason && strcmp(causes[i].reason, profile_string(profile, tally->reason)) == 0;
            if (!is_known)
                return true;
        }
    }
    return false;
}

// off-cpu filters the other tasks' waits whether or not the chosen ones exist and run.
static bool chooses_tasks(const char *reason)
{
    static const char *const reasons[] = {"target", "comm", "uid", "cgroup"};
    for (size_t i = 0; reason && i < COUNT_OF(reasons); i++)
        if (strcmp(reason, reasons[i]) == 0)
            return true;
    return false;
}

const char *why_empty(const struct profile *profile)
{
    array_each (event, &profile->events) {
        if (event->counted)
            return NULL;
        if (event->enabled_ns && !event->running_ns)
            return "the event never got a counter; stop other profilers or ask for fewer events";
    }
    bool has_only_waits = profile->events.count && profile_event_has_only_waits(profile, 0);
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        // Labels are tested after all that the kernel does, and before the filters on stacks.
        if (causes[i].kind == TALLY_LOST && was_filtered_by_label(profile))
            return "no sample has the label asked for; see its values with --by NAME";
        if (!has_reason(profile, causes[i].kind, causes[i].reason))
            continue;
        if (has_only_waits && chooses_tasks(causes[i].reason))
            break;
        return causes[i].explanation;
    }
    if (has_only_waits)
        return "no chosen thread waited for long enough; check the target and the filters, or use -e "
               "wall-clock";
    if (profile->events.count && profile->events.items->period == 1)
        return "the event never occurred; sample for longer. For a uprobe, check that the target uses that "
               "very "
               "file, and no other library or older copy: see /proc/PID/maps, and probe /proc/PID/exe or a "
               "path under /proc/PID/root";
    return "the event did not occur often enough for one sample; sample for longer, raise -F or lower -c";
}
