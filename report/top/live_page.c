// Lays out one screen of `top`. A page is a heading, and as many rows or instructions as fit below it.
#include "report/top/live_page.h"

#include <sys/param.h>

#include "base/text.h"
#include "base/text_stream.h"
#include "profile/amounts.h"
#include "report/summary.h"
#include "report/top/live_state.h"

static char *describe_place(const struct live_view *view)
{
    const struct place *place = here(view);
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    fputs("all", out);
    array_each (step, &view->places) {
        // A walk through callers and callees may be long, and only its last step narrows the rows.
        if (!step->name || (step != place && (step->subject || step->annotation)))
            continue;
        SCOPED_MEMORY char *heading = step->annotation ? listing_heading(step->annotation) : NULL;
        fprintf(out, " > %s", heading ?: step->name);
    }
    const key_list *keys = &view->groupings.items[place->grouping];
    for (size_t i = 0; !place->annotation && i < keys->count; i++)
        fprintf(out, "%s%s", i ? "," : ", by ", keys->items[i].name);
    if (view->only_level)
        fprintf(out, ", %s only", level_name(view->only_level));
    if (place->search)
        fprintf(out, ", %zu matching '%s'", view->lines.count, place->search);
    SCOPED_MEMORY char *text = text_stream_close(&stream);
    return text_printable(text);
}

// Returns the row's line, or the columns' titles if `row` is NULL.
static char *row_text(const struct live_view *view, const struct histogram_row *row)
{
    const struct histogram *histogram = view->histogram;
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    bool shows_inclusive = histogram->has_inclusive && !here(view)->shows_callees;
    for (size_t event = 0; event < histogram->profile->events.count; event++) {
        const struct profile_event *settings = &histogram->profile->events.items[event];
        struct count_unit unit = profile_count_unit(histogram->profile, event);
        if (*unit.summed)
            fprintf(out, "%12s ",
                    row ? sum_text(histogram_self(histogram, row)[event], &unit).digits : "sum");
        if (event && row)
            fprintf(out, " %12s", amount_number(histogram_self(histogram, row)[event], &unit).digits);
        else if (event)
            fprintf(out, " %12.12s", profile_string(histogram->profile, settings->name));
        else if (row)
            fprintf(out, "%8s %6.2f%%", amount_number(*histogram_self(histogram, row), &unit).digits,
                    percent(histogram_self(histogram, row)->weight, view->total));
        else
            fprintf(out, "%8s %7s", amount_title(&unit), here(view)->subject ? "%share" : "%self");
        if (!event && shows_inclusive && row)
            fprintf(out, " %6.2f%%", percent(histogram_inclusive(histogram, row)->weight, view->total));
        else if (!event && shows_inclusive)
            fputs("   %incl", out);
    }
    putc(' ', out);
    key_columns_print(&view->columns, row, out);
    char *text = text_stream_close(&stream);
    text[strcspn(text, "\n")] = '\0';
    return text;
}

static string_list heading_of(const struct live_view *view)
{
    string_list heading = {0};
    const struct annotation *annotation = here(view)->annotation;
    SCOPED_MEMORY char *summary = summary_text(shown_profile(view));
    char *rest;
    for (char *line = strtok_r(summary, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        array_push(&heading, copy_string(line + strlen("# ")));
    array_push(&heading, describe_place(view));
    if (annotation && annotation->notes.count)
        array_push(&heading, text_printable(annotation->notes.items[0]));
    array_push(&heading, annotation ? listing_titles(annotation) : row_text(view, NULL));
    return heading;
}

static struct live_line line_at(const struct live_view *view, size_t index)
{
    const struct annotation *annotation = here(view)->annotation;
    if (!annotation)
        return (struct live_line){
            .text = row_text(view, row_at(view, index)),
            .share = percent(histogram_self(view->histogram, row_at(view, index))->weight, view->total)};
    const struct listing_line *line = &view->listing.items[view->lines.items[index]];
    return (struct live_line){.text = listing_line_text(annotation, line),
                              .share = percent(line->annotated->self.weight, annotation->self.weight),
                              .is_comment = line->kind != LISTING_INSTRUCTION};
}

struct live_page live_view_page(struct live_view *view, size_t height)
{
    struct live_page page = {0};
    if (!view->profile)
        return page;
    struct place *place = here(view);
    page.heading = heading_of(view);
    // In a low window, rows matter more than the accounting.
    while (page.heading.count > MAX(height / 2, 1)) {
        free(page.heading.items[0]);
        memmove(page.heading.items, page.heading.items + 1, --page.heading.count * sizeof(char *));
    }
    size_t room = MAX(height, page.heading.count + 1) - page.heading.count, selected = place->selected;
    if (place->first_shown == SIZE_MAX)
        place->first_shown = selected - MIN(selected, room / 2);
    place->first_shown = MIN(place->first_shown, MIN(selected, MAX(view->lines.count, room) - room));
    place->first_shown = MAX(place->first_shown, MAX(selected + 1, room) - room);
    for (size_t i = place->first_shown; i < MIN(view->lines.count, place->first_shown + room); i++) {
        array_push(&page.lines, line_at(view, i));
        page.lines.items[page.lines.count - 1].is_selected = i == selected;
    }
    return page;
}

void live_page_free(struct live_page *page)
{
    string_list_free(&page->heading);
    array_each (line, &page->lines)
        free(line->text);
    array_free(&page->lines);
}
