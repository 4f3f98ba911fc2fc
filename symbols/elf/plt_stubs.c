// Each decoder matches the instructions that linkers write for a stub, and works out its GOT entry from them.
#include "symbols/elf/plt_stubs.h"

enum {
    PLT_BYTES_LIMIT = 16 << 20,
    X86_SHORT_STUB = 8,
    X86_STUB = 16
};

struct plt_context {
    const struct elf_file *file;
    Elf_Data *lazy_relocations;
    uint64_t got; // what %ebx holds in i386 code
};

bool is_plt_section(const struct elf_section *section)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    for (size_t index = 0; index < COUNT_OF(names); index++)
        if (strcmp(section->name, names[index]) == 0)
            return true;
    return false;
}

static bool skip_code(struct byte_reader *code, const char *bytes)
{
    size_t size = strlen(bytes);
    if (size > (size_t)(code->end - code->next) || memcmp(code->next, bytes, size) != 0)
        return false;
    code->next += size;
    return true;
}

// A lazily bound stub pushes the index of its relocation, or on i386 its offset. The relocation names the
// slot.
static uint64_t lazy_slot(const struct plt_context *context, uint64_t pushed)
{
    GElf_Rela wide;
    GElf_Rel narrow;
    if (!context->lazy_relocations || pushed > INT32_MAX)
        return 0;
    if (context->file->header.e_machine == EM_X86_64)
        return gelf_getrela(context->lazy_relocations, (int)pushed, &wide) ? wide.r_offset : 0;
    return gelf_getrel(context->lazy_relocations, (int)(pushed / sizeof(Elf32_Rel)), &narrow)
               ? narrow.r_offset
               : 0;
}

static struct plt_stub decode_x86(const struct plt_context *context, struct byte_reader code, uint64_t start)
{
    const uint8_t *first = code.next;
    struct plt_stub stub = {.start = start, .size = X86_STUB};
    bool has_endbr = skip_code(&code, "\xf3\x0f\x1e\xfa") || skip_code(&code, "\xf3\x0f\x1e\xfb");
    if (skip_code(&code, "\x41\xbb")) // mov $index, %r11d
        read_unsigned(&code, 4);
    skip_code(&code, "\xf2"); // bnd

    if (has_endbr && skip_code(&code, "\x68")) { // push $index
        stub.slot = lazy_slot(context, read_unsigned(&code, 4));
    } else if (skip_code(&code, "\xff\x25")) { // jmp *slot(%rip), or jmp *slot
        uint64_t operand = read_signed(&code, 4);
        bool is_relative = context->file->header.e_machine == EM_X86_64;
        stub.slot = is_relative ? start + (uint64_t)(code.next - first) + operand : (uint32_t)operand;
    } else if (skip_code(&code, "\xff\xa3")) { // jmp *slot(%ebx)
        stub.slot = (uint32_t)(context->got + read_signed(&code, 4));
    }
    bool is_padded = skip_code(&code, "\x66\x90") || skip_code(&code, "\x90");
    if (!stub.slot || (is_padded && code.next - first == X86_SHORT_STUB))
        stub.size = X86_SHORT_STUB;
    return stub;
}

bool arm64_page_in_x16(uint64_t instruction, uint64_t address, uint64_t *page)
{
    uint64_t pages = sign_extend((instruction >> 5 & 0x7ffff) << 2 | (instruction >> 29 & 3), 21);
    *page = ((address >> 12) + pages) << 12;
    return (instruction & 0x9f00001f) == 0x90000010;
}

// [bti c]; adrp x16, page; ldr x17, [x16, offset]; add x16, x16, offset; [autia1716]; br x17
static struct plt_stub decode_arm64(struct byte_reader code, uint64_t start)
{
    const uint8_t *first = code.next;
    const struct plt_stub none = {.start = start, .size = 4};
    skip_code(&code, "\x5f\x24\x03\xd5");
    uint64_t page, adrp_address = start + (uint64_t)(code.next - first);
    uint64_t adrp = read_unsigned(&code, 4), ldr = read_unsigned(&code, 4), add = read_unsigned(&code, 4);
    skip_code(&code, "\x9f\x21\x03\xd5");
    if (!arm64_page_in_x16(adrp, adrp_address, &page) || (ldr & 0xffc003ff) != 0xf9400211 ||
        (add & 0xffc003ff) != 0x91000210 || !skip_code(&code, "\x20\x02\x1f\xd6"))
        return none;
    return (struct plt_stub){start, (uint64_t)(code.next - first), page + (ldr >> 10 & 0xfff) * 8};
}

static void decode_section(const struct plt_context *context, const struct elf_section *section,
                           plt_stub_list *stubs)
{
    SCOPED_MEMORY uint8_t *bytes = elf_file_read_section(context->file, section);
    uint64_t size = bytes ? section->header.sh_size : 0;
    for (uint64_t offset = 0; offset < size;) {
        struct byte_reader code = {.next = bytes + offset, .end = bytes + size};
        uint64_t start = section->header.sh_addr + offset;
        struct plt_stub stub = context->file->header.e_machine == EM_AARCH64
                                   ? decode_arm64(code, start)
                                   : decode_x86(context, code, start);
        offset += stub.size;
        if (stub.slot && offset <= size)
            array_push(stubs, stub);
    }
}

void plt_stubs_find(const struct elf_file *file, plt_stub_list *stubs)
{
    unsigned machine = file->header.e_machine;
    if (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64)
        return;
    const struct elf_section *got = elf_file_section(file, ".got.plt") ?: elf_file_section(file, ".got");
    struct plt_context context = {
        .file = file,
        .lazy_relocations =
            elf_file_data(file, elf_file_section(file, machine == EM_386 ? ".rel.plt" : ".rela.plt")),
        .got = got ? got->header.sh_addr : 0,
    };
    uint64_t budget = PLT_BYTES_LIMIT;
    array_each (section, &file->sections) {
        if (!is_plt_section(section) || section->header.sh_size > budget)
            continue;
        budget -= section->header.sh_size;
        decode_section(&context, section, stubs);
    }
}
