// Lists what a view reads of a profile. Everything here follows from what report/view.h says that a view
// needs.
#include "report/view_reduction.h"

#include "report/format.h"

bool view_reads_everything(const struct view *view)
{
    return view_format(view)->print == pprof_print || view_format(view)->print == html_print;
}

struct reduction view_reduction(const struct view *view)
{
    // Whether a table's default key is ip depends on the profile, so that is left to the reduction.
    bool may_lack_ip = !view->keys.count && view_format(view)->print == table_print;
    key_set keys = view_needed_keys(view) & ~(may_lack_ip ? KEY_BIT(KEY_IP) : 0);
    struct reduction reduction = reduction_for(keys, &view->filter);
    array_each (name, &view->keys)
        key_list_add(&reduction.keys, *name);
    reduction.has_default_keys = !view->keys.count;
    // An order by inclusive values needs stacks to have been recorded, but reads only the totals.
    struct view unsorted = *view;
    unsorted.order = ORDER_BY_SELF;
    reduction.reads_stacks |= view_needs_stacks(&unsorted);
    return reduction;
}
