// Tests the decoders of symbols/code against Capstone, on every instruction of real libraries.
#include <capstone/capstone.h>
#include <inttypes.h>
#include <unistd.h>

#include "symbols/code/instruction.h"
#include "symbols/elf/file.h"
#include "tests/support/test.h"

enum {
    MOST_BYTES = 1500 << 10
};

static unsigned followed_bit(bool is_arm64, unsigned name)
{
    if (is_arm64)
        return (name == ARM64_REG_SP) << CODE_SP |
               (name == ARM64_REG_X29 || name == ARM64_REG_W29) << CODE_FP |
               (name == ARM64_REG_X30 || name == ARM64_REG_W30) << CODE_EXTRA;
    return (name == X86_REG_RSP || name == X86_REG_ESP || name == X86_REG_SP || name == X86_REG_SPL)
               << CODE_SP |
           (name == X86_REG_RBP || name == X86_REG_EBP || name == X86_REG_BP || name == X86_REG_BPL)
               << CODE_FP |
           (name == X86_REG_RBX || name == X86_REG_EBX || name == X86_REG_BX || name == X86_REG_BL ||
            name == X86_REG_BH)
               << CODE_EXTRA;
}

static unsigned written_by_capstone(csh handle, const cs_insn *decoded, bool is_arm64)
{
    cs_regs read, written;
    uint8_t read_count, written_count;
    check(cs_regs_access(handle, decoded, read, &read_count, written, &written_count) == CS_ERR_OK);
    unsigned bits = 0;
    for (size_t index = 0; index < written_count; index++)
        bits |= followed_bit(is_arm64, written[index]);
    return bits;
}

static unsigned written_by(const struct code_instruction *instruction)
{
    unsigned bits = instruction->clobbered | (unsigned)instruction->moves << instruction->destination;
    if (instruction->access == ACCESS_LOAD)
        bits |= 1U << instruction->accessed[0] | 1U << instruction->accessed[1];
    return bits & ~(1U << CODE_OTHER);
}

static bool is_named(const cs_insn *decoded, const char *names)
{
    char word[CS_MNEMONIC_SIZE + 2];
    const char *last = strrchr(decoded->mnemonic, ' ');
    snprintf(word, sizeof word, " %s ", last ? last + 1 : decoded->mnemonic);
    return strstr(names, word);
}

static enum code_flow flow_by_capstone(csh handle, const cs_insn *decoded)
{
    return is_named(decoded, " call bl blr ") ? FLOW_CALL
           : is_named(decoded, " ret ")       ? (*decoded->op_str == 'x' ? FLOW_JUMP : FLOW_RETURN)
           : is_named(decoded, " jmp b br ")  ? FLOW_JUMP
           : is_named(decoded, " int3 hlt ud2 ud0 brk udf ") ? FLOW_TRAP
           : is_named(decoded, " xbegin ")                   ? FLOW_NEXT
           : is_named(decoded, " loop loope loopne ") || cs_insn_group(handle, decoded, CS_GRP_JUMP)
               ? FLOW_BRANCH
               : FLOW_NEXT;
}

static bool agrees(csh handle, const cs_insn *decoded, const struct code_instruction *instruction,
                   bool is_arm64)
{
    if (instruction->size != decoded->size || instruction->flow != flow_by_capstone(handle, decoded))
        return false;
    if (instruction->is_direct) {
        const char *number = strrchr(decoded->op_str, is_arm64 ? '#' : ' ');
        return strtoull(number ? number + 1 : decoded->op_str, NULL, 0) ==
               decoded->address + (uint64_t)instruction->distance;
    }
    // Capstone 4 is wrong about the registers that the first ones write. Signing a return address, or
    // checking it, leaves the address in its register.
    return instruction->flow || is_named(decoded, " test cmp cmn tst ccmp ccmn svc ") ||
           is_named(decoded, " paciasp autiasp xpaclri ") ||
           written_by(instruction) == written_by_capstone(handle, decoded, is_arm64);
}

static void compare_with_capstone(const char *path)
{
    if (access(path, R_OK) != 0)
        skip();
    SCOPED_ELF_FILE struct elf_file *file = elf_file_open_path(-1, path);
    const GElf_Shdr *text = &elf_file_section(file, ".text")->header;
    size_t size = text->sh_size < MOST_BYTES ? text->sh_size : MOST_BYTES, compared = 0;
    uint8_t *code = defer(free, allocate(size + X86_BYTES_READ, 1));
    check(elf_file_peek(file, text->sh_addr, code, size));
    bool is_arm64 = file->header.e_machine == EM_AARCH64;
    csh handle;
    check(cs_open(is_arm64 ? CS_ARCH_ARM64 : CS_ARCH_X86, is_arm64 ? CS_MODE_ARM : CS_MODE_64, &handle) ==
          CS_ERR_OK);
    cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    cs_insn *decoded = cs_malloc(handle);
    struct code_instruction instruction;
    for (size_t at = 0; at < size; at += instruction.size) {
        if (is_arm64)
            arm64_decode(code, code + at, &instruction);
        else
            x86_decode(code + at, &instruction);
        const uint8_t *next = code + at;
        size_t left = size - at;
        uint64_t address = text->sh_addr + at;
        // Capstone 4 lacks some of the newest vector instructions, and takes a rounding mode for a further
        // byte.
        if (!cs_disasm_iter(handle, &next, &left, &address, decoded) || strstr(decoded->op_str, "-sae}"))
            continue;
        if (!agrees(handle, decoded, &instruction, is_arm64))
            fail_test("%s differs at %#" PRIx64 ": %s %s", path, decoded->address, decoded->mnemonic,
                      decoded->op_str);
        compared++;
    }
    cs_free(decoded, 1);
    cs_close(&handle);
    assert_between(compared, (double)size / 6, (double)size);
}

DEFINE_TEST(x86_64_libc)
{
    compare_with_capstone("/lib/x86_64-linux-gnu/libc.so.6");
}

DEFINE_TEST(x86_64_vector_mathematics)
{
    compare_with_capstone("/lib/x86_64-linux-gnu/libmvec.so.1");
}

DEFINE_TEST(arm64_libc)
{
    compare_with_capstone("/usr/aarch64-linux-gnu/lib/libc.so.6");
}

RUN_TESTS(TEST(x86_64_libc), TEST(x86_64_vector_mathematics), TEST(arm64_libc))
