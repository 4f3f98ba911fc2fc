// libbpf calls a section's handler with each program once it is linked, and loads what the handler leaves.
#include "loader/kernel/specialise.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "loader/kernel/cast.h"
#include "loader/kernel/constant_folding.h"
#include "loader/kernel/dead_code.h"

typedef ARRAY(struct constants) constants_list;

// libbpf has filled and frozen the maps of constants by now. Any other map is listed as holding none.
static int add_constants(constants_list *maps, int fd)
{
    array_each (map, maps)
        if (map->map_fd == fd)
            return 0;
    struct bpf_map_info info = {0};
    int error = bpf_obj_get_info_by_fd(fd, &info, &(__u32){sizeof info});
    size_t size = info.map_flags & BPF_F_RDONLY_PROG ? info.value_size : 0;
    void *bytes = size ? allocate(size, 1) : NULL;
    array_push(maps, (struct constants){fd, size, bytes});
    return bytes ? bpf_map_lookup_elem(fd, &(__u32){0}, bytes) : error;
}

static int fold_settings(struct bpf_insn *code, size_t count)
{
    SCOPED_ARRAY constants_list maps = {0};
    int error = 0;
    for (size_t i = 0; i < count && !error; i++)
        if (is_wide(&code[i]) && code[i].src_reg == BPF_PSEUDO_MAP_VALUE)
            error = add_constants(&maps, code[i].imm);
    if (!error)
        fold_constants(code, count, maps.items, maps.count);
    array_each (map, &maps)
        free(map->bytes);
    return error;
}

// The records of functions, and those of source lines, each begin with the index of their first instruction.
// This drops those that have none left, and returns how many remain.
static __u32 move_records(char *records, __u32 count, size_t size, const __u32 *new_indexes, size_t end)
{
    __u32 kept = 0;
    for (__u32 i = 0; i < count; i++) {
        __u32 first = new_indexes[*(__u32 *)(records + i * size)];
        if (first == new_indexes[i + 1 < count ? *(__u32 *)(records + (i + 1) * size) : end])
            continue;
        *(__u32 *)memmove(records + kept++ * size, records + i * size, size) = first;
    }
    return kept;
}

static int specialise(struct bpf_program *program, struct bpf_prog_load_opts *options, long flags)
{
    options->prog_flags |= flags;
    size_t count = bpf_program__insn_cnt(program);
    SCOPED_MEMORY struct bpf_insn *code = allocate(count, sizeof *code);
    memcpy(code, bpf_program__insns(program), count * sizeof *code);
    cast_link(code, count);
    int error = fold_settings(code, count);
    if (error)
        return error;
    erase_unused_results(code, count);
    SCOPED_MEMORY __u32 *new_indexes = allocate(count + 1, sizeof *new_indexes);
    close_gaps(code, count, new_indexes);
    options->func_info_cnt = move_records((char *)options->func_info, options->func_info_cnt,
                                          options->func_info_rec_size, new_indexes, count);
    options->line_info_cnt = move_records((char *)options->line_info, options->line_info_cnt,
                                          options->line_info_rec_size, new_indexes, count);
    return bpf_program__set_insns(program, code, new_indexes[count]);
}

static int attach(const struct bpf_program *program, long flags __attribute__((unused)),
                  struct bpf_link **link)
{
    *link = bpf_program__expected_attach_type(program) == BPF_TRACE_ITER
                ? bpf_program__attach_iter(program, NULL)
                : bpf_program__attach_trace(program);
    return *link ? 0 : -errno;
}

// The programs of the other sections are short, and do not run for each sample.
static const struct {
    const char *name;
    enum bpf_prog_type type;
    enum bpf_attach_type attach_type;
    long flags;
} sections[] = {
    {.name = "perf_event", BPF_PROG_TYPE_PERF_EVENT},
    {.name = "tracepoint", BPF_PROG_TYPE_TRACEPOINT},
    {.name = "uprobe", BPF_PROG_TYPE_KPROBE},
    {.name = "raw_tp", BPF_PROG_TYPE_RAW_TRACEPOINT},
    {.name = "tp_btf/", BPF_PROG_TYPE_TRACING, BPF_TRACE_RAW_TP},
    {.name = "iter.s/", BPF_PROG_TYPE_TRACING, BPF_TRACE_ITER, BPF_F_SLEEPABLE},
};

bool specialise_register(void)
{
    static size_t registered;
    for (; registered < COUNT_OF(sections); registered++) {
        enum bpf_prog_type type = sections[registered].type;
        LIBBPF_OPTS(libbpf_prog_handler_opts, handler, .cookie = sections[registered].flags,
                    .prog_prepare_load_fn = specialise,
                    .prog_attach_fn = type == BPF_PROG_TYPE_TRACING ? attach : NULL);
        if (libbpf_register_prog_handler(sections[registered].name, type, sections[registered].attach_type,
                                         &handler) < 0)
            return false;
    }
    return true;
}

bool specialise_find_hooks(struct bpf_object *object)
{
    struct bpf_program *program;
    bpf_object__for_each_program (program, object)
        if (bpf_program__autoload(program) && bpf_program__type(program) == BPF_PROG_TYPE_TRACING &&
            bpf_program__set_attach_target(program, 0, strchr(bpf_program__section_name(program), '/') + 1) !=
                0)
            return false;
    return true;
}
