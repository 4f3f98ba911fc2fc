#include <inttypes.h>

#include "report/call_tree.h"
#include "report/format.h"
#include "report/summary.h"

// flamegraph.pl takes a number that ends the last frame for a second count, so its space must go.
static const char *space_before_number(const char *name)
{
    const char *space = strrchr(name, ' ');
    return space && !space[1 + strspn(space + 1, "0123456789.")] ? space : NULL;
}

static void print_frame(const struct call_tree *tree, const struct call_node *node, FILE *out)
{
    const char *name = call_node_name(tree, node), *space = space_before_number(name);
    for (const char *next = name; *next; next++) {
        // A line that starts with # would pass for a comment.
        if (next == space || (next == name && *next == '#' && node->depth == 1))
            putc_unlocked('_', out);
        else
            putc_unlocked(*next == ';' ? ':' : *next, out);
    }
    if (call_node_kind(tree, node) == FRAME_KERNEL)
        fputs("_[k]", out);
}

static void print_stack(const struct call_tree *tree, uint32_t leaf, bool weights, FILE *out)
{
    const struct call_node *nodes = tree->nodes.items;
    SCOPED_MEMORY uint32_t *path = allocate(nodes[leaf].depth, sizeof *path);
    for (uint32_t id = leaf; id; id = nodes[id].parent)
        path[nodes[id].depth - 1] = id;
    for (uint32_t i = 0; i < nodes[leaf].depth; i++) {
        fputs(i ? ";" : "", out);
        print_frame(tree, &nodes[path[i]], out);
    }
    fprintf(out, " %" PRIu64 "\n", weights ? nodes[leaf].self.weight : nodes[leaf].self.count);
}

static int heaviest_first(const void *left, const void *right, void *context)
{
    const struct call_node *nodes = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return COMPARE(nodes[b].self.weight, nodes[a].self.weight) ?: COMPARE(a, b);
}

static void keep_heaviest(const struct call_tree *tree, const struct view *view, id_list *leaves)
{
    qsort_r(leaves->items, leaves->count, sizeof *leaves->items, heaviest_first, tree->nodes.items);
    uint64_t sum = 0, total = tree->nodes.items[0].totals[0].weight;
    size_t kept = 0;
    while (kept < leaves->count && kept < (view->row_limit ?: ALL_ROWS) &&
           (view->cumulative_limit <= 0 || percent(sum, total) < view->cumulative_limit))
        sum += tree->nodes.items[leaves->items[kept++]].self.weight;
    leaves->count = kept;
}

bool folded_print(const struct report *report, FILE *out)
{
    SCOPED_CALL_TREE struct call_tree tree = call_tree_of(report->profile, &report->keys);
    SCOPED_ARRAY id_list leaves = {0};
    for (uint32_t id = 1; id < tree.nodes.count; id++)
        if (tree.nodes.items[id].self.count)
            array_push(&leaves, id);
    if (leaves.count && view_limits_rows(report->view))
        keep_heaviest(&tree, report->view, &leaves);
    array_each (leaf, &leaves)
        print_stack(&tree, *leaf, report->view->prints_weights, out);
    return true;
}
