// Lists the fields of a probed function. argN is the Nth integer that the calling convention passes, whether
// or not there is debug data. A signature only says how to read each, and how many there are.
#include "loader/events/function_fields.h"

#include "base/error.h"
#include "loader/events/dwarf_signature.h"
#include "loader/events/kernel_types.h"
#include "loader/events/registers.h"
#include "symbols/runtimes/go_table.h"

enum {
    LARGEST_RECORD_IN_REGISTERS = 16,
    STACK_WORD = 4 // of 32-bit x86
};

// When a record is returned through an address that takes the place of the first argument.
enum hidden_address {
    HIDDEN_NEVER,
    HIDDEN_IF_LARGE,
    HIDDEN_ALWAYS
};

struct convention {
    __u8 arguments[ARGUMENT_COUNT], result; // registers
    __u8 word;                              // in bytes
    enum hidden_address hidden_address;
    bool is_on_stack, lacks_arguments, lacks_result;
};

static const struct convention x86_64 = {.arguments = {X86_DI, X86_SI, X86_DX, X86_CX, X86_R8, X86_R9},
                                         .result = X86_AX,
                                         .word = 8,
                                         .hidden_address = HIDDEN_IF_LARGE};
static const struct convention x86_64_go = {
    .arguments = {X86_AX, X86_BX, X86_CX, X86_DI, X86_SI, X86_R8}, .result = X86_AX, .word = 8};
static const struct convention x86_32 = {
    .result = X86_AX, .word = STACK_WORD, .hidden_address = HIDDEN_ALWAYS, .is_on_stack = true};
static const struct convention x86_32_go = {.word = STACK_WORD, .is_on_stack = true, .lacks_result = true};
static const struct convention arm64 = {.arguments = {0, 1, 2, 3, 4, 5}, .word = 8}; // also Go's
static const struct convention unknown = {.lacks_arguments = true, .lacks_result = true};

struct call {
    struct convention convention;
    event_field_list *fields;
    int count;          // of the arguments so far
    int64_t stack_used; // above the return address
};

static void add_argument(struct call *call, const struct parameter *parameter)
{
    if (call->count == ARGUMENT_COUNT)
        return;
    struct field_place place = {.kind = PLACE_REGISTER,
                                .size = call->convention.word,
                                .base = call->convention.arguments[call->count]};
    if (call->convention.is_on_stack)
        place = (struct field_place){.kind = PLACE_MEMORY,
                                     .size = STACK_WORD,
                                     .base = X86_SP,
                                     .offset = STACK_WORD + call->stack_used};
    field_list_add_typed(call->fields, format_string("arg%d", call->count++), parameter, place);
}

static void pass_on_stack(struct call *call, uint64_t size)
{
    call->stack_used += (int64_t)((size % INT32_MAX + STACK_WORD - 1) / STACK_WORD * STACK_WORD);
}

// Returns false if it is not certain that the parameters come first.
static bool add_hidden_address(struct call *call, const struct signature *signature)
{
    struct data_type result = signature->result.type;
    if (call->convention.hidden_address == HIDDEN_NEVER || (result.kind && result.kind != TYPE_RECORD))
        return true;
    if (!result.kind)
        return false;
    if (call->convention.hidden_address == HIDDEN_IF_LARGE && result.size <= LARGEST_RECORD_IN_REGISTERS)
        return signature->is_c;
    SCOPED_MEMORY char *type_name = type_name_of_pointer(copy_string(signature->result.type_name), '*');
    add_argument(call,
                 &(struct parameter){{TYPE_POINTER, call->convention.word, false}, type_name, "(result)"});
    pass_on_stack(call, STACK_WORD);
    return true;
}

// Returns false if it is not certain where the parameters after this one are.
static bool add_parameter(struct call *call, const struct signature *signature,
                          const struct parameter *parameter)
{
    struct data_type type = parameter->type;
    // Both kinds of x86 copy a large record to the stack.
    bool is_copied = type.kind == TYPE_RECORD && signature->is_c && call->convention.hidden_address &&
                     (call->convention.is_on_stack || type.size > LARGEST_RECORD_IN_REGISTERS);
    if (type.kind == TYPE_INTEGER || type.kind == TYPE_POINTER)
        add_argument(call, parameter);
    else if (type.kind != TYPE_FLOAT && !is_copied)
        return false;
    pass_on_stack(call, type.size);
    return true;
}

static void add_arguments(struct call *call, const struct signature *signature)
{
    bool is_certain = add_hidden_address(call, signature);
    array_each (parameter, &signature->parameters)
        is_certain = is_certain && add_parameter(call, signature, parameter);
    while (!(is_certain && signature->is_complete) && call->count < ARGUMENT_COUNT) {
        add_argument(call, &(struct parameter){0});
        pass_on_stack(call, STACK_WORD);
    }
}

static void add_fields(struct convention convention, const struct signature *signature,
                       event_field_list *fields)
{
    if (!convention.lacks_arguments)
        add_arguments(&(struct call){.convention = convention, .fields = fields}, signature);
    struct data_type result = signature->result.type;
    bool is_in_register = result.kind == TYPE_UNKNOWN || result.kind == TYPE_POINTER ||
                          (result.kind == TYPE_INTEGER && result.size <= convention.word);
    struct field_place place = {.kind = PLACE_REGISTER, .size = convention.word, .base = convention.result};
    if (is_in_register && !convention.lacks_result)
        field_list_add_typed(fields, copy_string("retval"), &signature->result, place)->is_of_return = true;
    field_list_add_duration(fields);
}

// A compiler may change the arguments of a copy that it makes, such as f.isra.0 or f.constprop.0.
static bool may_be_clone(const struct probe_site *site)
{
    return !site->symbol || strchr(site->symbol, '.');
}

static struct convention convention_of_c(const struct elf_file *file, const struct probe_site *site)
{
    unsigned machine = file->header.e_machine;
    if (machine != EM_386)
        return machine == EM_X86_64 ? x86_64 : machine == EM_AARCH64 ? arm64 : unknown;
    // Compilers pass the arguments of a static function in registers of their own choice.
    struct convention convention = x86_32;
    convention.lacks_arguments = site->is_static || may_be_clone(site);
    return convention;
}

// Go's assembly code, and the wrappers for it, may take their arguments on the stack.
static struct convention convention_of_go(const struct elf_file *file, const struct probe_site *site,
                                          const struct go_function *function)
{
    unsigned machine = file->header.e_machine;
    if (machine == EM_386)
        return x86_32_go;
    if (function->is_assembly || strstr(site->symbol ?: "", ".abi0"))
        return unknown;
    return machine == EM_X86_64 ? x86_64_go : machine == EM_AARCH64 ? arm64 : unknown;
}

static bool read_in_file(const struct event *event, bool with_types, event_field_list *fields)
{
    SCOPED_ELF_FILE struct elf_file *file = elf_file_open_path(-1, event->probe_path);
    if (!file)
        return fail("%s is no longer an ELF file; try again", event->probe_path);
    const struct probe_site *site = event->sites.items;
    SCOPED(go_table_free) struct go_table go = go_table_open(file);
    struct go_function function;
    bool is_go = go_table_find(&go, site->address, &function);
    bool is_old_go = !go.function_count && elf_file_section(file, ".gopclntab");
    struct convention convention = is_go       ? convention_of_go(file, site, &function)
                                   : is_old_go ? unknown
                                               : convention_of_c(file, site);
    SCOPED(signature_free) struct signature signature = {0};
    if (with_types && !is_go && !is_old_go && !may_be_clone(site))
        signature = dwarf_signature_find(file, site->address);
    add_fields(convention, &signature, fields);
    return true;
}

bool function_fields_read(const struct event *event, bool with_types, event_field_list *fields)
{
    if (event->kind == EVENT_UPROBE)
        return read_in_file(event, with_types, fields);
    SCOPED(signature_free) struct signature signature = {0};
    if (with_types)
        signature = kernel_signature_find(event->kernel_name);
#ifdef __x86_64__
    add_fields(x86_64, &signature, fields);
#else
    add_fields(arm64, &signature, fields);
#endif
    return true;
}
