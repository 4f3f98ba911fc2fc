// Turns a kernel address into a location of a profile, and withholds a name that may have gone stale.
#include "loader/kernel/names.h"

#include "base/text.h"
#include "loader/kernel/bpf_object.h"
#include "loader/kernel/build_id.h"
#include "loader/kernel/layout.h"
#include "loader/kernel/module_stub.h"
#include "loader/kernel/skeleton.h"
#include "loader/kernel/symbol.h"
#include "profile/kernel_addresses.h"
#include "symbols/names/demangle.h"
#include "symbols/names/plt_names.h"

// What may have made a name untrue since some moment.
struct changes {
    struct code_changes code;
    uint64_t module_changes_before;
};

struct loaded_module {
    section_starts sections;
    char build_id[BUILD_ID_TEXT_SIZE];
};

struct kernel_names {
    struct sampler_bpf *bpf;
    struct sidebands *sidebands;
    // The changes since the tables that are being read began to fill, and since they stopped.
    struct changes since_swap_in, since_swap_out;
    bool knows_layout;
    uint64_t link_address;
    struct interner modules;
    ARRAY(struct loaded_module) loaded;
};

struct kernel_names *kernel_names_new(struct sampler_bpf *bpf, struct sidebands *sidebands)
{
    struct kernel_names *names = allocate(1, sizeof *names);
    *names = (struct kernel_names){.bpf = bpf, .sidebands = sidebands, .link_address = kernel_link_address()};
    return names;
}

static void forget_modules(struct kernel_names *names)
{
    interner_free(&names->modules);
    array_each (module, &names->loaded)
        array_free(&module->sections);
    array_free(&names->loaded);
}

void kernel_names_free(struct kernel_names *names)
{
    if (!names)
        return;
    array_free(&names->since_swap_in.code.unloaded);
    array_free(&names->since_swap_out.code.unloaded);
    forget_modules(names);
    free(names);
}

static void add_changes(struct code_changes *changes, const struct code_changes *more)
{
    array_each (code, &more->unloaded)
        array_push(&changes->unloaded, *code);
    changes->some_unknown |= more->some_unknown;
}

static void catch_up(struct kernel_names *names)
{
    struct code_changes latest = sidebands_take_code_changes(names->sidebands);
    add_changes(&names->since_swap_in.code, &latest);
    add_changes(&names->since_swap_out.code, &latest);
    array_free(&latest.unloaded);
}

static uint64_t module_changes(const struct kernel_names *names)
{
    return __atomic_load_n(&names->bpf->bss->module_changes, __ATOMIC_SEQ_CST);
}

void kernel_names_begin_drain(struct kernel_names *names)
{
    catch_up(names);
    array_free(&names->since_swap_in.code.unloaded);
    names->since_swap_in = names->since_swap_out;
    names->since_swap_out = (struct changes){.module_changes_before = module_changes(names)};
    if (names->since_swap_in.module_changes_before != module_changes(names))
        forget_modules(names);
}

static struct kernel_symbol look_up(struct kernel_names *names, uint64_t address)
{
    struct symbol_query *query = &names->bpf->bss->symbol_query;
    query->address = address;
    query->wants_layout = !names->knows_layout;
    bool answered = program_run(names->bpf->progs.name_kernel_address);
    names->knows_layout |= answered;
    return kernel_symbol_parse(answered ? query->symbol : "", address);
}

// Generated code is named bpf_prog_TAG_name or bpf_trampoline_KEY. The kernel's own functions, such as
// bpf_prog_put, have no number there.
static bool is_generated(const char *name)
{
    enum {
        TAG_DIGITS = 16
    };
    static const char program[] = "bpf_prog_", trampoline[] = "bpf_trampoline_";
    if (starts_with(name, program))
        return strspn(name + strlen(program), "0123456789abcdef") == TAG_DIGITS;
    return starts_with(name, trampoline) && strspn(name + strlen(trampoline), "0123456789");
}

static bool may_have_changed(struct kernel_names *names, uint64_t address, bool in_module)
{
    catch_up(names);
    const struct changes *changes = &names->since_swap_in;
    array_each (code, &changes->code.unloaded)
        if (address - code->start < code->size)
            return true;
    return changes->module_changes_before != module_changes(names) ||
           (!in_module && changes->code.some_unknown);
}

// Finds where a module's code starts when the kernel hides that, as it does without CAP_SYSLOG. The code
// starts on a page of its own, so this looks back page by page.
static uint64_t first_page_of(struct kernel_names *names, const struct kernel_symbol *known)
{
    enum {
        PAGE = 4096
    };
    for (uint64_t page = known->start / PAGE * PAGE;; page -= PAGE) {
        struct kernel_symbol below = look_up(names, page - 1);
        if (!below.name[0] || is_generated(below.name) || strcmp(below.module, known->module) != 0)
            return page;
    }
}

static bool is_in_module(const struct kernel_symbol *symbol)
{
    return strcmp(symbol->module, KERNEL_PATH) != 0;
}

static const struct loaded_module *module_of(struct kernel_names *names, const struct kernel_symbol *symbol)
{
    uint32_t id = interner_add(&names->modules, symbol->module, strlen(symbol->module));
    if (id < names->loaded.count)
        return &names->loaded.items[id];
    struct loaded_module *module = array_extend(&names->loaded, 1);
    kernel_build_id(symbol->module, module->build_id);
    uint64_t text_start = names->bpf->bss->symbol_query.text_start;
    if (is_in_module(symbol))
        module->sections = kernel_module_sections(symbol->module);
    else if (text_start)
        array_push(&module->sections, text_start);
    if (!module->sections.count)
        array_push(&module->sections, first_page_of(names, symbol));
    return module;
}

// Returns the start of the section that holds the address, or 0.
static uint64_t section_at(const struct loaded_module *module, uint64_t address)
{
    uint64_t section = 0;
    array_each (start, &module->sections)
        if (*start <= address && *start > section)
            section = *start;
    return section;
}

static bool is_in_stub(struct kernel_names *names, uint64_t address, struct module_stub *stub)
{
    uint32_t code[MODULE_STUB_WINDOW];
    kernel_names_read_code(names, module_stub_window(address), code, sizeof code);
    return module_stub_find(code, address, stub);
}

// The kernel takes a module's function to reach up to the next symbol, even over other sections and stubs.
static struct kernel_symbol look_up_strictly(struct kernel_names *names, uint64_t address)
{
    struct kernel_symbol symbol = look_up(names, address);
    if (!is_in_module(&symbol))
        return symbol;
    struct module_stub stub;
    if (!KERNEL_IS_X86 && is_in_stub(names, address, &stub)) {
        struct kernel_symbol target = look_up(names, stub.target);
        symbol.start = stub.start;
        symbol.name[0] = '\0';
        if (target.start == stub.target)
            snprintf(symbol.name, sizeof symbol.name, "%.*s" PLT_SUFFIX,
                     (int)(sizeof symbol.name - sizeof PLT_SUFFIX), target.name);
    } else if (section_at(module_of(names, &symbol), address) > symbol.start) {
        symbol.name[0] = '\0';
    }
    return symbol;
}

// A piece of code's module, and the run-time address from which that module's addresses count.
struct placement {
    struct module module;
    uint64_t origin;
};

static struct module kernel_module(struct profile *profile, const char *path, const char *build_id)
{
    return (struct module){.path = profile_add_string(profile, path),
                           .build_id = profile_add_string(profile, build_id),
                           .kind = MODULE_KERNEL};
}

// Each program is placed on its own, so each is a module, with its tag for a build ID.
static struct placement place_bpf(struct profile *profile, const struct kernel_symbol *symbol)
{
    const char *tag = strchr(symbol->name + strlen("bpf_"), '_') + 1;
    SCOPED_MEMORY char *build_id = format_string("%.*s", (int)strcspn(tag, "_"), tag);
    return (struct placement){kernel_module(profile, "bpf", build_id), symbol->start};
}

// As objdump does, this counts from the start of the section. Code outside them all was generated.
static struct placement place_named(struct kernel_names *names, struct profile *profile,
                                    const struct kernel_symbol *symbol)
{
    const struct loaded_module *loaded = module_of(names, symbol);
    uint64_t origin = section_at(loaded, symbol->start);
    if (!origin || !is_within_kernel_module(symbol->start - origin))
        return (struct placement){
            kernel_module(profile, is_in_module(symbol) ? symbol->module : UNPLACED_KERNEL, ""),
            symbol->start};
    struct placement placement = {kernel_module(profile, symbol->module, loaded->build_id), origin};
    placement.module.base = is_in_module(symbol) ? 0 : names->link_address;
    return placement;
}

uint32_t kernel_names_locate(struct kernel_names *names, struct profile *profile, uint64_t address,
                             bool *is_lasting)
{
    struct kernel_symbol symbol = look_up_strictly(names, address);
    bool in_module = is_in_module(&symbol), in_bpf = is_generated(symbol.name);
    *is_lasting = symbol.name[0] && !in_module && !in_bpf;
    bool is_named = symbol.name[0] && (*is_lasting || !may_have_changed(names, address, in_module));
    struct placement placement =
        !is_named ? (struct placement){kernel_module(profile, UNPLACED_KERNEL, ""), address}
        : in_bpf  ? place_bpf(profile, &symbol)
                  : place_named(names, profile, &symbol);
    // Only a trace keeps run-time addresses.
    if (names->bpf->rodata_settings->settings.streams)
        placement.origin = placement.module.base = 0;
    uint32_t module = profile_add_module(profile, placement.module);

    struct line line = {.function = NO_FUNCTION};
    if (is_named) {
        SCOPED_MEMORY char *name = demangle(symbol.name);
        struct function function = {symbol.start - placement.origin, module,
                                    profile_add_string(profile, name),
                                    profile_add_string(profile, symbol.name), false};
        line.function = profile_add_function(profile, function);
    }
    return profile_add_location(profile, module, address - placement.origin, &line, is_named);
}

void kernel_names_read_code(struct kernel_names *names, uint64_t address, void *bytes, size_t size)
{
    struct code_query *query = &names->bpf->bss->code_query;
    *query = (struct code_query){.address = address, .size = size};
    program_run(names->bpf->progs.read_kernel_code);
    memcpy(bytes, query->bytes, size);
}

bool kernel_names_may_be_entry_code(const struct kernel_names *names, uint64_t address)
{
    const struct symbol_query *layout = &names->bpf->bss->symbol_query;
    return !layout->entry_end || (address >= layout->entry_start && address <= layout->entry_end);
}
