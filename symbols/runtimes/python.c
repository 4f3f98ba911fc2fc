// Recognises CPython by the symbols that it exports for its extension modules, which stripping leaves.
#include "symbols/runtimes/python_code.h"
#include "symbols/runtimes/python_layouts.h"
#include "symbols/runtimes/runtime_file.h"

enum wanted_symbol {
    LOOP,
    COLD_LOOP,
    CODE_TYPE,
    RUNTIME_STATE,
    VERSION, // from 3.11
    NEW_IN_3_10,
    NEW_IN_3_9,
    WANTED_SYMBOLS
};

enum {
    OLDEST_MINOR = 9,
    NEWEST_MINOR = 15,
    FIRST_MINOR_WITH_OFFSETS = 13,
    RELEASE_CANDIDATE = 0xc
};

static void find_symbols(const struct elf_file *file, uint32_t table_type, GElf_Sym *found)
{
    static const char *const names[WANTED_SYMBOLS] = {"_PyEval_EvalFrameDefault",
                                                      "_PyEval_EvalFrameDefault.cold",
                                                      "PyCode_Type",
                                                      "_PyRuntime",
                                                      "Py_Version",
                                                      "Py_NewRef",
                                                      "PyCMethod_New"};
    runtime_find_symbols(file, table_type, names, WANTED_SYMBOLS, found);
}

struct release {
    unsigned major, minor; // The minor is 0 before 3.9.
    bool is_preview, is_free_threaded;
};

static struct release read_release(const struct elf_file *file, const GElf_Sym *symbols)
{
    uint32_t number;
    if (!symbols[VERSION].st_value || !elf_file_peek(file, symbols[VERSION].st_value, &number, sizeof number))
        return (struct release){.major = 3,
                                .minor = symbols[VERSION].st_value       ? 0
                                         : symbols[NEW_IN_3_10].st_value ? 10
                                         : symbols[NEW_IN_3_9].st_value  ? 9
                                                                         : 0};
    struct release release = {number >> 24, number >> 16 & 0xff, (number >> 4 & 0xf) < RELEASE_CANDIDATE,
                              false};
    // The runtime's state begins with a description for debuggers.
    struct {
        char cookie[8];
        uint64_t version, is_free_threaded;
    } description;
    release.is_free_threaded =
        release.minor >= FIRST_MINOR_WITH_OFFSETS &&
        elf_file_peek(file, symbols[RUNTIME_STATE].st_value, &description, sizeof description) &&
        description.is_free_threaded;
    return release;
}

// Returns PYTHON_VERSIONS if the walker has no layout for it. A preview's may differ from the release's.
static enum python_version version_of(struct release release)
{
    if (release.major != 3 || release.minor < OLDEST_MINOR || release.minor > NEWEST_MINOR ||
        release.is_preview)
        return PYTHON_VERSIONS;
    if (!release.is_free_threaded)
        return PYTHON_3_9 + release.minor - OLDEST_MINOR;
    return release.minor == 13   ? PYTHON_3_13_FREE_THREADED
           : release.minor == 14 ? PYTHON_3_14_FREE_THREADED
                                 : PYTHON_VERSIONS;
}

static bool refuse(const struct elf_file *file, const char *what)
{
    SCOPED_MEMORY char *readable = format_string("64-bit Python 3.%d to 3.%d", OLDEST_MINOR, NEWEST_MINOR);
    return runtime_refuse(file, what, readable);
}

static bool refuse_release(const struct elf_file *file, struct release release)
{
    SCOPED_MEMORY char *what =
        format_string("%s%sPython %u.%u", release.is_preview ? "a preview of " : "",
                      release.is_free_threaded ? "free-threaded " : "", release.major, release.minor);
    return refuse(file, release.minor ? what : "an older Python");
}

static bool describe(const struct elf_file *file, const GElf_Sym *symbols, struct runtime_info *info)
{
    struct segment loop = info->loop[0] = runtime_place_in_file(file, &symbols[LOOP]);
    info->loop[1] = runtime_place_in_file(file, &symbols[COLD_LOOP]);
    struct runtime *runtime = &info->runtime;
    struct python_layout layout = python_layouts[runtime->version];
    layout.code_type = runtime_distance_from_base(loop, symbols[CODE_TYPE].st_value);
    layout.runtime_state = runtime_distance_from_base(loop, symbols[RUNTIME_STATE].st_value);
    RUNTIME_SET_DETAILS(runtime, layout);
    static const enum jit_shim shims[PYTHON_VERSIONS] = {
        [PYTHON_3_13] = SHIM_WITH_FP, [PYTHON_3_14] = SHIM_WITHOUT_FP, [PYTHON_3_15] = SHIM_IN_FILE};
    runtime->jit_shim = file->header.e_machine == EM_X86_64 ? shims[runtime->version] : SHIM_NONE;
    return loop.size && !__builtin_add_overflow(loop.offset, 0, &runtime->loop_offset);
}

static bool recognize(const struct elf_file *file, struct runtime_info *info)
{
    // This spares all other files a search of their symbols. The section is new in 3.10.
    if (!elf_file_section(file, ".PyRuntime") && !strstr(basename(file->path), "python"))
        return false;
    GElf_Sym symbols[WANTED_SYMBOLS] = {0};
    find_symbols(file, SHT_DYNSYM, symbols);
    // Only 3.9 needs the loop's cold part, which is never exported.
    if (!symbols[LOOP].st_value || !(symbols[VERSION].st_value || symbols[NEW_IN_3_10].st_value))
        find_symbols(file, SHT_SYMTAB, symbols);
    if (!symbols[CODE_TYPE].st_value)
        return false;
    if (elf_file_word_size(file) != sizeof(uint64_t))
        return refuse(file, "a 32-bit Python");
    struct release release = read_release(file, symbols);
    info->runtime.version = version_of(release);
    if (info->runtime.version == PYTHON_VERSIONS)
        return refuse_release(file, release);
    return symbols[RUNTIME_STATE].st_value && describe(file, symbols, info);
}

static void decode(const struct code_bytes parts[CODE_PARTS], struct script_code *code)
{
    code->name = python_decode_text(parts[CODE_NAME].bytes, parts[CODE_NAME].size, parts[CODE_NAME].width);
    code->file = python_decode_text(parts[CODE_FILE].bytes, parts[CODE_FILE].size, parts[CODE_FILE].width);
}

const struct language_reader python_reader = {
    .recognize = recognize, .decode = decode, .find_line = python_find_line};
