// Keeps the user's place in `top`. After every change, the profile is filtered down to the current place and
// its lines are listed anew.
#include "report/top/live_view.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/text.h"
#include "base/text_stream.h"
#include "profile/probe_fields.h"
#include "report/names.h"
#include "report/narrowing.h"
#include "report/top/live_state.h"

enum {
    ROWS_FITTED = 200 // only the first rows decide the columns' widths
};

static void add_grouping(struct live_view *view, const char *first, const char *second)
{
    key_list *keys = array_extend(&view->groupings, 1);
    key_list_add(keys, first);
    key_list_add(keys, second ?: first);
}

struct live_view *live_view_new(const string_list *keys, const char *symfs)
{
    struct live_view *view = allocate(1, sizeof *view);
    view->annotator.symfs = symfs;
    if (keys->count)
        array_extend(&view->groupings, 1);
    array_each (key, keys)
        key_list_add(view->groupings.items, *key);
    view->by_function = view->groupings.count;
    add_grouping(view, "func", NULL);
    add_grouping(view, "pid", "comm");
    add_grouping(view, "comm", NULL);
    add_grouping(view, "module", NULL);
    add_grouping(view, "ip", NULL);
    array_extend(&view->places, 1);
    return view;
}

static void forget_lines(struct live_view *view)
{
    key_columns_free(&view->columns);
    histogram_free(TAKE(view->histogram));
    profile_free(TAKE(view->narrowed));
    array_free(&view->listing);
    array_free(&view->lines);
}

static void drop_place(struct live_view *view)
{
    struct place *place = here(view);
    free(place->name);
    filter_free(&place->filter);
    free(place->subject);
    free(place->module);
    annotation_free(place->annotation);
    free(place->search);
    free(place->followed);
    view->places.count--;
}

void live_view_free(struct live_view *view)
{
    forget_lines(view);
    while (view->places.count)
        drop_place(view);
    array_free(&view->places);
    array_each (keys, &view->groupings)
        array_free(keys);
    array_free(&view->groupings);
    annotator_free(&view->annotator);
    profile_free(view->profile);
    short_names_free(&view->short_names);
    free(view);
}

key_set live_view_needed_keys(const struct live_view *view)
{
    key_set needed = 0;
    array_each (keys, &view->groupings)
        needed |= key_list_set(keys);
    return keys_implied(needed);
}

const struct profile *live_view_profile(const struct live_view *view)
{
    return view->profile;
}

static void narrow_by(struct live_view *view, const struct filter *filter)
{
    struct profile *narrower = filter_is_empty(filter) ? NULL : filter_apply(filter, shown_profile(view));
    if (narrower) {
        profile_free(view->narrowed);
        view->narrowed = narrower;
    }
}

static void require_text(struct filter *filter, const char *name, char *text)
{
    struct label_condition *condition = filter_condition(filter, name);
    array_push(&condition->texts, text);
}

static void narrow(struct live_view *view)
{
    // The view's own profile keeps the interpreters' loops, since the user may save it.
    narrow_by(view, &(struct filter){.frames = frames_to_show(FRAMES_ALL, view->profile)});
    array_each (place, &view->places)
        narrow_by(view, &place->filter);
    SCOPED(filter_free) struct filter by_level = {0};
    if (view->only_level)
        require_text(&by_level, key_name(KEY_LEVEL), copy_string(level_name(view->only_level)));
    narrow_by(view, &by_level);
    // Only the last place's subject counts, so that one can walk from function to function.
    struct filter calls = calls_filter(here(view));
    narrow_by(view, &calls);
    view->total = profile_total(shown_profile(view), 0).weight;
}

static const char *module_of(const struct live_view *view, const struct histogram_row *row)
{
    const struct profile *profile = shown_profile(view);
    uint32_t module = code_groups_get(&view->histogram->groups, row->group)->module;
    return module == NO_MODULE ? NULL : profile_string(profile, profile_module(profile, module)->path);
}

// Returns the row's keys as they are shown, with single spaces between them.
static char *row_name(const struct live_view *view, const struct histogram_row *row)
{
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    array_each (column, &view->columns.columns) {
        SCOPED_MEMORY char *cell = key_columns_cell(&view->columns, column, row);
        fprintf(out, "%s%s", column == view->columns.columns.items ? "" : " ", cell);
    }
    return text_stream_close(&stream);
}

static const struct short_names *shown_names(const struct live_view *view)
{
    return view->shows_whole_names ? NULL : &view->short_names;
}

// Returns the text that identifies a row across profiles. A short name would change with the other names.
static char *row_identity(struct live_view *view, const struct histogram_row *row)
{
    view->histogram->groups.short_names = NULL;
    char *identity = row_name(view, row);
    view->histogram->groups.short_names = shown_names(view);
    return identity;
}

static bool row_holds(const struct live_view *view, const struct histogram_row *row, const char *text)
{
    SCOPED_MEMORY char *name = row_name(view, row);
    return strcasestr(name, text);
}

static void list_rows(struct live_view *view)
{
    struct place *place = here(view);
    view->histogram =
        histogram_new(shown_profile(view), &view->groupings.items[place->grouping], ORDER_BY_SELF);
    view->histogram->groups.short_names = shown_names(view);
    view->columns = key_columns_of(view->histogram);
    key_columns_mark_self(&view->columns, calls_filter(place).callees);
    const char *search = place->search;
    bool is_seeking = place->followed;
    array_each (row, &view->histogram->rows) {
        if (place->module && strcmp(module_of(view, row) ?: "", place->module) != 0)
            continue;
        SCOPED_MEMORY char *identity = search || is_seeking ? row_identity(view, row) : NULL;
        if (search && !strcasestr(identity, search) && !row_holds(view, row, search))
            continue;
        if (is_seeking && strcmp(identity, place->followed) == 0) {
            place->selected = view->lines.count;
            is_seeking = false;
        }
        if (view->lines.count < ROWS_FITTED)
            key_columns_fit(&view->columns, row);
        array_push(&view->lines, (uint32_t)(row - view->histogram->rows.items));
    }
}

static void list_instructions(struct live_view *view)
{
    struct place *place = here(view);
    annotation_count(place->annotation, shown_profile(view));
    view->listing = listing_of(place->annotation);
    array_each (line, &view->listing) {
        SCOPED_MEMORY char *text = place->search ? listing_line_text(place->annotation, line) : NULL;
        if (!text || strcasestr(text, place->search))
            array_push(&view->lines, (uint32_t)(line - view->listing.items));
    }
}

static void rebuild(struct live_view *view)
{
    forget_lines(view);
    if (!view->profile)
        return;
    narrow(view);
    if (here(view)->annotation)
        list_instructions(view);
    else
        list_rows(view);
    here(view)->selected = MIN(here(view)->selected, MAX(view->lines.count, 1) - 1);
}

static void rebuild_from_top(struct live_view *view)
{
    here(view)->selected = 0;
    free(TAKE(here(view)->followed));
    rebuild(view);
}

void live_view_show(struct live_view *view, struct profile *profile)
{
    forget_lines(view);
    profile_free(view->profile);
    view->profile = profile;
    short_names_free(&view->short_names);
    view->short_names = short_function_names(profile);
    rebuild(view);
}

// Inside a module, groupings that do not show functions are skipped, since only its code can be told apart.
void live_view_switch_key(struct live_view *view, int step)
{
    struct place *place = here(view);
    size_t count = view->groupings.count;
    if (place->annotation)
        return;
    do
        place->grouping = (place->grouping + (step < 0 ? count - 1 : 1)) % count;
    while (place->module &&
           !(keys_implied(key_list_set(&view->groupings.items[place->grouping])) & KEY_BIT(KEY_FUNC)));
    rebuild_from_top(view);
}

void live_view_toggle_level(struct live_view *view, uint32_t level)
{
    view->only_level = view->only_level == level ? 0 : level;
    rebuild(view);
}

void live_view_toggle_whole_names(struct live_view *view)
{
    view->shows_whole_names = !view->shows_whole_names;
    rebuild(view);
}

void live_view_search(struct live_view *view, const char *text)
{
    free(here(view)->search);
    here(view)->search = *text ? copy_string(text) : NULL;
    rebuild_from_top(view);
}

void live_view_move(struct live_view *view, long distance)
{
    struct place *place = here(view);
    place->selected =
        (size_t)MAX(0, MIN((int64_t)place->selected + distance, (int64_t)view->lines.count - 1));
    const struct histogram_row *row = row_at(view, place->selected);
    free(place->followed);
    place->followed = row && place->selected ? row_identity(view, row) : NULL;
}

static void require_labels(struct filter *filter, const struct histogram *histogram,
                           const struct histogram_row *row)
{
    array_each (key, &histogram->label_keys) {
        struct label label = histogram_label(histogram, row, key);
        if (label.name)
            require_text(filter, key->name,
                         label.text || profile_field_is_text(histogram->profile, label.name)
                             ? copy_string(profile_string(histogram->profile, label.text))
                             : format_string("%" PRIu64, label.number));
        else if (profile_find_field(histogram->profile, key->name))
            filter_condition(filter, key->name)->accepts_null = true;
    }
}

static void select_hottest_instruction(struct live_view *view)
{
    uint64_t most = 0;
    array_each (line, &view->listing) {
        if (line->kind == LISTING_INSTRUCTION && line->annotated->self.weight > most) {
            most = line->annotated->self.weight;
            here(view)->selected = (size_t)(line - view->listing.items);
        }
    }
    here(view)->first_shown = SIZE_MAX;
}

// Returns NULL if the row is not one function.
static char *whole_symbol_of(const struct live_view *view, const struct histogram_row *row)
{
    struct code_groups groups = view->histogram->groups;
    const struct code_group *group = code_groups_get(&groups, row->group);
    if (!(groups.keys & KEY_BIT(KEY_FUNC)) || group->module == NO_MODULE)
        return NULL;
    groups.keys &= ~KEY_BIT(KEY_IP);
    groups.short_names = NULL;
    SCOPED_MEMORY char *symbol = code_group_symbol(&groups, group);
    return text_printable(symbol);
}

bool live_view_enter(struct live_view *view)
{
    const struct histogram_row *row = row_at(view, here(view)->selected);
    if (!row)
        return fail("there is nothing below this");
    const struct profile *profile = shown_profile(view);
    const struct code_group *group = code_groups_get(&view->histogram->groups, row->group);
    const struct function *function = code_group_function(profile, group);
    if ((view->histogram->groups.keys & (KEY_BIT(KEY_FUNC) | KEY_BIT(KEY_LINE))) &&
        (!function || function->inlined))
        return fail("this row is not a function with code of its own; Tab switches the key");
    const char *module = module_of(view, row);
    view->annotator.shortens_names = !view->shows_whole_names;
    struct place below = {.name = row_name(view, row),
                          .module = module ? copy_string(module) : NULL,
                          .annotation =
                              function ? annotation_new(&view->annotator, profile, group->function) : NULL,
                          .grouping = view->by_function};
    // A process among the callers leads to its part of them.
    if (here(view)->subject && !function) {
        below.subject = copy_string(here(view)->subject);
        below.shows_callees = here(view)->shows_callees;
    }
    require_labels(&below.filter, view->histogram, row);
    free(here(view)->followed);
    here(view)->followed = row_identity(view, row);
    array_push(&view->places, below);
    rebuild(view);
    if (function)
        select_hottest_instruction(view);
    return true;
}

bool live_view_enter_calls(struct live_view *view, bool wants_callees)
{
    if (view->profile && !view->profile->has_stacks)
        return fail("callers and callees need call stacks; start top with -g");
    struct place *place = here(view);
    const struct histogram_row *row = row_at(view, place->selected);
    struct place below = {.shows_callees = wants_callees, .grouping = view->by_function};
    below.subject = place->annotation ? text_printable(place->annotation->symbol)
                    : row             ? whole_symbol_of(view, row)
                                      : NULL;
    if (!below.subject)
        return fail("this row is not a function; Tab switches the key");
    SCOPED_MEMORY char *shown = narrowing_subject(view->profile, below.subject, shown_names(view));
    below.name = format_string("%s of %s", wants_callees ? "callees" : "callers", shown);
    if (row) {
        require_labels(&below.filter, view->histogram, row);
        free(place->followed);
        place->followed = row_identity(view, row);
    }
    array_push(&view->places, below);
    rebuild(view);
    return true;
}

void live_view_leave(struct live_view *view)
{
    if (here(view)->search)
        free(TAKE(here(view)->search));
    else if (view->places.count > 1)
        drop_place(view);
    rebuild(view);
}
