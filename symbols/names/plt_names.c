// Names the stubs of a procedure linkage table. A stub jumps through a GOT entry, and the relocation that
// fills that entry names the stub's target.
#include "symbols/names/plt_names.h"

#include "base/read_trouble.h"
#include "symbols/elf/plt_stubs.h"

enum {
    // Only this many relocations at the end of a section are searched, plus one for each stub. Linkers put
    // the relative relocations, which can be millions, before those that name a symbol.
    SEARCHED_RELOCATIONS = 1 << 16,
    NAME_LENGTH_LIMIT = 4096,
    NAMES_LIMIT = 16 << 20
};

struct plt_namer {
    const struct elf_file *file;
    const struct symbol_list *resolvers;
    struct symbol_table imports;
    text_buffer import_name;
    plt_stub_list stubs; // by slot; the size is 0 once a stub has been dealt with
    size_t stubs_left;
    ARRAY(struct listed_symbol) named;
    ARRAY(char) text;
};

static int compare_slots(const void *left, const void *right)
{
    const struct plt_stub *first = left, *second = right;
    return (first->slot > second->slot) - (first->slot < second->slot);
}

static bool is_indirect(const struct elf_file *file, const GElf_Rela *relocation)
{
    unsigned machine = file->header.e_machine;
    return GELF_R_TYPE(relocation->r_info) == (machine == EM_X86_64 ? R_X86_64_IRELATIVE
                                               : machine == EM_386  ? R_386_IRELATIVE
                                                                    : R_AARCH64_IRELATIVE);
}

static const char *target_name(struct plt_namer *namer, const GElf_Rela *relocation)
{
    if (is_indirect(namer->file, relocation)) {
        // i386 keeps the addend in the slot itself.
        uint8_t slot[4];
        uint64_t resolver = (uint64_t)relocation->r_addend;
        if (!resolver && elf_file_peek(namer->file, relocation->r_offset, slot, sizeof slot))
            resolver = read_unsigned(&(struct byte_reader){.next = slot, .end = slot + sizeof slot}, 4);
        return symbol_list_indirect_name(namer->resolvers, resolver);
    }
    GElf_Sym symbol;
    namer->import_name.count = 0;
    bool is_read =
        symbol_table_read(&namer->imports, GELF_R_SYM(relocation->r_info), 1, &symbol) &&
        symbol_table_read_name(&namer->imports, symbol.st_name, NAME_LENGTH_LIMIT, &namer->import_name);
    return is_read ? namer->import_name.items : NULL;
}

static void name_stub(struct plt_namer *namer, struct plt_stub *stub, const char *target)
{
    size_t length = target ? strnlen(target, NAME_LENGTH_LIMIT) : 0;
    if (length && length < NAME_LENGTH_LIMIT && namer->text.count < NAMES_LIMIT) {
        array_push(&namer->named, (struct listed_symbol){.start = stub->start,
                                                         .size = (uint32_t)stub->size,
                                                         .name = (uint32_t)namer->text.count});
        char *text = array_extend(&namer->text, length + sizeof PLT_SUFFIX);
        memcpy(mempcpy(text, target, length), PLT_SUFFIX, sizeof PLT_SUFFIX);
    }
    stub->size = 0;
    namer->stubs_left--;
}

static void apply_relocation(struct plt_namer *namer, const GElf_Rela *relocation)
{
    struct plt_stub *first = namer->stubs.items, *end = first + namer->stubs.count;
    struct plt_stub key = {.slot = relocation->r_offset};
    struct plt_stub *stub = bsearch(&key, first, namer->stubs.count, sizeof key, compare_slots);
    if (!stub || !stub->size)
        return;
    while (stub > first && stub[-1].slot == key.slot)
        stub--;
    const char *target = target_name(namer, relocation);
    for (; stub < end && stub->slot == key.slot; stub++)
        name_stub(namer, stub, target);
}

static bool get_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
    if (data->d_type == ELF_T_RELA)
        return gelf_getrela(data, index, relocation);
    GElf_Rel plain;
    if (!gelf_getrel(data, index, &plain))
        return false;
    *relocation = (GElf_Rela){.r_offset = plain.r_offset, .r_info = plain.r_info};
    return true;
}

static void apply_section(struct plt_namer *namer, const char *name)
{
    const struct elf_section *section = elf_file_section(namer->file, name);
    if (!section || !namer->stubs_left)
        return;
    Elf_Type type = section->header.sh_type == SHT_RELA ? ELF_T_RELA : ELF_T_REL;
    uint64_t size = section->header.sh_size;
    uint64_t limit =
        gelf_fsize(namer->file->elf, type, SEARCHED_RELOCATIONS + namer->stubs.count, EV_CURRENT);
    uint64_t skipped = size > limit ? size - limit : 0;
    Elf_Data *data =
        NOTING_TROUBLE(namer->file->path,
                       elf_getdata_rawchunk(namer->file->elf, (int64_t)(section->header.sh_offset + skipped),
                                            size - skipped, type));
    GElf_Rela relocation;
    for (int index = 0; data && get_relocation(data, index, &relocation); index++)
        apply_relocation(namer, &relocation);
}

static void name_stubs(struct plt_namer *namer)
{
    namer->imports = symbol_table_find(namer->file, SHT_DYNSYM);
    namer->stubs_left = namer->stubs.count;
    qsort(namer->stubs.items, namer->stubs.count, sizeof *namer->stubs.items, compare_slots);

    static const char *const sections[] = {".rela.plt", ".rel.plt", ".rela.dyn", ".rel.dyn"};
    for (size_t index = 0; index < COUNT_OF(sections); index++)
        apply_section(namer, sections[index]);
    array_free(&namer->import_name);
}

void plt_names_add(struct symbol_list *list, const struct elf_file *file, uint64_t start, uint64_t end,
                   const struct symbol_list *resolvers)
{
    struct plt_namer namer = {.file = file, .resolvers = resolvers};
    plt_stubs_find(file, &namer.stubs);
    size_t kept = 0;
    array_each (stub, &namer.stubs)
        if (stub->start >= start && stub->start < end)
            namer.stubs.items[kept++] = *stub;
    namer.stubs.count = kept;
    if (namer.stubs.count)
        name_stubs(&namer);
    uint32_t first_name = name_tables_add(&list->names, namer.text.items, namer.text.count);
    array_each (symbol, &namer.named) {
        symbol->name += first_name;
        array_push(&list->symbols, *symbol);
    }
    array_free(&namer.named);
    array_free(&namer.stubs);
}

char *plt_name_of_slot(const struct elf_file *file, uint64_t slot)
{
    static const struct symbol_list no_resolvers;
    struct plt_namer namer = {.file = file, .resolvers = &no_resolvers};
    array_push(&namer.stubs, (struct plt_stub){.size = 1, .slot = slot});
    name_stubs(&namer);
    if (namer.text.count)
        namer.text.items[namer.text.count - sizeof PLT_SUFFIX] = '\0';
    array_free(&namer.named);
    array_free(&namer.stubs);
    return namer.text.items;
}
