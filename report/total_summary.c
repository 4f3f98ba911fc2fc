// Prints an event's total in a report's heading. The total is the sum of the weights, so it is an estimate of
// the events and not a count of samples.
#include "report/total_summary.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "profile/amounts.h"
#include "profile/idle_threads.h"
#include "report/escape.h"

static uint64_t recorded_ns(const struct profile *profile, size_t event)
{
    return profile->duration_ns - MIN(profile->events.items[event].absent_ns, profile->duration_ns);
}

void print_cpu_time(const struct profile *profile, size_t event, uint64_t cpu_ns, FILE *out)
{
    fprintf(out, "# %s s of CPU time", seconds_text(cpu_ns).digits);
    if (recorded_ns(profile, event)) {
        double cpus = (double)cpu_ns / (double)recorded_ns(profile, event);
        bool has_idle_loop = strstr(profile_string(profile, profile->target), WITH_IDLE_LOOP);
        fprintf(out, ", %.*f CPUs busy%s", cpus < 0.01 ? 4 : 2, cpus, has_idle_loop ? " or idle" : "");
    }
    putc('\n', out);
}

static void print_count(const struct profile *profile, size_t event, uint64_t total, const char *unit,
                        FILE *out)
{
    fprintf(out, "# %" PRIu64 " ", total);
    put_printable(unit, out);
    fputs(" in all", out);
    // Another program's amounts may be levels, such as the bytes in use, which have no rate.
    if (recorded_ns(profile, event) && !profile->foreign) {
        double rate = (double)total * (double)NS_PER_SECOND / (double)recorded_ns(profile, event);
        fprintf(out, ", %.*f per second", rate < 100 ? 2 : 0, rate);
    }
    putc('\n', out);
}

// Other programs call it "cpu".
static bool is_cpu_clock(const char *name)
{
    return strcmp(name, "cpu") == 0 || strncmp(name, "cpu-clock", strlen("cpu-clock")) == 0 ||
           strncmp(name, "cpu_clock", strlen("cpu_clock")) == 0 ||
           strncmp(name, "task-clock", strlen("task-clock")) == 0;
}

void total_summary_print(const struct profile *profile, size_t event, FILE *out)
{
    const char *name = profile_string(profile, profile->events.items[event].name),
               *unit = profile_string(profile, profile->events.items[event].unit);
    uint64_t total = profile_total(profile, event).weight;
    if (!total)
        return;
    if (strcmp(unit, "nanoseconds") != 0)
        print_count(profile, event, total, *unit && strcmp(unit, "count") != 0 ? unit : name, out);
    else if (is_cpu_clock(name))
        print_cpu_time(profile, event, total, out);
    else
        fprintf(out, "# %s s in all\n", seconds_text(total).digits);
}
