// Walks the call tree that a profile's stacks form. The walk keeps a cursor for each sample. At each node it
// moves the cursors on by a frame, and sorts them into the node's children.
#include "report/flame/call_tree.h"

#include "base/text.h"
#include "report/names.h"

#define NO_FRAME UINT32_MAX

// A frame is stored as a digit for its kind, and then three strings: its name, its label or "", and its
// module.
static uint32_t add_labelled_frame(struct call_tree *tree, enum frame_kind kind, const char *name,
                                   const char *label, const char *module)
{
    SCOPED_MEMORY char *printable_name = text_printable(name);
    SCOPED_MEMORY char *printable_label = text_printable(strcmp(label, name) != 0 ? label : "");
    SCOPED_MEMORY char *printable_module = text_printable(module);
    SCOPED_MEMORY char *frame =
        format_string("%d%s\n%s\n%s", kind, printable_name, printable_label, printable_module);
    size_t size = strlen(frame) + 1;
    for (char *rest = frame; rest;)
        strsep(&rest, "\n");
    return interner_add(&tree->frames, frame, size);
}

static uint32_t add_frame(struct call_tree *tree, enum frame_kind kind, const char *name)
{
    return add_labelled_frame(tree, kind, name, "", "");
}

static const char *next_string(const char *string)
{
    return string + strlen(string) + 1;
}

const char *call_frame_name(const struct call_tree *tree, uint32_t frame)
{
    return (const char *)interner_bytes(&tree->frames, frame) + 1;
}

const char *call_frame_label(const struct call_tree *tree, uint32_t frame)
{
    const char *name = call_frame_name(tree, frame);
    return *next_string(name) ? next_string(name) : name;
}

const char *call_frame_module(const struct call_tree *tree, uint32_t frame)
{
    return next_string(next_string(call_frame_name(tree, frame)));
}

enum frame_kind call_frame_kind(const struct call_tree *tree, uint32_t frame)
{
    return (enum frame_kind)(*(const char *)interner_bytes(&tree->frames, frame) - '0');
}

static enum frame_kind group_kind(const struct profile *profile, const struct code_group *group)
{
    if (group->module == NO_MODULE)
        return FRAME_OTHER;
    enum module_kind kind = profile_module(profile, group->module)->kind;
    if (kind == MODULE_KERNEL)
        return FRAME_KERNEL;
    if (module_language(kind))
        return FRAME_SCRIPT;
    return kind == MODULE_JIT ? FRAME_JIT : FRAME_USER;
}

static uint32_t add_code_frame(struct call_tree *tree, const struct code_group *group)
{
    const struct profile *profile = tree->profile;
    enum frame_kind kind = group_kind(profile, group);
    SCOPED_MEMORY char *name = group_frame(&tree->groups, group);
    if (!tree->short_names || group->module == NO_MODULE || !(tree->groups.keys & KEY_BIT(KEY_FUNC)))
        return add_frame(tree, kind, name);
    struct code_groups shortening = tree->groups;
    shortening.short_names = tree->short_names;
    SCOPED_MEMORY char *label = group_frame(&shortening, group);
    const char *path = profile_string(profile, profile_module(profile, group->module)->path);
    return add_labelled_frame(tree, kind, name, label, kind == FRAME_SCRIPT ? "" : basename(path));
}

static uint32_t frame_of_group(struct call_tree *tree, uint32_t id)
{
    if (id >= tree->group_frames.count)
        array_extend(&tree->group_frames, id + 1 - tree->group_frames.count);
    if (!tree->group_frames.items[id])
        tree->group_frames.items[id] = 1 + add_code_frame(tree, code_groups_get(&tree->groups, id));
    return tree->group_frames.items[id] - 1;
}

static uint32_t frame_of_label(struct call_tree *tree, uint32_t labels, size_t index)
{
    uint32_t *known = &tree->label_frames[labels * tree->labels.count + index];
    if (!*known) {
        struct named_key key = tree->labels.items[index];
        SCOPED_MEMORY char *value =
            label_text_or_dash(tree->profile, key.key, key_label(tree->profile, labels, key));
        SCOPED_MEMORY char *name =
            key.key == KEY_COMM ? copy_string(value) : format_string("%s=%s", key.name, value);
        *known = 1 + add_frame(tree, FRAME_OTHER, name);
    }
    return *known - 1;
}

// A sample on its way from the root to its leaf.
struct cursor {
    const uint32_t *locations;
    uint32_t locations_left;
    struct code_group_span code_groups_left; // of the location in hand
    uint32_t sample;
    uint32_t frame; // the last that it reached, or NO_FRAME past the leaf
    enum thread_state state;
    bool awaits_state_frame;
};

static struct cursor cursor_at_root(const struct call_tree *tree, uint32_t sample)
{
    const struct profile *profile = tree->profile;
    enum thread_state state =
        tree->shows_states ? sample_state(profile, profile_sample(profile, sample)) : STATE_RUNNING;
    size_t depth;
    const uint32_t *locations = profile_stack(profile, profile_sample(profile, sample)->stack, &depth);
    return (struct cursor){.locations = locations,
                           .locations_left = (uint32_t)depth,
                           .sample = sample,
                           .state = state,
                           .awaits_state_frame = state != STATE_RUNNING};
}

// Moves on a cursor that has reached a node at `depth`, and returns the next frame on its way.
static uint32_t next_frame(struct call_tree *tree, struct cursor *cursor, uint32_t depth)
{
    if (depth <= tree->labels.count) {
        const struct sample *sample = profile_sample(tree->profile, cursor->sample);
        if (depth < tree->labels.count)
            return frame_of_label(tree, sample->labels, depth);
        if (sample->truncated)
            return tree->truncation_frame;
        // The root has no samples of its own, so an empty stack gets a frame.
        if (!depth && !cursor->locations_left)
            return frame_of_group(tree, code_groups_of_stack(&tree->groups, sample->stack)->items[0]);
    }
    struct code_group_span *left = &cursor->code_groups_left;
    if (!left->count && !cursor->locations_left) {
        uint32_t frame = cursor->awaits_state_frame ? tree->state_frames[cursor->state] : NO_FRAME;
        cursor->awaits_state_frame = false;
        return frame;
    }
    if (!left->count)
        *left = code_groups_of_location(&tree->groups, cursor->locations[--cursor->locations_left]);
    return frame_of_group(tree, tree->groups.expanded.items[left->first + --left->count]);
}

void call_tree_path(struct call_tree *tree, uint32_t sample, id_list *frames)
{
    struct cursor cursor = cursor_at_root(tree, sample);
    frames->count = 0;
    for (uint32_t frame; (frame = next_frame(tree, &cursor, (uint32_t)frames->count)) != NO_FRAME;)
        array_push(frames, frame);
}

// A node that is yet to be visited, as the run of cursors that have reached it.
struct branch {
    struct cursor *first, *end;
    uint32_t frame, depth;
};

typedef ARRAY(struct branch) branch_list;

// Adds up the node, and moves its cursors on by one frame.
static struct call_node pass_node(struct call_tree *tree, struct branch branch)
{
    const struct profile *profile = tree->profile;
    struct call_node node = {.frame = branch.frame, .depth = branch.depth};
    for (struct cursor *cursor = branch.first; cursor < branch.end; cursor++) {
        const struct value *values = profile_values(profile, cursor->sample);
        for (size_t event = 0; event < COUNT_OF(node.totals) && event < profile->events.count; event++)
            value_add(&node.totals[event], values[event]);
        node.state_ns[cursor->state] += values[0].weight;
        cursor->frame = next_frame(tree, cursor, branch.depth);
        if (cursor->frame == NO_FRAME) {
            value_add(&node.self, values[0]);
            node.sample = cursor->sample;
        }
    }
    return node;
}

static int by_frame(const void *left, const void *right)
{
    return COMPARE(((const struct cursor *)left)->frame, ((const struct cursor *)right)->frame);
}

static int last_name_first(const void *left, const void *right, void *tree)
{
    uint32_t a = ((const struct branch *)left)->frame, b = ((const struct branch *)right)->frame;
    int order = strcmp(call_frame_name(tree, b), call_frame_name(tree, a));
    order = order ?: COMPARE(call_frame_kind(tree, b), call_frame_kind(tree, a));
    order = order ?: strcmp(call_frame_module(tree, b), call_frame_module(tree, a));
    return order ?: strcmp(call_frame_label(tree, b), call_frame_label(tree, a));
}

static struct cursor *end_of_run(struct cursor *first, const struct cursor *end)
{
    struct cursor *next = first;
    while (next < end && next->frame == first->frame)
        next++;
    return next;
}

static void push_children(struct call_tree *tree, struct branch parent, branch_list *waiting)
{
    if (end_of_run(parent.first, parent.end) != parent.end)
        qsort(parent.first, (size_t)(parent.end - parent.first), sizeof *parent.first, by_frame);
    size_t others = waiting->count;
    for (struct cursor *first = parent.first, *end; first < parent.end && first->frame != NO_FRAME;
         first = end) {
        end = end_of_run(first, parent.end);
        array_push(waiting, (struct branch){first, end, first->frame, parent.depth + 1});
    }
    qsort_r(waiting->items + others, waiting->count - others, sizeof *waiting->items, last_name_first, tree);
}

void call_tree_walk(struct call_tree *tree, void (*visit)(void *context, const struct call_node *node),
                    void *context)
{
    uint32_t count = profile_sample_count(tree->profile);
    SCOPED_MEMORY struct cursor *cursors = allocate(count, sizeof *cursors);
    for (uint32_t sample = 0; sample < count; sample++)
        cursors[sample] = cursor_at_root(tree, sample);
    SCOPED_ARRAY branch_list waiting = {0};
    array_push(&waiting, (struct branch){cursors, cursors + count, add_frame(tree, FRAME_OTHER, "all"), 0});
    while (waiting.count) {
        struct branch branch = waiting.items[--waiting.count];
        struct call_node node = pass_node(tree, branch);
        visit(context, &node);
        push_children(tree, branch, &waiting);
    }
}

struct call_tree call_tree_of(const struct profile *profile, const key_list *keys)
{
    struct call_tree tree = {.profile = profile};
    if (profile->keys & KEY_BIT(KEY_COMM))
        key_list_add(&tree.labels, key_name(KEY_COMM));
    array_each (key, keys)
        if (!key_is_code(key->key))
            key_list_add(&tree.labels, key->name);
    tree.label_frames = allocate(interner_count(&profile->label_sets) * tree.labels.count, sizeof(uint32_t));
    key_set code_keys = key_list_set(keys) & CODE_KEYS;
    code_groups_init(&tree.groups, profile,
                     code_keys == KEY_BIT(KEY_MODULE) ? code_keys : code_keys | KEY_BIT(KEY_FUNC));
    tree.truncation_frame = add_frame(&tree, FRAME_OTHER, "[truncated]");
    return tree;
}

void call_tree_show_states(struct call_tree *tree)
{
    tree->shows_states = true;
    for (enum thread_state state = 0; state < THREAD_STATES; state++) {
        SCOPED_MEMORY char *name = format_string("[%s]", key_choice(KEY_STATE, state));
        tree->state_frames[state] = add_frame(tree, FRAME_OTHER, name);
    }
}

void call_tree_label_frames(struct call_tree *tree, const struct short_names *names)
{
    tree->short_names = names;
}

void call_tree_free(struct call_tree *tree)
{
    array_free(&tree->labels);
    code_groups_free(&tree->groups);
    interner_free(&tree->frames);
    array_free(&tree->group_frames);
    free(tree->label_frames);
}
