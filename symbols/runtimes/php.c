// Recognises PHP by the symbols that it exports for its extensions, which stripping leaves, and by the header
// that it sends to browsers.
#include "maps/php.h"

#include "base/memory.h"
#include "symbols/runtimes/cold_part.h"
#include "symbols/runtimes/language.h"
#include "symbols/runtimes/prologue.h"
#include "symbols/runtimes/runtime_file.h"

enum wanted_symbol {
    LOOP,
    GLOBALS,
    GLOBALS_OF_THREADS,
    KIND_OF_LOOP,
    FILE_OF_FRAME,
    WANTED_SYMBOLS
};

enum {
    KNOWN_MAJOR = 8,
    HYBRID_LOOP = 4, // It keeps its place in registers, and any build by GCC has it.
    LONGEST_SEARCHED_FUNCTION = 512,
    MOVE_TO_EAX = 0xb8
};

// By minor version. So far `current_frame` is an offset in the globals.
// clang-format off
static const struct php_layout layouts[] = {
    // current frame, loop, count of instructions, instructions, file, handler, placeholder
    {488, {{0}}, 68,  72, 144, 56, 192},
    {488, {{0}}, 68,  72, 144, 56, 184},
    {488, {{0}}, 80,  88, 152, 72, 184},
    {488, {{0}}, 76,  80, 144, 72, 184},
    {488, {{0}}, 96, 104, 168, 88, 184},
    {512, {{0}}, 96, 104, 168, 88, 184},
};
// clang-format on

struct release {
    unsigned long major, minor; // The major is 0 if the file does not say.
    bool is_preview;
};

static struct release read_release(const struct elf_file *file)
{
    static const char header[] = "X-Powered-By: PHP/";
    const struct elf_section *section = elf_file_section(file, ".rodata");
    SCOPED_MEMORY char *bytes = section ? elf_file_read_section(file, section) : NULL;
    char *next = bytes ? memmem(bytes, section->header.sh_size, header, strlen(header)) : NULL;
    if (!next)
        return (struct release){0};
    struct release release = {.major = strtoul(next + strlen(header), &next, 10)};
    release.minor = strtoul(next + (*next == '.'), &next, 10);
    // The layout is settled by the first release candidate. Distributions add suffixes of their own.
    release.is_preview =
        strcmp(next, ".0-dev") == 0 || strstr(next, ".0alpha") == next || strstr(next, ".0beta") == next;
    return release;
}

static bool has_bytes(const struct elf_file *file, const GElf_Sym *function, const uint8_t *bytes,
                      size_t size)
{
    uint8_t code[LONGEST_SEARCHED_FUNCTION];
    return function->st_size <= sizeof code &&
           elf_file_peek(file, function->st_value, code, function->st_size) &&
           memmem(code, function->st_size, bytes, size);
}

static bool refuse(const struct elf_file *file, const char *what)
{
    SCOPED_MEMORY char *readable = format_string("PHP %d.0 to %d.%zu for x86-64, built by GCC without ZTS",
                                                 KNOWN_MAJOR, KNOWN_MAJOR, COUNT_OF(layouts) - 1);
    return runtime_refuse(file, what, readable);
}

static bool check_release(const struct elf_file *file, const GElf_Sym *symbols, struct release release)
{
    SCOPED_MEMORY char *name = format_string("%sPHP %lu.%lu", release.is_preview ? "a preview of " : "",
                                             release.major, release.minor);
    if (release.major != KNOWN_MAJOR || release.minor >= COUNT_OF(layouts) || release.is_preview)
        return refuse(file, release.major ? name : "a PHP of unknown version");
    const uint8_t returns_hybrid[] = {MOVE_TO_EAX, HYBRID_LOOP, 0, 0, 0};
    if (!has_bytes(file, &symbols[KIND_OF_LOOP], returns_hybrid, sizeof returns_hybrid))
        return refuse(file, "a PHP without the hybrid VM");
    // A function's file comes after all else that is read of it, so any other layout would move that.
    const uint8_t reads_file[] = {layouts[release.minor].function_file, 0, 0, 0};
    return has_bytes(file, &symbols[FILE_OF_FRAME], reads_file, sizeof reads_file) ||
           refuse(file, "a PHP whose records are not those of its version");
}

static bool describe(const struct elf_file *file, const GElf_Sym *symbols, struct runtime_info *info)
{
    struct segment loop = info->loop[0] = runtime_place_in_file(file, &symbols[LOOP]);
    info->loop[1] = cold_part_of(file, loop);
    struct runtime *runtime = &info->runtime;
    struct php_layout layout = layouts[runtime->version];
    layout.current_frame =
        runtime_distance_from_base(loop, symbols[GLOBALS].st_value + (uint64_t)layout.current_frame);
    for (size_t part = 0; part < PHP_LOOP_PARTS; part++)
        if (__builtin_add_overflow(info->loop[part].offset, 0, &layout.loop[part].offset) ||
            __builtin_add_overflow(info->loop[part].size, 0, &layout.loop[part].size))
            return false;
    runtime->loop_offset = layout.loop[0].offset;
    runtime->loop_frame = prologue_frame(file, loop.address);
    RUNTIME_SET_DETAILS(runtime, layout);
    return loop.size;
}

static bool recognize(const struct elf_file *file, struct runtime_info *info)
{
    // This spares all other files a search of their symbols.
    if (!strstr(basename(file->path), "php"))
        return false;
    static const char *const names[WANTED_SYMBOLS] = {"execute_ex", "executor_globals", "executor_globals_id",
                                                      "zend_vm_kind", "zend_get_executed_filename_ex"};
    GElf_Sym symbols[WANTED_SYMBOLS] = {0};
    runtime_find_symbols(file, SHT_DYNSYM, names, WANTED_SYMBOLS, symbols);
    if (!symbols[LOOP].st_value)
        runtime_find_symbols(file, SHT_SYMTAB, names, WANTED_SYMBOLS, symbols);
    if (!symbols[LOOP].st_value)
        return false;
    if (file->header.e_machine != EM_X86_64 || elf_file_word_size(file) != sizeof(uint64_t))
        return refuse(file, "a PHP for another architecture");
    if (!symbols[GLOBALS].st_value)
        return symbols[GLOBALS_OF_THREADS].st_value && refuse(file, "a thread-safe PHP");
    struct release release = read_release(file);
    info->runtime.version = (uint16_t)release.minor;
    return check_release(file, symbols, release) && describe(file, symbols, info);
}

// The name of an anonymous class has a zero after what PHP shows of it.
static char *text_of(struct code_bytes part)
{
    return format_string("%.*s", (int)part.size, (const char *)part.bytes);
}

// Before 8.4, a closure's name has its namespace, even in a class. From then on it has the class too.
static char *qualify(const char *class, const char *name)
{
    const char *closure = strchr(name, '{');
    if (!*class || strstr(name, "{closure:"))
        return copy_string(*name ? name : "<main>");
    return format_string("%s::%s", class, closure ?: name);
}

static void decode(const struct code_bytes parts[CODE_PARTS], struct script_code *code)
{
    SCOPED_MEMORY char *class = text_of(parts[CODE_OWNER]);
    SCOPED_MEMORY char *name = text_of(parts[CODE_NAME]);
    code->name = qualify(class, name);
    code->is_stub = !parts[CODE_FILE].size;
    code->file = code->is_stub ? copy_string("[php built-in]") : text_of(parts[CODE_FILE]);
}

static uint32_t find_line(const struct script_code *code, uint64_t position)
{
    return !code->is_stub && position <= INT32_MAX ? (uint32_t)position : 0;
}

const struct language_reader php_reader = {.recognize = recognize, .decode = decode, .find_line = find_line};
