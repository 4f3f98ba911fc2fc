// Copies the kernel's types that a BPF object names, and then the types that those are made of.
#include "loader/kernel/used_types.h"

#include "base/array.h"
#include "base/cleanup.h"

DEFINE_SCOPED(struct btf *, btf__free)

enum {
    NAME_SIZE = 256
};

struct choice {
    __u32 *new_ids;       // by the kernel's number, and 0 for a type that is not chosen
    ARRAY(__u32) old_ids; // in the order of the new numbers, which start at 1
};

static void choice_free(struct choice *choice)
{
    free(choice->new_ids);
    array_free(&choice->old_ids);
}

static __u32 choose(struct choice *choice, __u32 id)
{
    if (id && !choice->new_ids[id]) {
        array_push(&choice->old_ids, id);
        choice->new_ids[id] = (__u32)choice->old_ids.count;
    }
    return choice->new_ids[id];
}

// Gives the name by which a relocation can ask for a type. That of `mm_struct___counted` is `mm_struct`.
static bool relocation_name(const struct btf *btf, __u32 id, char name[NAME_SIZE])
{
    const struct btf_type *type = btf__type_by_id(btf, id);
    if (!type->name_off || !(btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type)))
        return false;
    const char *whole = btf__name_by_offset(btf, type->name_off);
    const char *end = strstr(whole, "___") ?: whole + strlen(whole);
    size_t length = end - whole < NAME_SIZE ? (size_t)(end - whole) : NAME_SIZE - 1;
    *(char *)mempcpy(name, whole, length) = '\0';
    return true;
}

static bool choose_by_name(struct choice *choice, const struct btf *kernel, const struct btf *object)
{
    // An empty BTF serves as a set of strings.
    SCOPED(btf__free_scoped) struct btf *names = btf__new_empty();
    if (!names)
        return false;
    char name[NAME_SIZE];
    for (__u32 id = 1, count = btf__type_cnt(object); id < count; id++)
        if (relocation_name(object, id, name) && btf__add_str(names, name) < 0)
            return false;
    for (__u32 id = 1, count = btf__type_cnt(kernel); id < count; id++)
        if (relocation_name(kernel, id, name) && btf__find_str(names, name) > 0)
            choose(choice, id);
    return true;
}

// Gives the parts of a copied type their new numbers, which also has them copied in their turn.
static void choose_parts(struct choice *choice, struct btf_type *type)
{
    if (btf_is_ptr(type)) {
        type->type = 0;
    } else if (btf_is_mod(type) || btf_is_typedef(type) || btf_is_func_proto(type)) {
        type->type = choose(choice, type->type);
    } else if (btf_is_array(type)) {
        btf_array(type)->type = choose(choice, btf_array(type)->type);
        btf_array(type)->index_type = choose(choice, btf_array(type)->index_type);
    }
    for (__u32 i = 0; btf_is_composite(type) && i < btf_vlen(type); i++)
        btf_members(type)[i].type = choose(choice, btf_members(type)[i].type);
    for (__u32 i = 0; btf_is_func_proto(type) && i < btf_vlen(type); i++)
        btf_params(type)[i].type = choose(choice, btf_params(type)[i].type);
}

struct btf *used_types(const struct btf *kernel, const struct btf *object)
{
    SCOPED(choice_free) struct choice choice = {.new_ids = allocate(btf__type_cnt(kernel), sizeof(__u32))};
    SCOPED(btf__free_scoped) struct btf *used = btf__new_empty();
    if (!used || !choose_by_name(&choice, kernel, object))
        return NULL;
    for (size_t i = 0; i < choice.old_ids.count; i++) {
        int id = btf__add_type(used, kernel, btf__type_by_id(kernel, choice.old_ids.items[i]));
        if (id < 0)
            return NULL;
        choose_parts(&choice, (struct btf_type *)btf__type_by_id(used, (__u32)id));
    }
    return TAKE(used);
}
