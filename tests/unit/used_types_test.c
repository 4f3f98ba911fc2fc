// Checks the choice of the kernel's types that BPF programs are relocated against.
#include "loader/kernel/used_types.h"

#include "tests/support/test.h"

static void release_btf(void *btf)
{
    btf__free(btf);
}

static struct btf *new_btf(void)
{
    struct btf *btf = btf__new_empty();
    check(btf);
    return defer(release_btf, btf);
}

static struct btf *example_kernel(void)
{
    struct btf *btf = new_btf();
    int other = btf__add_struct(btf, "other", 0);
    int pointer = btf__add_ptr(btf, other);
    int number = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
    int count = btf__add_typedef(btf, "count_t", btf__add_volatile(btf, number));
    int counts = btf__add_array(btf, number, count, 5);
    int inner = btf__add_union(btf, NULL, 20);
    btf__add_field(btf, "counts", counts, 0, 0);
    btf__add_struct(btf, "task", 32);
    btf__add_field(btf, "next", pointer, 0, 0);
    btf__add_field(btf, "flag", number, 67, 2);
    btf__add_field(btf, NULL, inner, 96, 0);
    return btf;
}

static const struct btf *used_by(const struct btf *kernel, const char *name)
{
    struct btf *object = new_btf();
    btf__add_struct(object, name, 0);
    struct btf *used = used_types(kernel, object);
    check(used);
    return defer(release_btf, used);
}

DEFINE_TEST(a_named_type_keeps_its_layout_and_leaves_the_rest_behind)
{
    const struct btf *used = used_by(example_kernel(), "task___newer");
    check(btf__find_by_name(used, "other") < 0);
    const struct btf_type *task = btf__type_by_id(used, (__u32)btf__find_by_name(used, "task"));
    check(task && task->size == 32 && btf_vlen(task) == 3);
    check(btf_is_ptr(btf__type_by_id(used, btf_members(task)[0].type)));
    check(btf_member_bit_offset(task, 1) == 67 && btf_member_bitfield_size(task, 1) == 2);
    check(btf_int_encoding(btf__type_by_id(used, btf_members(task)[1].type)) == BTF_INT_SIGNED);
    const struct btf_member *counts = btf_members(btf__type_by_id(used, btf_members(task)[2].type));
    assert_string_equal(btf__name_by_offset(used, counts->name_off), "counts");
    assert_int_equal(btf__resolve_size(used, counts->type), 20);
}

// libbpf must still find it when two types of one name disagree.
DEFINE_TEST(every_type_of_a_name_is_kept)
{
    struct btf *kernel = example_kernel();
    btf__add_struct(kernel, "other", 8);
    const struct btf *used = used_by(kernel, "other");
    assert_int_equal(btf__type_cnt(used), 3);
    check(btf__resolve_size(used, 1) == 0 && btf__resolve_size(used, 2) == 8);
}

RUN_TESTS(TEST(a_named_type_keeps_its_layout_and_leaves_the_rest_behind), TEST(every_type_of_a_name_is_kept))
