#include "report/view.h"

#include "base/error.h"
#include "report/format.h"
#include "report/summary.h"

static const struct format *format_of(const struct view *view)
{
    return view->format ?: format_default();
}

static key_list keys_of(const struct view *view, key_set available)
{
    key_list keys = {0};
    array_each (name, &view->keys)
        key_list_add(&keys, *name);
    if (keys.count)
        return keys;
    // Keys are listed finest first, so this is ip wherever that was recorded.
    if (format_of(view)->shows_stacks)
        available &= ~KEY_BIT(KEY_IP);
    key_list_add(&keys, key_name(available ? (enum key)__builtin_ctz(available) : KEY_IP));
    return keys;
}

key_set view_needed_keys(const struct view *view)
{
    SCOPED_ARRAY key_list keys = keys_of(view, CODE_KEYS);
    return keys_implied(key_list_set(&keys) | format_of(view)->needed_keys);
}

bool view_needs_stacks(const struct view *view)
{
    return format_of(view)->shows_stacks;
}

bool view_needs_lines(const struct view *view, bool has_stacks)
{
    key_set keys = view_needed_keys(view);
    return (keys & KEY_BIT(KEY_LINE)) || (has_stacks && (keys & KEY_BIT(KEY_FUNC)));
}

bool view_check_for_sampling(const struct view *view, bool has_stacks)
{
    SCOPED_ARRAY key_list keys = keys_of(view, CODE_KEYS);
    if (!has_stacks && view->order == ORDER_BY_INCLUSIVE)
        return fail_usage("--sort inclusive needs call stacks; add -g");
    return key_list_check_known(&keys);
}

bool view_print(const struct view *view, const struct profile *profile, FILE *out)
{
    SCOPED_ARRAY key_list keys = keys_of(view, profile->keys);
    if (!key_list_check_recorded(&keys, profile))
        return false;
    if (format_of(view)->lacks_accounting)
        summary_print(profile, view->notes ?: stderr);
    return format_of(view)->print(&(struct report){view, profile, keys}, out);
}
