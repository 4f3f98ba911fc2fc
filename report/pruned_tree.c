// Builds the heavy part of a call tree. Each sample has a cursor, and each node a run of them. Only a node
// that is shown is divided among its children, heaviest node first, since a small file of deep stacks can
// have many millions of nodes.
#include "report/pruned_tree.h"

#include "profile/waits.h"
#include "report/summary.h"

// What a cursor has reached. The kind is NODE_ROOT past the end of its stack.
struct step {
    enum tree_node_kind kind;
    uint32_t id;
};

struct cursor {
    uint32_t sample;
    uint32_t locations_read;
    struct code_group_span groups_left; // of the location in hand
    bool has_passed_truncation;
    struct step step;
};

struct builder {
    struct pruned_tree *tree;
    const struct profile *profile;
    struct tree_shape shape;
    bool shows_states;
    struct cursor *cursors;
    struct interner label_ids;
    id_list label_sets; // by label id: the first set that was seen to have it
    id_list waiting;    // a heap of nodes, with the heaviest on top
};

static struct step label_step(struct builder *builder, uint32_t labels, size_t index)
{
    struct label label = key_label(builder->profile, labels, builder->tree->labels.items[index]);
    uint32_t id = interner_add(&builder->label_ids, &label, sizeof label);
    if (id == builder->label_sets.count)
        array_push(&builder->label_sets, labels);
    return (struct step){NODE_LABEL, builder->label_sets.items[id]};
}

static bool read_group(struct builder *builder, struct cursor *cursor, uint32_t *group)
{
    struct code_groups *groups = &builder->tree->groups;
    struct code_group_span *left = &cursor->groups_left;
    bool goes_out = builder->shape.starts_at_leaves;
    if (!left->count) {
        size_t depth;
        const uint32_t *stack =
            profile_stack(builder->profile, profile_sample(builder->profile, cursor->sample)->stack, &depth);
        if (cursor->locations_read == depth)
            return false;
        size_t index = cursor->locations_read++;
        *left = code_groups_of_location(groups, stack[goes_out ? index : depth - 1 - index]);
    }
    left->count--;
    *group = groups->expanded.items[goes_out ? left->first++ : left->first + left->count];
    return true;
}

static struct step next_step(struct builder *builder, struct cursor *cursor, struct tree_node *from)
{
    const struct sample *sample = profile_sample(builder->profile, cursor->sample);
    if (from->depth < builder->tree->labels.count)
        return label_step(builder, sample->labels, from->depth);
    bool is_truncated = sample->truncated && !builder->shape.omits_truncation;
    if (!is_truncated || cursor->has_passed_truncation || builder->shape.starts_at_leaves) {
        for (uint32_t group; read_group(builder, cursor, &group); from->is_recursive = true)
            if (from->kind != NODE_CODE || group != from->id)
                return (struct step){NODE_CODE, group};
    }
    if (is_truncated && !cursor->has_passed_truncation) {
        cursor->has_passed_truncation = true;
        return (struct step){NODE_TRUNCATION, 0};
    }
    enum thread_state state = builder->shows_states && from->kind != NODE_STATE
                                  ? sample_state(builder->profile, sample)
                                  : STATE_RUNNING;
    return state == STATE_RUNNING ? (struct step){NODE_ROOT, 0} : (struct step){NODE_STATE, state};
}

static int by_step(const void *left, const void *right)
{
    struct step a = ((const struct cursor *)left)->step, b = ((const struct cursor *)right)->step;
    return COMPARE(a.kind, b.kind) ?: COMPARE(a.id, b.id);
}

static int heaviest_first(const void *left, const void *right, void *context)
{
    const struct pruned_tree *tree = context;
    const struct tree_node *a = left, *b = right;
    int order = COMPARE(b->total.weight, a->total.weight) ?: COMPARE(b->total.count, a->total.count);
    order = order ?: COMPARE(a->kind, b->kind);
    if (order || a->kind == NODE_CODE)
        return order ?: code_groups_compare(&tree->groups, a->id, b->id);
    if (a->kind != NODE_LABEL)
        return COMPARE(a->id, b->id);
    const struct profile *profile = tree->groups.profile;
    struct named_key key = tree->labels.items[a->depth - 1];
    struct label first = key_label(profile, a->id, key), second = key_label(profile, b->id, key);
    return profile_compare_strings(profile, first.text, second.text) ?: COMPARE(first.number, second.number);
}

static void add_children(struct builder *builder, uint32_t id)
{
    struct pruned_tree *tree = builder->tree;
    struct tree_node node = tree->nodes.items[id];
    struct cursor *cursors = builder->cursors + node.first_cursor;
    bool has_several = false;
    for (uint32_t i = 0; i < node.cursor_count; i++) {
        cursors[i].step = next_step(builder, &cursors[i], &node);
        has_several |= by_step(cursors, &cursors[i]) != 0;
    }
    if (has_several)
        qsort(cursors, node.cursor_count, sizeof *cursors, by_step);
    node.first_child = (uint32_t)tree->nodes.count;
    for (uint32_t i = 0; i < node.cursor_count; i++) {
        struct value value = *profile_values(builder->profile, cursors[i].sample);
        if (cursors[i].step.kind == NODE_ROOT) {
            value_add(&node.self, value);
            continue;
        }
        if (!i || by_step(&cursors[i - 1], &cursors[i]))
            array_push(&tree->nodes, (struct tree_node){.kind = cursors[i].step.kind,
                                                        .id = cursors[i].step.id,
                                                        .depth = node.depth + 1,
                                                        .first_cursor = node.first_cursor + i});
        struct tree_node *child = &tree->nodes.items[tree->nodes.count - 1];
        value_add(&child->total, value);
        child->cursor_count++;
    }
    node.child_count = (uint32_t)tree->nodes.count - node.first_child;
    qsort_r(tree->nodes.items + node.first_child, node.child_count, sizeof node, heaviest_first, tree);
    tree->nodes.items[id] = node;
}

static bool goes_before(const struct builder *builder, uint32_t left, uint32_t right)
{
    const struct tree_node *nodes = builder->tree->nodes.items;
    return (COMPARE(nodes[right].total.weight, nodes[left].total.weight) ?: COMPARE(left, right)) < 0;
}

static void push_waiting(struct builder *builder, uint32_t node)
{
    array_push(&builder->waiting, node);
    uint32_t *heap = builder->waiting.items;
    size_t place = builder->waiting.count - 1;
    for (; place && goes_before(builder, node, heap[(place - 1) / 2]); place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = node;
}

static uint32_t pop_waiting(struct builder *builder)
{
    size_t count = --builder->waiting.count, place = 0;
    uint32_t *heap = builder->waiting.items, top = heap[0], last = heap[count];
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && goes_before(builder, heap[child + 1], heap[child]);
        if (!goes_before(builder, heap[child], last))
            break;
        heap[place] = heap[child];
    }
    heap[place] = last;
    return top;
}

static void grow(struct builder *builder)
{
    struct pruned_tree *tree = builder->tree;
    uint64_t whole = tree->nodes.items[0].total.weight;
    push_waiting(builder, 0);
    for (uint64_t shown = 0; builder->waiting.count && shown <= builder->shape.most_nodes; shown++) {
        uint32_t id = builder->waiting.items[0];
        if (whole && percent(tree->nodes.items[id].total.weight, whole) < builder->shape.least_percent)
            break;
        add_children(builder, pop_waiting(builder));
        struct tree_node *node = &tree->nodes.items[id];
        node->is_shown = true;
        for (uint32_t i = 0; i < node->child_count; i++)
            push_waiting(builder, node->first_child + i);
    }
    tree->is_whole = !builder->waiting.count;
}

struct pruned_tree pruned_tree_of(const struct profile *profile, const key_list *keys,
                                  struct tree_shape shape)
{
    struct pruned_tree tree = {0};
    array_each (key, keys)
        if (!key_is_code(key->key))
            array_push(&tree.labels, *key);
    key_set all_keys = key_list_set(keys), code_keys = all_keys & CODE_KEYS;
    code_groups_init(&tree.groups, profile,
                     code_keys == KEY_BIT(KEY_MODULE) ? code_keys : code_keys | KEY_BIT(KEY_FUNC));
    SCOPED_MEMORY struct cursor *cursors = allocate(profile_sample_count(profile), sizeof *cursors);
    struct tree_node root = {0};
    for (uint32_t sample = 0; sample < profile_sample_count(profile); sample++) {
        struct value value = *profile_values(profile, sample);
        if (value.count || value.weight)
            cursors[root.cursor_count++].sample = sample;
        value_add(&root.total, value);
    }
    array_push(&tree.nodes, root);
    struct builder builder = {.tree = &tree,
                              .profile = profile,
                              .shape = shape,
                              .shows_states = profile_shows_waits(profile) && !shape.starts_at_leaves &&
                                              !(all_keys & KEY_BIT(KEY_STATE)),
                              .cursors = cursors};
    grow(&builder);
    interner_free(&builder.label_ids);
    array_free(&builder.label_sets);
    array_free(&builder.waiting);
    return tree;
}

void pruned_tree_free(struct pruned_tree *tree)
{
    array_free(&tree->labels);
    code_groups_free(&tree->groups);
    array_free(&tree->nodes);
}
