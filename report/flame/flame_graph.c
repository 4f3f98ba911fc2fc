// Picks the widest frames during one walk of the call tree, and draws them. flame_graph.css colours the
// frames by their classes, flame_graph.js zooms, and search.js searches.
#include "report/flame/flame_graph.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/text_stream.h"
#include "profile/amounts.h"
#include "report/embed.h"
#include "report/escape.h"
#include "report/flame/caption.h"
#include "report/flame/search_index.h"
#include "report/format.h"
#include "report/short_names.h"
#include "report/summary.h"

EMBED_TEXT(flame_graph_style, "report/flame/flame_graph.css");
EMBED_TEXT(flame_graph_script, "report/flame/flame_graph.js");
EMBED_TEXT(flame_search_script, "report/flame/search.js");

enum {
    ROW_HEIGHT = 18,
    TOOLBAR_HEIGHT = 32,
    STATUS_HEIGHT = 44,
    SHADES = 4, // of each colour, in flame_graph.css
};

// A frame that is narrower than this percentage starts without its text. Once the script runs, it decides by
// the frame's real width.
static const double narrowest_with_text = 2;

static const char *const kind_classes[] = {[FRAME_OTHER] = "other",
                                           [FRAME_USER] = "user",
                                           [FRAME_KERNEL] = "kernel",
                                           [FRAME_JIT] = "jit",
                                           [FRAME_SCRIPT] = "script"};

struct drawn_frame {
    struct call_node node;
    uint64_t position; // in the order of the walk
    double width;
};

// The widest frames of a graph.
struct drawing {
    const struct flame_graph *graph;
    struct value whole[MOST_COMPARED_EVENTS];
    struct count_unit unit;
    struct search_index *index;
    ARRAY(struct drawn_frame) frames;
    uint64_t candidates;
    struct drawn_frame narrowest; // of those kept, once some were dropped
    uint32_t rows;
};

static double sum_of_sides(const struct scaling *comparison, const struct value *values)
{
    return (double)values[SIDE_OLD].weight * comparison->sides[SIDE_OLD].factor +
           (double)values[SIDE_NEW].weight * comparison->sides[SIDE_NEW].factor;
}

// Returns the width in percent. A comparison takes the mean of both sides, so that code which vanished still
// shows.
static double node_width(const struct drawing *drawing, const struct call_node *node)
{
    const struct scaling *comparison = drawing->graph->comparison;
    if (!comparison)
        return percent(node->totals[0].weight, drawing->whole[0].weight);
    return 100 * sum_of_sides(comparison, node->totals) / sum_of_sides(comparison, drawing->whole);
}

static int by_position(const void *left, const void *right)
{
    return COMPARE(((const struct drawn_frame *)left)->position,
                   ((const struct drawn_frame *)right)->position);
}

// No frame comes before its parent in this order, so keeping the first frames never leaves one without its
// parent.
static int widest_first(const void *left, const void *right)
{
    const struct drawn_frame *a = left, *b = right;
    int order = COMPARE(b->width, a->width) ?: COMPARE(a->node.depth, b->node.depth);
    return order ?: by_position(a, b);
}

static void keep_widest(struct drawing *drawing)
{
    if (drawing->frames.count <= FLAME_GRAPH_MOST_FRAMES)
        return;
    qsort(drawing->frames.items, drawing->frames.count, sizeof(struct drawn_frame), widest_first);
    drawing->frames.count = FLAME_GRAPH_MOST_FRAMES;
    drawing->narrowest = drawing->frames.items[FLAME_GRAPH_MOST_FRAMES - 1];
}

static void offer_frame(void *context, const struct call_node *node)
{
    struct drawing *drawing = context;
    if (!node->depth)
        memcpy(drawing->whole, node->totals, sizeof drawing->whole);
    struct drawn_frame frame = {*node, drawing->candidates, node_width(drawing, node)};
    search_index_add(drawing->index, node, frame.width);
    if (frame.width <= 0)
        return;
    drawing->candidates++;
    if (widest_first(&frame, &drawing->narrowest) < 0)
        array_push(&drawing->frames, frame);
    if (drawing->frames.count / 2 == FLAME_GRAPH_MOST_FRAMES)
        keep_widest(drawing);
}

static struct drawing select_frames(const struct flame_graph *graph, struct search_index *index)
{
    struct drawing drawing = {
        .graph = graph, .index = index, .unit = profile_count_unit(graph->tree->profile, 0)};
    call_tree_walk(graph->tree, offer_frame, &drawing);
    keep_widest(&drawing);
    if (drawing.frames.count)
        qsort(drawing.frames.items, drawing.frames.count, sizeof(struct drawn_frame), by_position);
    array_each (frame, &drawing.frames)
        drawing.rows = MAX(drawing.rows, frame->node.depth + 1);
    return drawing;
}

static enum thread_state main_state(const struct call_node *node)
{
    enum thread_state most = 0;
    for (enum thread_state state = 0; state < THREAD_STATES; state++)
        most = node->state_ns[state] > node->state_ns[most] ? state : most;
    return most;
}

static bool has_one_state(const struct call_node *node)
{
    return node->state_ns[main_state(node)] == node->totals[0].weight;
}

// A frame has the colour of the state that has most of its time, and is paler if that is less than this.
static const double least_for_full_colour = 70;

static void print_state_classes(const struct call_tree *tree, const struct call_node *node, FILE *out)
{
    enum thread_state state = main_state(node);
    bool is_mixed = percent(node->state_ns[state], node->totals[0].weight) < least_for_full_colour;
    fprintf(out, "%s %s%s", key_choice(KEY_STATE, state),
            call_frame_kind(tree, node->frame) == FRAME_KERNEL ? "s3" : "s0", is_mixed ? " mixed" : "");
}

static void print_state_shares(const struct call_node *node, FILE *out)
{
    for (enum thread_state state = 0; state < THREAD_STATES; state++) {
        if (!node->state_ns[state])
            continue;
        fprintf(out, "; %s", key_choice(KEY_STATE, state));
        if (!has_one_state(node))
            fprintf(out, " %s s", seconds_text(node->state_ns[state]).digits);
    }
}

static void print_classes(const struct drawing *drawing, const struct call_node *node, FILE *out)
{
    if (drawing->graph->comparison) {
        struct amount_change change = amount_change_of(drawing->graph->comparison, node->totals);
        double relative = fabs(change.new - change.old) / fmax(change.old, change.new);
        if (change.significant)
            fprintf(out, "%s s%d", change.new > change.old ? "grown" : "shrunk",
                    (int)fmin(relative * SHADES, SHADES - 1));
        else
            fputs("other", out);
        return;
    }
    if (drawing->graph->tree->shows_states) {
        print_state_classes(drawing->graph->tree, node, out);
        return;
    }
    // A function has the same shade wherever it appears.
    unsigned sum = 0;
    for (const char *next = call_frame_name(drawing->graph->tree, node->frame); *next; next++)
        sum += (unsigned char)*next;
    fprintf(out, "%s s%u", kind_classes[call_frame_kind(drawing->graph->tree, node->frame)], sum % SHADES);
}

static void print_amount(const struct drawing *drawing, const struct call_node *node, FILE *out)
{
    if (drawing->graph->comparison) {
        const struct scaling *comparison = drawing->graph->comparison;
        SCOPED_MEMORY char *change =
            amount_change_text(comparison, amount_change_of(comparison, node->totals));
        put_markup(change, out);
    } else {
        SCOPED_MEMORY char *amount = amount_text(node->totals[0], &drawing->unit);
        put_markup(amount, out);
        fprintf(out, ", %.2f%%", node_width(drawing, node));
        if (drawing->graph->tree->shows_states)
            print_state_shares(node, out);
    }
}

// A frame is an <svg> of its own, which clips its text at any size of the window.
static void print_frame(const struct drawing *drawing, const struct call_node *node, double left, FILE *out)
{
    double width = node_width(drawing, node);
    const char *name = call_frame_label(drawing->graph->tree, node->frame);
    fputs("<svg class=\"frame ", out);
    print_classes(drawing, node, out);
    fprintf(out, "%s\" x=\"%.8f%%\" width=\"%.8f%%\" y=\"%" PRIu32 "\" height=\"%d\"><title>",
            width < narrowest_with_text ? " narrow" : "", left, width, node->depth * ROW_HEIGHT,
            ROW_HEIGHT - 1);
    put_markup_name(name, out);
    fputs(" (", out);
    print_amount(drawing, node, out);
    fputs(")</title><rect width=\"100%\" height=\"100%\"/><text x=\"4\" y=\"13\">", out);
    put_markup_name(name, out);
    fputs("</text></svg>\n", out);
}

static void print_frames(const struct drawing *drawing, FILE *out)
{
    SCOPED_MEMORY double *next_left = allocate(drawing->rows + 1, sizeof *next_left); // by depth
    array_each (frame, &drawing->frames) {
        uint32_t depth = frame->node.depth;
        print_frame(drawing, &frame->node, next_left[depth], out);
        next_left[depth + 1] = next_left[depth];
        next_left[depth] += frame->width;
    }
}

static size_t line_count(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n' || !text[1];
    return count;
}

static void print_heading(const char *heading, FILE *out)
{
    SCOPED_MEMORY char *copy = copy_string(heading);
    char *rest;
    int y = 0;
    for (char *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        fprintf(out, "<text class=\"heading\" x=\"8\" y=\"%d\">", y += ROW_HEIGHT);
        put_markup(line + strspn(line, "# "), out);
        fputs("</text>\n", out);
    }
}

static void print_legend(const struct flame_graph *graph, FILE *out)
{
    if (graph->comparison) {
        fputs("<b class=\"grown s2\">grew</b><b class=\"shrunk s2\">shrank</b>"
              "<b class=\"other\">within noise</b>",
              out);
    } else if (graph->tree->shows_states) {
        for (enum thread_state state = 0; state < THREAD_STATES; state++)
            fprintf(out, "<b class=\"%1$s\">%1$s</b>", key_choice(KEY_STATE, state));
        fputs("<span>pale: mixed; dark: kernel</span>", out);
    } else {
        fputs("<b class=\"user\">user</b><b class=\"kernel\">kernel</b><b class=\"jit\">JIT</b>", out);
        if (profile_has_scripts(graph->tree->profile))
            fputs("<b class=\"script\">script</b>", out);
    }
}

static void print_html_start(const char *class, size_t y, int height, FILE *out)
{
    fprintf(out,
            "<foreignObject class=\"%s-holder\" y=\"%zu\" width=\"100%%\" height=\"%d\">"
            "<div xmlns=\"http://www.w3.org/1999/xhtml\" class=\"%s\">",
            class, y, height, class);
}

static const char html_end[] = "</div></foreignObject>\n";

static void print_toolbar(const struct flame_graph *graph, size_t y, FILE *out)
{
    print_html_start("toolbar", y, TOOLBAR_HEIGHT, out);
    fputs("<input type=\"search\" placeholder=\"Search: a name or a regular expression\" "
          "aria-label=\"Search\"/>"
          "<button disabled=\"\">Reset zoom</button><span class=\"matched\" role=\"status\"></span>"
          "<span class=\"found\"></span><span class=\"legend\">",
          out);
    print_legend(graph, out);
    fprintf(out, "</span>%s", html_end);
}

static void print_status(uint64_t left_out, size_t y, FILE *out)
{
    print_html_start("status", y, STATUS_HEIGHT, out);
    fputs("<div class=\"details\">Callers are above their callees. Click a frame to zoom, or use Tab, the "
          "arrows, "
          "Enter and Escape; / searches, and n goes to the next match.",
          out);
    if (left_out)
        fprintf(out, " The %" PRIu64 " narrowest frames are not drawn; --focus shows more of one part.",
                left_out);
    fprintf(out, "</div><div class=\"more\"></div>%s", html_end);
}

static void print_search_index(const struct drawing *drawing, FILE *out)
{
    SCOPED_ARRAY id_list drawn = {0};
    array_each (frame, &drawing->frames)
        if (frame->node.depth)
            array_push(&drawn, frame->node.frame);
    search_index_print(drawing->index, &drawn, out);
}

// The bars come after the frames, since they lie over them once the graph is scrolled.
static void print_drawing(const struct drawing *drawing, FILE *out)
{
    const struct flame_graph *graph = drawing->graph;
    size_t toolbar_y = line_count(graph->heading) * ROW_HEIGHT + ROW_HEIGHT / 2,
           frames_y = toolbar_y + TOOLBAR_HEIGHT, status_y = frames_y + (size_t)drawing->rows * ROW_HEIGHT;
    fprintf(
        out,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"flame-graph\" width=\"100%%\" height=\"%zu\">\n"
        "<style>\n%s</style>\n",
        status_y + STATUS_HEIGHT, flame_graph_style);
    print_heading(graph->heading, out);
    print_html_start("caption", 0, 1, out);
    fputs(html_end, out);
    fprintf(out, "<svg class=\"frames\" x=\"0.5%%\" width=\"99%%\" y=\"%zu\">\n", frames_y);
    print_frames(drawing, out);
    fputs("</svg>\n", out);
    print_toolbar(graph, toolbar_y, out);
    print_status(drawing->candidates - drawing->frames.count, status_y, out);
    print_search_index(drawing, out);
    fprintf(out, "<script><![CDATA[\n%s]]></script>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
            flame_search_script, flame_graph_script);
}

void flame_graph_print(const struct flame_graph *graph, FILE *out)
{
    const struct profile *profile = graph->tree->profile;
    if (!graph->comparison && profile_shows_waits(profile) && (profile->keys & KEY_BIT(KEY_STATE)))
        call_tree_show_states(graph->tree);
    SCOPED_SHORT_NAMES struct short_names names = short_function_names(profile);
    call_tree_label_frames(graph->tree, &names);
    SCOPED_SEARCH_INDEX struct search_index *index = search_index_new(graph->tree, graph->comparison);
    struct drawing drawing = select_frames(graph, index);
    print_drawing(&drawing, out);
    array_free(&drawing.frames);
}

static char *heading_of(const struct report *report)
{
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    summary_print_view(report->profile, report->view, out);
    caption_print_conditions(&report->view->filter, out);
    caption_print_origin("recorded", report->profile, out);
    return text_stream_close(&stream);
}

bool svg_print(const struct report *report, FILE *out)
{
    SCOPED_CALL_TREE struct call_tree tree = call_tree_of(report->profile, &report->keys);
    SCOPED_MEMORY char *heading = heading_of(report);
    flame_graph_print(&(struct flame_graph){.tree = &tree, .heading = heading}, out);
    return true;
}
