// Works out a change in an event's amount, and its noise. The noise has three parts: that of sampling, that
// between runs if a side has several, and the samples that a side did not get.
#include "report/amount_change.h"

#include <math.h>

#include "report/change.h"

// The amount that one sample stands for. Samples differ in weight where the period varied, so the part's own
// may be heavier than the mean.
static double amount_of_sample(const struct scaling *scaling, const struct value *part, enum side side)
{
    double weight = (double)scaling->whole[side].weight / (double)scaling->whole[side].count;
    if (part[side].count)
        weight = fmax(weight, (double)part[side].weight / (double)part[side].count);
    return weight * scaling->sides[side].factor;
}

// A sum varies with the sizes of its values, and with their number. If every hit was counted, their number
// can explain no more than the difference that it made. So the same calls are found to be slower, though few.
static double variance_of_sums(const struct scaling *scaling, const struct value *part)
{
    double of_sizes = 0, of_number = 0, largest_mean = 0, hits[2];
    bool counts_all = true;
    for (enum side side = 0; side < 2; side++) {
        double factor = scaling->sides[side].factor, total = (double)scaling->whole[side].weight * factor;
        double count = fmax((double)part[side].count, 1), mean = (double)part[side].weight / count;
        double squares = (double)part[FIRST_SQUARES + side].weight * SQUARES_UNIT * total * total;
        double of_equal_values = fmin(mean * factor * mean * factor * (count - 1), squares);
        of_sizes += squares - of_equal_values;
        of_number += of_equal_values;
        largest_mean = fmax(largest_mean, mean);
        hits[side] = (double)part[side].count * factor;
        counts_all &= scaling->joint->events.items[side].period == 1;
    }
    double made = (hits[SIDE_NEW] - hits[SIDE_OLD]) * largest_mean / NOISE_STANDARD_ERRORS;
    return of_sizes + (counts_all ? fmin(of_number, made * made) : of_number);
}

static double noise_of(const struct scaling *scaling, const struct value *part, struct amount_change change)
{
    const struct side_scale *old = &scaling->sides[SIDE_OLD], *new = &scaling->sides[SIDE_NEW];
    double mean = (change.old + change.new) / 2, correction = 0;
    double variance = mean * mean * (old->spread * old->spread + new->spread *new->spread);
    if (scaling->joint->events.count > FIRST_SQUARES) {
        variance += variance_of_sums(scaling, part);
    } else if (scaling->whole[SIDE_OLD].count && scaling->whole[SIDE_NEW].count) {
        // The test for two Poisson counts, with a continuity correction for rows of few samples.
        double steps = amount_of_sample(scaling, part, SIDE_OLD) + amount_of_sample(scaling, part, SIDE_NEW);
        variance += mean * steps;
        correction = steps / 2;
    }
    // Lost samples make a side look smaller, so only those of the smaller side can explain the difference.
    double unseen = change.new > change.old ? change.old * old->unseen : change.new *new->unseen;
    return NOISE_STANDARD_ERRORS * sqrt(variance) + correction + unseen;
}

// Processors disagree on those, and a report must be the same on all of them.
static double without_last_bits(double number)
{
    const int kept_bits = 36;
    int exponent;
    double fraction = frexp(number, &exponent);
    return ldexp(round(ldexp(fraction, kept_bits)), exponent - kept_bits);
}

struct amount_change amount_change_of(const struct scaling *scaling, const struct value *part)
{
    if (scaling->basis == BASIS_SHARES) {
        struct change share = change_of(scaling->joint, part, scaling->whole);
        return (struct amount_change){share.old_share, share.new_share, share.noise, share.significant};
    }
    struct amount_change change = {.old = (double)part[SIDE_OLD].weight * scaling->sides[SIDE_OLD].factor,
                                   .new = (double)part[SIDE_NEW].weight * scaling->sides[SIDE_NEW].factor};
    change.noise = without_last_bits(noise_of(scaling, part, change));
    // Equal amounts that were scaled by different factors can differ in their last bits.
    change.significant = fabs(change.new - change.old) > change.noise + change.old * 1e-12;
    return change;
}

double amount_change_percent(struct amount_change change)
{
    if (change.old > 0)
        return 100 * (change.new - change.old) / change.old;
    return change.new > 0 ? INFINITY : 0;
}

struct number_text scaled_text(const struct scaling *scaling, double amount)
{
    struct number_text text;
    snprintf(text.digits, sizeof text.digits, "%.*f", scaling->decimals, amount / scaling->unit_size);
    return text;
}

char *amount_change_text(const struct scaling *scaling, struct amount_change change)
{
    const char *doubt = change.significant || change.noise <= 0 ? "" : ", within noise";
    if (scaling->basis == BASIS_SHARES)
        return format_string("%.2f%% to %.2f%%, %+.2f points%s", change.old, change.new,
                             change.new - change.old, doubt);
    SCOPED_MEMORY char *relative =
        change.old > 0 ? format_string("%+.1f%%", amount_change_percent(change)) : copy_string("new");
    return format_string("%s to %s %s, %s%s", scaled_text(scaling, change.old).digits,
                         scaled_text(scaling, change.new).digits, scaling->unit, relative, doubt);
}
