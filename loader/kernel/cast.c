// The verifier turns the call of bpf_rdonly_cast into a move, and guards each load through its result.
#include "loader/kernel/cast.h"

#include "loader/kernel/instructions.h"
#include "maps/cast.h"

static __s32 cast_function, vma_type;

void cast_find(const struct btf *kernel)
{
    cast_function = btf__find_by_name_kind(kernel, "bpf_rdonly_cast", BTF_KIND_FUNC);
    vma_type = btf__find_by_name_kind(kernel, "vm_area_struct", BTF_KIND_STRUCT);
    if (cast_function < 0 || vma_type < 0)
        vma_type = 0;
}

void cast_link(struct bpf_insn *code, size_t count)
{
    for (struct bpf_insn *call = code; call < code + count; call++) {
        if (!is_call(call) || call->src_reg)
            continue;
        if (call->imm == HELPER_VMA_TYPE)
            *call =
                (struct bpf_insn){.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0, .imm = vma_type};
        else if (call->imm == HELPER_CAST && vma_type)
            *call =
                (struct bpf_insn){.code = call->code, .src_reg = BPF_PSEUDO_KFUNC_CALL, .imm = cast_function};
    }
}
