// Writes the index by which a flame graph is searched. The index is the call tree without recursion, since a
// search only asks whether a stack has a function at all. If it is too large, its narrowest nodes are
// dropped, and each function keeps the weight that it lost that way. So one function's sum is always exact,
// and that of several has known bounds. search.js describes the text.
#include "report/flame/search_index.h"

#include <inttypes.h>
#include <sys/param.h>

#include "report/escape.h"

enum {
    LONGEST_WHOLE_NAME = 4000
};

struct indexed_node {
    uint64_t weights[2]; // by event
    uint64_t position;   // in the order of the walk
    double width;
    uint32_t frame;
    uint32_t level; // the number of different frames above it
};

struct indexed_frame {
    uint64_t unlisted[2]; // by event: its weight, less that of the kept nodes once they are chosen
    double width;
    uint32_t number; // in the text, plus one
    uint32_t times_on_path;
    bool is_named;
};

struct search_index {
    const struct call_tree *tree;
    const struct scaling *comparison;
    uint64_t whole[2];
    ARRAY(struct indexed_node) nodes;
    ARRAY(struct indexed_frame) frames;
    id_list numbered; // the frames, in the order in which the walk came to them
    id_list path;     // the frames from below the root to the last node
    uint32_t different_on_path;
    uint64_t candidates;
    double dropped_width; // no later node this narrow can be kept
};

struct search_index *search_index_new(const struct call_tree *tree, const struct scaling *comparison)
{
    struct search_index *index = allocate(1, sizeof *index);
    index->tree = tree;
    index->comparison = comparison;
    return index;
}

void search_index_free(struct search_index *index)
{
    if (!index)
        return;
    array_free(&index->nodes);
    array_free(&index->frames);
    array_free(&index->numbered);
    array_free(&index->path);
    free(index);
}

static size_t side_count(const struct search_index *index)
{
    return index->comparison ? 2 : 1;
}

static int by_position(const void *left, const void *right)
{
    return COMPARE(((const struct indexed_node *)left)->position,
                   ((const struct indexed_node *)right)->position);
}

// No node comes before its parent in this order.
static int widest_first(const void *left, const void *right)
{
    const struct indexed_node *a = left, *b = right;
    return COMPARE(b->width, a->width) ?: by_position(a, b);
}

static void keep_widest(struct search_index *index)
{
    if (index->nodes.count <= SEARCH_INDEX_MOST_NODES)
        return;
    qsort(index->nodes.items, index->nodes.count, sizeof *index->nodes.items, widest_first);
    index->nodes.count = SEARCH_INDEX_MOST_NODES;
    index->dropped_width = index->nodes.items[SEARCH_INDEX_MOST_NODES - 1].width;
    qsort(index->nodes.items, index->nodes.count, sizeof *index->nodes.items, by_position);
}

// Returns whether the node's frame is new on its path.
static bool move_to(struct search_index *index, const struct call_node *node)
{
    while (index->path.count >= node->depth)
        index->different_on_path -=
            !--index->frames.items[index->path.items[--index->path.count]].times_on_path;
    if (node->frame >= index->frames.count)
        array_extend(&index->frames, node->frame + 1 - index->frames.count);
    if (!index->frames.items[node->frame].number) {
        array_push(&index->numbered, node->frame);
        index->frames.items[node->frame].number = (uint32_t)index->numbered.count;
    }
    array_push(&index->path, node->frame);
    bool is_new = !index->frames.items[node->frame].times_on_path++;
    index->different_on_path += is_new;
    return is_new;
}

void search_index_add(struct search_index *index, const struct call_node *node, double width)
{
    struct indexed_node added = {.position = index->candidates++, .width = width, .frame = node->frame};
    for (size_t side = 0; side < side_count(index); side++)
        added.weights[side] = node->totals[side].weight;
    if (!node->depth)
        memcpy(index->whole, added.weights, sizeof index->whole);
    if (!node->depth || !move_to(index, node))
        return;
    added.level = index->different_on_path - 1;
    struct indexed_frame *frame = &index->frames.items[node->frame];
    frame->width += width;
    for (size_t side = 0; side < side_count(index); side++)
        frame->unlisted[side] += added.weights[side];
    if (width > index->dropped_width)
        array_push(&index->nodes, added);
    if (index->nodes.count / 2 == SEARCH_INDEX_MOST_NODES)
        keep_widest(index);
}

static int widest_frame_first(const void *left, const void *right, void *context)
{
    const struct indexed_frame *frames = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return COMPARE(frames[b].width, frames[a].width) ?: COMPARE(a, b);
}

// Returns the number of frames whose names find no room. Drawn frames always have theirs.
static size_t choose_names(struct search_index *index, const id_list *drawn)
{
    array_each (frame, drawn)
        index->frames.items[*frame].is_named = true;
    SCOPED_ARRAY id_list order = {0};
    for (uint32_t frame = 0; frame < index->frames.count; frame++)
        if (index->frames.items[frame].width > 0 && !index->frames.items[frame].is_named)
            array_push(&order, frame);
    if (order.count)
        qsort_r(order.items, order.count, sizeof *order.items, widest_frame_first, index->frames.items);
    size_t bytes = 0, named = 0;
    for (; named < order.count && bytes < SEARCH_INDEX_MOST_NAME_BYTES; named++) {
        bytes += strnlen(call_frame_name(index->tree, order.items[named]), LONGEST_WHOLE_NAME);
        index->frames.items[order.items[named]].is_named = true;
    }
    return order.count - named;
}

static void print_weights(const struct search_index *index, const uint64_t *weights, char separator,
                          FILE *out)
{
    for (size_t side = side_count(index); side-- > 0;)
        fprintf(out, "%c%" PRIx64, separator, weights[side]);
}

static void print_function(const struct search_index *index, uint32_t id, struct interner *modules, FILE *out)
{
    const char *name = call_frame_name(index->tree, id), *label = call_frame_label(index->tree, id),
               *module = call_frame_module(index->tree, id);
    SCOPED_MEMORY char *whole = text_shortened(name, LONGEST_WHOLE_NAME);
    put_markup(whole, out);
    putc('\t', out);
    if (strcmp(label, name) != 0)
        put_markup_name(label, out);
    fprintf(out, "\t%" PRIx32, interner_add(modules, module, strlen(module) + 1));
    const uint64_t *unlisted = index->frames.items[id].unlisted;
    if (unlisted[0] || unlisted[1])
        print_weights(index, unlisted, '\t', out);
}

static void print_functions(const struct search_index *index, size_t unnamed, FILE *out)
{
    SCOPED(interner_free) struct interner modules = {0};
    fprintf(out, "<metadata class=\"functions\" data-left-out=\"%zu\">", unnamed);
    array_each (id, &index->numbered) {
        if (index->frames.items[*id].is_named)
            print_function(index, *id, &modules, out);
        putc('\n', out);
    }
    fputs("</metadata>\n<metadata class=\"modules\">", out);
    for (uint32_t id = 0; id < interner_count(&modules); id++) {
        put_markup_name(interner_bytes(&modules, id), out);
        putc('\n', out);
    }
    fputs("</metadata>\n", out);
}

static void print_nodes(const struct search_index *index, FILE *out)
{
    const struct scaling *comparison = index->comparison;
    fputs("<metadata class=\"nodes\" data-factors=\"", out);
    if (comparison)
        fprintf(out, "%.12g %.12g", comparison->sides[SIDE_OLD].factor / comparison->unit_size,
                comparison->sides[SIDE_NEW].factor / comparison->unit_size);
    else
        fprintf(out, "%.12g", index->whole[0] ? 100 / (double)index->whole[0] : 0);
    fprintf(out, "\" data-decimals=\"%d\" data-unit=\"", comparison ? comparison->decimals : 2);
    put_markup(comparison ? comparison->unit : "%", out);
    fputs("\">", out);
    uint32_t highest = 0;
    struct indexed_node last = {.level = UINT32_MAX};
    array_each (node, &index->nodes) {
        uint32_t steps_up = last.level + 1 - node->level;
        bool weighs_same = memcmp(last.weights, node->weights, sizeof last.weights) == 0;
        uint32_t number = index->frames.items[node->frame].number;
        if (number != highest + 1)
            fprintf(out, "%" PRIx32, number - 1);
        highest = MAX(highest, number);
        if (steps_up || !weighs_same)
            fprintf(out, ",%" PRIx32, steps_up);
        if (!weighs_same)
            print_weights(index, node->weights, ',', out);
        putc('\n', out);
        last = *node;
    }
    fputs("</metadata>\n", out);
}

void search_index_print(struct search_index *index, const id_list *drawn, FILE *out)
{
    keep_widest(index);
    array_each (node, &index->nodes)
        for (size_t side = 0; side < side_count(index); side++)
            index->frames.items[node->frame].unlisted[side] -= node->weights[side];
    print_functions(index, choose_names(index, drawn), out);
    print_nodes(index, out);
    fputs("<metadata class=\"drawn\">", out);
    array_each (frame, drawn)
        fprintf(out, "%" PRIx32 "\n", index->frames.items[*frame].number - 1);
    fputs("</metadata>\n", out);
}
