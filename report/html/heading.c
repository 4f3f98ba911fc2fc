// Writes the page's heading. Everything here that others could have chosen goes through put_markup.
#include "report/html/heading.h"

#include <inttypes.h>

#include "profile/amounts.h"
#include "report/diff/diff.h"
#include "report/escape.h"
#include "report/narrowing.h"
#include "report/summary.h"

enum {
    LONGEST_SUMMARY_LINE = 2000
};

static void print_element(const char *tag, const char *attributes, const char *text, FILE *out)
{
    if (!text)
        return;
    SCOPED_MEMORY char *shown = text_shortened(text, LONGEST_SUMMARY_LINE);
    fprintf(out, "<%s%s>", tag, attributes);
    put_markup(shown, out);
    fprintf(out, "</%s>", tag);
}

void html_print_banner(const char *title, const struct profile *profile, const struct view *view, FILE *out)
{
    SCOPED_MEMORY char *origin = profile ? summary_origin(profile) : NULL;
    SCOPED_MEMORY char *narrowing = narrowing_text(view);
    fputs("<header><b>ktally</b>", out);
    print_element("h1", "", title, out);
    print_element("strong", "", narrowing, out);
    print_element("span", "", origin, out);
    fputs("<nav><button id=\"theme\">Theme</button><button id=\"show-help\">Keys</button></nav></header>\n",
          out);
}

static void print_input(const char *name, const char *value, const char *example, FILE *out)
{
    fprintf(out, "<label>%1$s<input name=\"%1$s\" placeholder=\"%2$s\" value=\"", name, example);
    put_markup(value ?: "", out);
    fputs("\"></label>", out);
}

void html_print_query(const struct html_query *query, FILE *out)
{
    static const char *const ages[] = {"1m", "5m", "15m", "1h", "6h"};
    fputs("<form>", out);
    print_input("since", query->since, "5m, 14:30", out);
    print_input("until", query->until, "now", out);
    print_input("by", query->by, "comm,func", out);
    fputs("<button>Show</button><span class=\"switch\">", out);
    for (size_t i = 0; i < COUNT_OF(ages); i++)
        fprintf(out, "<button type=\"button\" value=\"%1$s\">last %1$s</button>", ages[i]);
    fputs("</span></form>\n", out);
}

static void print_figure(const char *word, uint64_t count, bool alarms, FILE *out)
{
    fprintf(out, "<span%s><b>%" PRIu64 "</b>%s</span>", alarms && count ? " class=\"alarm\"" : "", count,
            word);
}

static void print_figures(const struct profile *profile, size_t index, FILE *out)
{
    const struct profile_event *event = &profile->events.items[index];
    struct count_unit unit = profile_count_unit(profile, index);
    if (unit.is_time)
        fprintf(out, "<span><b>%s</b>seconds</span>",
                seconds_text(profile_total(profile, index).weight).digits);
    if (*unit.summed) {
        fprintf(out, "<span><b>%s</b>sum of ", sum_text(profile_total(profile, index), &unit).digits);
        put_markup(unit.summed, out);
        fputs("</span>", out);
    }
    print_figure("seen", event->seen, false, out);
    print_figure("counted", event->counted, false, out);
    print_figure("filtered", profile_tally_total(event, TALLY_FILTERED), false, out);
    print_figure("lost", profile_tally_total(event, TALLY_LOST), true, out);
    if (event->tallies[TALLY_TRUNCATED].count)
        print_figure("truncated", profile_tally_total(event, TALLY_TRUNCATED), false, out);
    if (event->tallies[TALLY_UNREAD].count)
        print_figure("with script frames unread", profile_tally_total(event, TALLY_UNREAD), false, out);
    uint64_t left_out = left_out_count(&profile->left_out);
    if (left_out)
        print_figure(left_out == 1 ? "window left out" : "windows left out", left_out, true, out);
}

// The lines start with "# ". The first one is always shown, and opens the others. They are overwritten.
static void print_lines(char *lines, bool is_open, FILE *out)
{
    fprintf(out, "<details%s>", is_open ? " open" : "");
    char *rest;
    for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        print_element(line == lines ? "summary" : "p", "", line + strspn(line, "# "), out);
    fputs("</details>", out);
}

void html_print_accounting(const struct profile *profile, FILE *out)
{
    bool needs_reading = !profile_sample_count(profile) || left_out_count(&profile->left_out);
    fputs("<section id=\"accounting\">", out);
    for (size_t event = 0; event < profile->events.count; event++) {
        fprintf(out, "<div class=\"figures\"%s>", event ? " hidden" : "");
        print_figures(profile, event, out);
        fputs("</div>", out);
        needs_reading |= profile_tally_total(&profile->events.items[event], TALLY_LOST) > 0;
    }
    SCOPED_MEMORY char *summary = summary_text(profile);
    print_lines(summary, needs_reading, out);
    fputs("</section>\n", out);
}

static void print_side(const struct diff *diff, enum side side, FILE *out)
{
    SCOPED_MEMORY char *origin = summary_origin(diff->sides[side]);
    fprintf(out, "<div class=\"figures\"><strong>%s</strong>", side == SIDE_OLD ? "old" : "new");
    print_figures(diff->joint, side, out);
    print_element("span", "", origin, out);
    fputs("</div>", out);
}

void html_print_sides(const struct diff *diff, FILE *out)
{
    fputs("<section id=\"accounting\">", out);
    print_side(diff, SIDE_OLD, out);
    print_side(diff, SIDE_NEW, out);
    SCOPED_MEMORY char *heading = diff_heading(diff);
    print_lines(heading, false, out);
    fputs("</section>\n", out);
}
