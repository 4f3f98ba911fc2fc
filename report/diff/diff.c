// Works out how each row has changed between two profiles. The two profiles are joined into one whose two
// events are the sides, so one histogram pairs up their rows.
#include "report/diff/diff.h"

#include <math.h>

#include "base/error.h"
#include "profile/probe_fields.h"
#include "profile/waits.h"
#include "report/diff/basis.h"
#include "report/format.h"

bool diff_check_view(const struct view *view)
{
    if (!view_format(view)->print_diff)
        return fail_usage("a comparison has no %s format; use table, json, csv, svg or html",
                          view_format(view)->name);
    if (view->shows_tree)
        return fail_usage("--tree does not apply to a comparison; use --callees, or -o change.svg");
    if (view->cumulative_limit > 0)
        return fail_usage("--cum does not apply to a comparison; use -n");
    array_each (name, &view->keys) {
        enum key key;
        if (key_find(*name, &key) && (key == KEY_IP || key == KEY_TIME))
            return fail_usage("--by %s does not carry over from one profile to another; use func or line",
                              *name);
    }
    return true;
}

bool diff_set_side(struct diff *diff, enum side side, const struct profile *profile)
{
    if (!view_check_for_profile(diff->view, profile))
        return false;
    struct filter filter = view_filter_for(diff->view, profile);
    bool as_it_is = filter_is_empty(&filter) && !(key_list_set(&diff->keys) & ~profile->keys);
    diff->filtered[side] = as_it_is ? NULL : filter_apply(&filter, profile);
    diff->sides[side] = as_it_is ? profile : diff->filtered[side];
    return diff->sides[side];
}

// The size of the shown change, in hundred-millionths of the totals. It is rounded so that a rise and an
// equal fall are in the same order on every machine.
static long long size_of_change(const struct diff *diff, const struct diff_row *row)
{
    if (diff->shown.basis == BASIS_SHARES)
        return llround(fabs(row->change.points) * 1e6);
    return llround(fabs(row->amount.new - row->amount.old) / fmax(diff->total.old, diff->total.new) * 1e8);
}

static int largest_change_first(const void *left, const void *right, void *diff)
{
    const struct diff_row *a = left, *b = right;
    return COMPARE(size_of_change(diff, b), size_of_change(diff, a)) ?: COMPARE(a->row, b->row);
}

static void add_rows(struct diff *diff)
{
    array_each (row, &diff->histogram->rows) {
        const struct value *part =
            (diff_is_inclusive(diff) ? histogram_inclusive : histogram_self)(diff->histogram, row);
        // Values of 0 have counts and no weight.
        if (part[SIDE_NEW].weight || part[SIDE_OLD].weight ||
            (profile_has_sum(diff->joint) && (part[SIDE_NEW].count || part[SIDE_OLD].count)))
            array_push(&diff->rows, (struct diff_row){row, change_of(diff->joint, part, diff->amounts.whole),
                                                      amount_change_of(&diff->amounts, part), part});
    }
    if (diff->rows.count)
        qsort_r(diff->rows.items, diff->rows.count, sizeof *diff->rows.items, largest_change_first, diff);
}

struct diff *diff_new(const struct view *view)
{
    struct diff *diff = allocate(1, sizeof *diff);
    diff->view = view;
    array_each (name, &view->keys)
        key_list_add(&diff->keys, *name);
    return diff;
}

static void choose_keys(struct diff *diff)
{
    const struct view *view = diff->view;
    const struct profile *joint = diff->joint;
    array_free(&diff->keys);
    diff->keys = view_keys_of_fields(view, joint);
    if (diff->keys.count || (joint->hist && view_has_rows_of_fields(view)))
        return;
    key_list_add(&diff->keys, key_name(KEY_FUNC));
    if (!profile_shows_waits(joint) || view_format(view)->shows_stacks)
        return;
    key_set recorded = joint->keys & (KEY_BIT(KEY_STATE) | KEY_BIT(KEY_SYSCALL));
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (recorded & KEY_BIT(key))
            key_list_add(&diff->keys, key_name(key));
}

static void warn_of_levels(const struct profile *joint)
{
    uint32_t old = joint->events.items[SIDE_OLD].levels, new = joint->events.items[SIDE_NEW].levels;
    if (old && new &&old != new)
        warning("only one of the profiles has samples at %s level; -u or -k compares a level that both have",
                (old ^ new) & LEVEL_KERNEL ? "kernel" : "user");
}

bool diff_compare(struct diff *diff)
{
    diff->joint = profile_compare(diff->sides[SIDE_OLD], diff->sides[SIDE_NEW]);
    if (!diff->joint ||
        !choose_scaling(diff->joint, diff->sides, diff->asked_basis, &diff->amounts, &diff->basis_reason))
        return false;
    diff->shown = diff->shows_shares ? scaling_of_shares(diff->joint) : diff->amounts;
    diff->total = amount_change_of(&diff->amounts, diff->amounts.whole);
    warn_of_levels(diff->joint);
    // comm is dropped, since the two builds may have different names, which would split a flame graph at its
    // root.
    diff->joint->keys &= ~KEY_BIT(KEY_COMM);
    choose_keys(diff);
    diff->histogram = histogram_new(diff->joint, &diff->keys, diff->view->order);
    if (diff->view->shortens_names && view_format(diff->view)->print_diff == table_print_diff) {
        diff->short_names = short_function_names(diff->joint);
        diff->histogram->groups.short_names = &diff->short_names;
    }
    add_rows(diff);
    return true;
}

void diff_free(struct diff *diff)
{
    if (!diff)
        return;
    array_free(&diff->rows);
    histogram_free(diff->histogram);
    short_names_free(&diff->short_names);
    array_free(&diff->keys);
    free(diff->basis_reason);
    profile_free(diff->joint);
    profile_free(diff->filtered[SIDE_NEW]);
    profile_free(diff->filtered[SIDE_OLD]);
    free(diff);
}

void diff_print(const struct diff *diff, FILE *out)
{
    view_format(diff->view)->print_diff(diff, out);
}
