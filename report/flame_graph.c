#include "report/flame_graph.h"

#include <inttypes.h>
#include <math.h>

#include "profile/sites.h"
#include "report/change.h"
#include "report/embed.h"
#include "report/escape.h"
#include "report/format.h"
#include "report/summary.h"

EMBED_TEXT(flame_graph_style, "report/flame_graph.css");
EMBED_TEXT(flame_graph_script, "report/flame_graph.js");

enum {
    ROW_HEIGHT = 18,
    TOOLBAR_HEIGHT = 56,
    SHADES = 4, // of each colour, in flame_graph.css
};

// Below this percentage a frame has no room for text; the script knows better once it runs.
static const double narrowest_with_text = 2;

static const char *const kind_classes[] = {
    [FRAME_OTHER] = "other", [FRAME_USER] = "user", [FRAME_KERNEL] = "kernel", [FRAME_JIT] = "jit"};

static struct change node_change(const struct flame_graph *graph, const struct call_node *node)
{
    return change_of(node->totals, graph->tree->nodes.items[0].totals);
}

// In percent. A comparison takes the mean of both sides, so that code which vanished still shows.
static double node_width(const struct flame_graph *graph, const struct call_node *node)
{
    const struct value *whole = graph->tree->nodes.items[0].totals;
    double share = percent(node->totals[0].weight, whole[0].weight);
    return graph->differential ? (share + percent(node->totals[1].weight, whole[1].weight)) / 2 : share;
}

// No node comes before its parent in this order.
static int widest_first(const void *left, const void *right, void *context)
{
    const struct flame_graph *graph = context;
    const struct call_node *a = &graph->tree->nodes.items[*(const uint32_t *)left];
    const struct call_node *b = &graph->tree->nodes.items[*(const uint32_t *)right];
    int order = COMPARE(node_width(graph, b), node_width(graph, a)) ?: COMPARE(a->depth, b->depth);
    return order ?: COMPARE(a, b);
}

struct selection {
    bool *drawn; // by node
    size_t left_out;
    uint32_t rows;
};

static struct selection select_frames(const struct flame_graph *graph)
{
    const struct call_tree *tree = graph->tree;
    struct selection selection = {.drawn = allocate(tree->nodes.count, sizeof(bool))};
    SCOPED_ARRAY id_list candidates = {0};
    for (uint32_t id = 0; id < tree->nodes.count; id++)
        if (node_width(graph, &tree->nodes.items[id]) > 0)
            array_push(&candidates, id);
    if (candidates.count > FLAME_GRAPH_MOST_FRAMES) {
        qsort_r(candidates.items, candidates.count, sizeof(uint32_t), widest_first, (void *)graph);
        selection.left_out = candidates.count - FLAME_GRAPH_MOST_FRAMES;
        candidates.count = FLAME_GRAPH_MOST_FRAMES;
    }
    array_each (id, &candidates) {
        selection.drawn[*id] = true;
        if (tree->nodes.items[*id].depth >= selection.rows)
            selection.rows = tree->nodes.items[*id].depth + 1;
    }
    return selection;
}

static void print_classes(const struct flame_graph *graph, const struct call_node *node, FILE *out)
{
    if (graph->differential) {
        struct change change = node_change(graph, node);
        double relative = fabs(change.points) / fmax(change.old_share, change.new_share);
        if (change.significant)
            fprintf(out, "%s s%d", change.points > 0 ? "grown" : "shrunk",
                    (int)fmin(relative * SHADES, SHADES - 1));
        else
            fputs("other", out);
        return;
    }
    // A function has the same shade wherever it appears.
    unsigned sum = 0;
    for (const char *next = call_node_name(graph->tree, node); *next; next++)
        sum += (unsigned char)*next;
    fprintf(out, "%s s%u", kind_classes[call_node_kind(graph->tree, node)], sum % SHADES);
}

static void print_amount(const struct flame_graph *graph, const struct call_node *node, FILE *out)
{
    if (graph->differential) {
        struct change change = node_change(graph, node);
        fprintf(out, "%.2f%% to %.2f%%, %+.2f points%s", change.old_share, change.new_share, change.points,
                change.significant ? "" : ", within noise");
    } else {
        fprintf(out, "%" PRIu64 " sample%s, %.2f%%", node->totals[0].count,
                node->totals[0].count == 1 ? "" : "s", node_width(graph, node));
    }
}

// A frame is an <svg> of its own, which clips its text at any size of the window.
static void print_frame(const struct flame_graph *graph, const struct call_node *node, double left, FILE *out)
{
    double width = node_width(graph, node);
    const char *name = call_node_name(graph->tree, node);
    fputs("<svg class=\"frame ", out);
    print_classes(graph, node, out);
    fprintf(out, "%s\" x=\"%.8f%%\" width=\"%.8f%%\" y=\"%" PRIu32 "\" height=\"%d\"><title>",
            width < narrowest_with_text ? " narrow" : "", left, width, node->depth * ROW_HEIGHT,
            ROW_HEIGHT - 1);
    put_markup_name(name, out);
    fputs(" (", out);
    print_amount(graph, node, out);
    fputs(")</title><rect width=\"100%\" height=\"100%\"/><text x=\"4\" y=\"13\">", out);
    put_markup_name(name, out);
    fputs("</text></svg>\n", out);
}

static void print_frames(const struct flame_graph *graph, const struct selection *selection, FILE *out)
{
    SCOPED_MEMORY double *next_left = allocate(selection->rows + 1, sizeof *next_left); // by depth
    for (size_t id = 0; id < graph->tree->nodes.count; id++) {
        const struct call_node *node = &graph->tree->nodes.items[id];
        if (!selection->drawn[id])
            continue;
        print_frame(graph, node, next_left[node->depth], out);
        next_left[node->depth + 1] = next_left[node->depth];
        next_left[node->depth] += node_width(graph, node);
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

static void print_toolbar(const struct flame_graph *graph, size_t left_out, size_t y, FILE *out)
{
    fprintf(out,
            "<foreignObject y=\"%zu\" width=\"100%%\" height=\"%d\">"
            "<div xmlns=\"http://www.w3.org/1999/xhtml\" class=\"toolbar\"><div>"
            "<input type=\"search\" placeholder=\"Search (regular expression)\" aria-label=\"Search\"/>"
            "<button disabled=\"\">Reset zoom</button><span class=\"matched\"></span>",
            y, TOOLBAR_HEIGHT);
    fputs(graph->differential
              ? "<b class=\"grown s2\">grew</b><b class=\"shrunk s2\">shrank</b>"
                "<b class=\"other\">within noise</b>"
              : "<b class=\"user\">user</b><b class=\"kernel\">kernel</b><b class=\"jit\">JIT</b>",
          out);
    fputs("</div><div class=\"details\">Callers are above their callees. Click a frame to zoom.", out);
    if (left_out)
        fprintf(out, " The %zu narrowest frames are not drawn; --focus shows more of one part.", left_out);
    fputs("</div></div></foreignObject>\n", out);
}

void flame_graph_print(const struct flame_graph *graph, FILE *out)
{
    struct selection selection = select_frames(graph);
    size_t toolbar_y = line_count(graph->heading) * ROW_HEIGHT + ROW_HEIGHT / 2,
           frames_y = toolbar_y + TOOLBAR_HEIGHT;
    fprintf(
        out,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"flame-graph\" width=\"100%%\" height=\"%zu\">\n"
        "<style>\n%s</style>\n",
        frames_y + ((size_t)selection.rows + 1) * ROW_HEIGHT, flame_graph_style);
    print_heading(graph->heading, out);
    print_toolbar(graph, selection.left_out, toolbar_y, out);
    fprintf(out, "<svg class=\"frames\" x=\"0.5%%\" width=\"99%%\" y=\"%zu\">\n", frames_y);
    print_frames(graph, &selection, out);
    fprintf(out, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_graph_script);
    free(selection.drawn);
}

bool svg_print(const struct report *report, FILE *out)
{
    SCOPED_CALL_TREE struct call_tree tree = call_tree_of(report->profile, &report->keys);
    SCOPED_MEMORY char *heading = summary_text(report->profile);
    flame_graph_print(&(struct flame_graph){.tree = &tree, .heading = heading}, out);
    return true;
}
