// Measures the agent's cost, and picks the frequency that fits the budget. The cost is averaged over a
// horizon, unless the BPF programs alone stay far over the budget.
#include "agent/budget.h"

#include <stdbool.h>
#include <sys/param.h>

#include "base/clock.h"

#define SHORTEST_HORIZON_NS (10 * NS_PER_SECOND)
#define LONGEST_HORIZON_NS (60 * NS_PER_SECOND)

// A program is read once, and a lower frequency would save little of that. So this cost is charged bit by
// bit, most of it within SPREAD_NS. What is deferred never needs more than DEFERRED_SHARE of the budget.
#define SPREAD_NS (300 * NS_PER_SECOND)
#define DEFERRED_SHARE 0.5

// If the BPF programs cost this multiple of the budget for this long, the cost is "steep", and the frequency
// is lowered without waiting for the average.
#define STEEP 2
#define STEEP_FOR_NS (3 * NS_PER_SECOND)

// A new frequency aims at AIM of the budget, and the frequency rises only when the cost is below RISE_BELOW
// of it, so that one change does not undo another. A step is limited, since not all of the cost follows the
// frequency.
#define AIM 0.75
#define RISE_BELOW 0.5
#define LARGEST_STEP 8.0

struct budget budget_begin(double percent, uint64_t interval_ns, uint64_t frequency, struct cost_reading now)
{
    return (struct budget){.percent = percent,
                           .horizon_ns = MIN(MAX(interval_ns, SHORTEST_HORIZON_NS), LONGEST_HORIZON_NS),
                           .asked_frequency = frequency,
                           .frequency = frequency,
                           .since = now,
                           .last = now,
                           .steep_since = now};
}

static uint64_t fitting_frequency(const struct budget *budget)
{
    double aim = AIM * budget->percent;
    double step =
        budget->measured_percent * LARGEST_STEP > aim ? aim / budget->measured_percent : LARGEST_STEP;
    uint64_t frequency = (uint64_t)((double)budget->frequency * MAX(step, 1 / LARGEST_STEP));
    return MIN(MAX(frequency, LOWEST_FREQUENCY), budget->asked_frequency);
}

static double percent_of(uint64_t cost_ns, uint64_t elapsed_ns, unsigned cpus)
{
    return 100.0 * (double)cost_ns / cpus / (double)MAX(elapsed_ns, 1);
}

static double percent_between(struct cost_reading from, struct cost_reading to, unsigned cpus)
{
    return percent_of(to.process_ns - from.process_ns + to.kernel_ns - from.kernel_ns,
                      to.time_ns - from.time_ns, cpus);
}

static bool is_steadily_steep(struct budget *budget, struct cost_reading now, unsigned cpus)
{
    if (percent_of(now.kernel_ns - budget->last.kernel_ns, now.time_ns - budget->last.time_ns, cpus) <=
        STEEP * budget->percent)
        budget->steep_since = now;
    budget->last = now;
    return now.time_ns - budget->steep_since.time_ns >= STEEP_FOR_NS;
}

// Takes out of the reading what is to be charged later.
static void defer_reading(struct budget *budget, struct cost_reading *now, unsigned cpus)
{
    double charged_share = MIN((double)(now->time_ns - budget->last.time_ns) / SPREAD_NS, 1);
    double deferred_ns = (double)budget->deferred_ns * (1 - charged_share) +
                         (double)(now->reading_ns - budget->last.reading_ns);
    double most_ns = DEFERRED_SHARE * budget->percent / 100 * cpus * SPREAD_NS;
    budget->deferred_ns = MIN((uint64_t)MIN(deferred_ns, most_ns), now->process_ns - budget->last.process_ns);
    now->process_ns -= budget->deferred_ns;
}

enum budget_verdict budget_review(struct budget *budget, struct cost_reading now, unsigned cpus)
{
    defer_reading(budget, &now, cpus);
    bool is_steep = is_steadily_steep(budget, now, cpus);
    double percent = percent_between(is_steep ? budget->steep_since : budget->since, now, cpus);
    double horizons = (double)(now.time_ns - budget->since.time_ns) / (double)budget->horizon_ns;
    bool is_over = is_steep || percent * MIN(horizons, 1) > budget->percent;
    if (!is_over && horizons < 1)
        return BUDGET_UNCHANGED;
    budget->since = budget->steep_since = now;
    budget->measured_percent = percent;

    uint64_t before = budget->frequency;
    if (is_over || budget->measured_percent < RISE_BELOW * budget->percent)
        budget->frequency = fitting_frequency(budget);
    bool was_exceeded = budget->last_verdict == BUDGET_EXCEEDED;
    budget->last_verdict = budget->frequency < before   ? BUDGET_LOWERED
                           : budget->frequency > before ? BUDGET_RAISED
                           : is_over                    ? BUDGET_EXCEEDED
                                                        : BUDGET_UNCHANGED;
    return was_exceeded && is_over ? BUDGET_UNCHANGED : budget->last_verdict;
}
