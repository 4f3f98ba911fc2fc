// Recognises Node by the constants that its V8 exports for debuggers, which stripping leaves.
#include "symbols/runtimes/javascript_layouts.h"
#include "symbols/runtimes/javascript_names.h"
#include "symbols/runtimes/runtime_file.h"

enum wanted_symbol {
    // These are 32-bit constants.
    MAJOR,
    MINOR,
    REFERENCE_SIZE,
    FUNCTION_TYPE,
    SHARED_TYPE,
    SCRIPT_TYPE,
    SCOPE_TYPE,
    BYTECODE_TYPE,
    CONSTANTS,

    ANY_CODE = CONSTANTS,
    OPCODE_SIZES,
    INVOKE, // All calls from C to JavaScript pass through it, which makes it the nearest thing to a loop.
    INVOKE_BY_CLANG,
    WANTED_SYMBOLS
};

enum {
    OPERAND_WIDTHS = 3
};

static void find_symbols(const struct elf_file *file, uint32_t table_type, GElf_Sym *found)
{
    static const char *const names[WANTED_SYMBOLS] = {
        "_ZN2v88internal7Version6major_E",
        "_ZN2v88internal7Version6minor_E",
        "v8dbg_TaggedSize",
        "v8dbg_type_JSFunction__JS_FUNCTION_TYPE",
        "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE",
        "v8dbg_type_Script__SCRIPT_TYPE",
        "v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE",
        "v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE",
        "_ZN2v82V810GetVersionEv",
        "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE",
        "_ZN2v88internal12_GLOBAL__N_16InvokeEPNS0_7IsolateERKNS1_12InvokeParamsE",
        "_ZN2v88internal12_GLOBAL__N_1L6InvokeEPNS0_7IsolateERKNS1_12InvokeParamsE"};
    runtime_find_symbols(file, table_type, names, WANTED_SYMBOLS, found);
}

// Returns whether the file has them all. One that it lacks is left as it was.
static bool read_constants(const struct elf_file *file, const GElf_Sym *symbols, uint32_t *constants)
{
    bool has_all = true;
    for (enum wanted_symbol which = 0; which < CONSTANTS; which++)
        has_all &= symbols[which].st_value &&
                   elf_file_peek(file, symbols[which].st_value, &constants[which], sizeof *constants);
    return has_all;
}

// V8's table has a row of sizes for each width of operands.
static void read_opcodes(const struct elf_file *file, const GElf_Sym *table, uint8_t *opcodes)
{
    uint8_t sizes[OPERAND_WIDTHS * V8_OPCODES];
    if (table->st_size > sizeof sizes || table->st_size % OPERAND_WIDTHS ||
        !elf_file_peek(file, table->st_value, sizes, table->st_size))
        return;
    size_t count = table->st_size / OPERAND_WIDTHS;
    for (size_t opcode = 0; opcode < count; opcode++) {
        unsigned size = sizes[opcode], widened = sizes[count + opcode] - size;
        if ((size | widened) >> V8_OPCODE_SIZE_BITS == 0 && sizes[2 * count + opcode] == size + 3 * widened)
            opcodes[opcode] = (uint8_t)(size | widened << V8_OPCODE_SIZE_BITS);
    }
}

static bool refuse(const struct elf_file *file, const uint32_t *constants, const char *flaw)
{
    SCOPED_MEMORY char *what =
        format_string("Node with V8 %u.%u%s", constants[MAJOR], constants[MINOR], flaw);
    return runtime_refuse(file, what, READABLE_NODES);
}

static bool describe(const struct elf_file *file, const GElf_Sym *symbols, const uint32_t *constants,
                     const struct v8_release *release, struct runtime_info *info)
{
    struct v8_layout layout = {.types = {.function = (uint16_t)constants[FUNCTION_TYPE],
                                         .shared = (uint16_t)constants[SHARED_TYPE],
                                         .script = (uint16_t)constants[SCRIPT_TYPE],
                                         .scope = (uint16_t)constants[SCOPE_TYPE],
                                         .bytecode = (uint16_t)constants[BYTECODE_TYPE]},
                               .fields = release->fields};
    read_opcodes(file, &symbols[OPCODE_SIZES], layout.opcodes);
    struct runtime *runtime = &info->runtime;
    RUNTIME_SET_DETAILS(runtime, layout);
    runtime->version = (uint16_t)release->node;
    struct segment *loop = info->loop;
    *loop = runtime_place_in_file(file, &symbols[symbols[INVOKE].st_value ? INVOKE : INVOKE_BY_CLANG]);
    struct segment code = loop->size ? *loop : runtime_place_in_file(file, &symbols[ANY_CODE]);
    return code.size && code.offset < (uint64_t)file->status.st_size &&
           !__builtin_add_overflow(code.offset, 0, &runtime->loop_offset);
}

static bool recognize(const struct elf_file *file, struct runtime_info *info)
{
    // This spares other files a search of their symbols. The section moves Node's code to large pages.
    if (!elf_file_section(file, "lpstub") && language_of_runtime(file->path) != LANGUAGE_JAVASCRIPT)
        return false;
    GElf_Sym symbols[WANTED_SYMBOLS] = {0};
    find_symbols(file, SHT_DYNSYM, symbols);
    if (!symbols[ANY_CODE].st_value)
        return false;
    find_symbols(file, SHT_SYMTAB, symbols);
    uint32_t constants[CONSTANTS] = {0};
    bool has_constants = read_constants(file, symbols, constants);
    if (!constants[MAJOR])
        return runtime_refuse(file, "a V8 that does not tell its version", READABLE_NODES);
    const struct v8_release *release = v8_find_release(constants[MAJOR], constants[MINOR]);
    if (!release)
        return refuse(file, constants, "");
    if (file->header.e_machine != EM_X86_64 || elf_file_word_size(file) != sizeof(uint64_t))
        return refuse(file, constants, " for another architecture");
    if (!has_constants)
        return refuse(file, constants, " and no symbols for debuggers");
    if (constants[REFERENCE_SIZE] != sizeof(uint64_t))
        return refuse(file, constants, " and pointer compression");
    return describe(file, symbols, constants, release, info);
}

static uint32_t find_line(const struct script_code *code __attribute__((unused)), uint64_t position)
{
    return position <= INT32_MAX ? (uint32_t)position : 0;
}

const struct language_reader javascript_reader = {
    .recognize = recognize, .decode = javascript_decode, .find_line = find_line};
