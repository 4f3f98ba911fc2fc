#include "report/call_tree.h"

#include "base/text.h"
#include "report/names.h"

struct builder {
    struct call_tree *tree;
    const struct profile *profile;
    key_list labels;
    struct sites sites;
    id_list site_frames;   // by site: its frame plus one
    uint32_t *label_nodes; // by label set: the node that its stacks start from, plus one
    struct interner edges; // (parent, frame), with the ids of the nodes
};

// A frame is its kind, as a digit, and its name.
static uint32_t add_frame(struct call_tree *tree, enum frame_kind kind, const char *name)
{
    SCOPED_MEMORY char *printable = text_printable(name);
    SCOPED_MEMORY char *frame = format_string("%d%s", kind, printable);
    return interner_add(&tree->frames, frame, strlen(frame) + 1);
}

const char *call_node_name(const struct call_tree *tree, const struct call_node *node)
{
    return (const char *)interner_bytes(&tree->frames, node->frame) + 1;
}

enum frame_kind call_node_kind(const struct call_tree *tree, const struct call_node *node)
{
    return (enum frame_kind)(*(const char *)interner_bytes(&tree->frames, node->frame) - '0');
}

static uint32_t child(struct builder *builder, uint32_t parent, uint32_t frame)
{
    struct call_tree *tree = builder->tree;
    uint32_t edge[] = {parent, frame};
    uint32_t id = interner_add(&builder->edges, edge, sizeof edge);
    if (id == tree->nodes.count)
        array_push(&tree->nodes, (struct call_node){.parent = parent,
                                                    .frame = frame,
                                                    .depth = id ? tree->nodes.items[parent].depth + 1 : 0});
    return id;
}

static enum frame_kind site_kind(const struct profile *profile, const struct site *site)
{
    if (site->module == NO_MODULE)
        return FRAME_OTHER;
    enum module_kind kind = profile_module(profile, site->module)->kind;
    if (kind == MODULE_KERNEL)
        return FRAME_KERNEL;
    return kind == MODULE_JIT ? FRAME_JIT : FRAME_USER;
}

static uint32_t frame_of_site(struct builder *builder, uint32_t id)
{
    if (id >= builder->site_frames.count)
        array_extend(&builder->site_frames, id + 1 - builder->site_frames.count);
    if (!builder->site_frames.items[id]) {
        const struct site *site = sites_get(&builder->sites, id);
        SCOPED_MEMORY char *name = site_frame(&builder->sites, site);
        builder->site_frames.items[id] =
            1 + add_frame(builder->tree, site_kind(builder->profile, site), name);
    }
    return builder->site_frames.items[id] - 1;
}

static uint32_t node_of_labels(struct builder *builder, uint32_t labels)
{
    if (builder->label_nodes[labels])
        return builder->label_nodes[labels] - 1;
    uint32_t node = 0;
    array_each (key, &builder->labels) {
        SCOPED_MEMORY char *text =
            label_text(builder->profile, key->key, key_label(builder->profile, labels, *key));
        const char *value = text && *text ? text : "-";
        SCOPED_MEMORY char *name =
            key->key == KEY_COMM ? copy_string(value) : format_string("%s=%s", key->name, value);
        node = child(builder, node, add_frame(builder->tree, FRAME_OTHER, name));
    }
    builder->label_nodes[labels] = node + 1;
    return node;
}

static void add_sample(struct builder *builder, uint32_t id)
{
    const struct sample *sample = profile_sample(builder->profile, id);
    uint32_t node = node_of_labels(builder, sample->labels);
    if (sample->truncated)
        node = child(builder, node, add_frame(builder->tree, FRAME_OTHER, "[truncated]"));
    const id_list *stack = sites_of_stack(&builder->sites, sample->stack);
    for (size_t i = stack->count; i-- > 0;)
        if (!node || sites_get(&builder->sites, stack->items[i])->module != NO_MODULE)
            node = child(builder, node, frame_of_site(builder, stack->items[i]));

    struct call_node *leaf = &builder->tree->nodes.items[node];
    const struct value *values = profile_values(builder->profile, id);
    value_add(&leaf->self, values[0]);
    for (size_t event = 0; event < COUNT_OF(leaf->totals) && event < builder->profile->events.count; event++)
        value_add(&leaf->totals[event], values[event]);
}

static void add_samples(struct call_tree *tree, const struct profile *profile, const key_list *keys)
{
    struct builder builder = {.tree = tree, .profile = profile};
    builder.label_nodes = allocate(interner_count(&profile->label_sets), sizeof *builder.label_nodes);
    if (profile->keys & KEY_BIT(KEY_COMM))
        key_list_add(&builder.labels, key_name(KEY_COMM));
    array_each (key, keys)
        if (!key_is_code(key->key))
            key_list_add(&builder.labels, key->name);
    key_set code_keys = key_list_set(keys) & CODE_KEYS;
    sites_init(&builder.sites, profile,
               code_keys == KEY_BIT(KEY_MODULE) ? code_keys : code_keys | KEY_BIT(KEY_FUNC));

    // No frame is empty, so this edge is the root's alone.
    child(&builder, 0, interner_add(&tree->frames, "", 0));
    tree->nodes.items[0].frame = add_frame(tree, FRAME_OTHER, "all");
    for (uint32_t sample = 0; sample < profile_sample_count(profile); sample++)
        add_sample(&builder, sample);

    array_free(&builder.labels);
    sites_free(&builder.sites);
    array_free(&builder.site_frames);
    free(builder.label_nodes);
    interner_free(&builder.edges);
}

static int by_parent_and_name(const void *left, const void *right, void *context)
{
    const struct call_tree *tree = context;
    const struct call_node *a = &tree->nodes.items[*(const uint32_t *)left];
    const struct call_node *b = &tree->nodes.items[*(const uint32_t *)right];
    int order = COMPARE(a->parent, b->parent) ?: strcmp(call_node_name(tree, a), call_node_name(tree, b));
    return order ?: COMPARE(call_node_kind(tree, a), call_node_kind(tree, b));
}

// Both of these rely on a parent having been added before its children.
static uint32_t *sum_subtrees(struct call_tree *tree)
{
    uint32_t *sizes = allocate(tree->nodes.count, sizeof *sizes);
    for (size_t id = tree->nodes.count - 1; id > 0; id--) {
        const struct call_node *node = &tree->nodes.items[id];
        sizes[node->parent] += ++sizes[id];
        for (size_t event = 0; event < COUNT_OF(node->totals); event++)
            value_add(&tree->nodes.items[node->parent].totals[event], node->totals[event]);
    }
    return sizes;
}

static uint32_t *preorder_positions(struct call_tree *tree, const uint32_t *sizes)
{
    size_t count = tree->nodes.count;
    SCOPED_MEMORY uint32_t *sorted = allocate(count, sizeof *sorted);
    for (uint32_t id = 0; id < count; id++)
        sorted[id] = id;
    qsort_r(sorted + 1, count - 1, sizeof *sorted, by_parent_and_name, tree);
    uint32_t *positions = allocate(count, sizeof *positions);
    for (size_t i = 1; i < count; i++) {
        uint32_t parent = tree->nodes.items[sorted[i]].parent, previous = sorted[i - 1];
        bool follows_sibling = i > 1 && tree->nodes.items[previous].parent == parent;
        positions[sorted[i]] =
            follows_sibling ? positions[previous] + sizes[previous] : positions[parent] + 1;
    }
    return positions;
}

static void move_nodes(struct call_tree *tree, uint32_t *positions)
{
    struct call_node *nodes = tree->nodes.items;
    array_each (node, &tree->nodes)
        node->parent = positions[node->parent];
    for (uint32_t id = 0; id < tree->nodes.count; id++) {
        for (uint32_t place; (place = positions[id]) != id;) {
            struct call_node displaced = nodes[place];
            nodes[place] = nodes[id];
            nodes[id] = displaced;
            positions[id] = positions[place];
            positions[place] = place;
        }
    }
}

struct call_tree call_tree_of(const struct profile *profile, const key_list *keys)
{
    struct call_tree tree = {0};
    add_samples(&tree, profile, keys);
    SCOPED_MEMORY uint32_t *sizes = sum_subtrees(&tree);
    SCOPED_MEMORY uint32_t *positions = preorder_positions(&tree, sizes);
    move_nodes(&tree, positions);
    return tree;
}

void call_tree_free(struct call_tree *tree)
{
    array_free(&tree->nodes);
    interner_free(&tree->frames);
}
