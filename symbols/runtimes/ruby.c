// Recognises Ruby by the symbols that it exports for its extensions, which stripping leaves.
#include "maps/ruby.h"

#include <unistd.h>

#include "symbols/runtimes/language.h"
#include "symbols/runtimes/ruby_functions.h"
#include "symbols/runtimes/runtime_file.h"

enum wanted_symbol {
    EVALUATOR,
    EXEC, // exported before 3.3
    NAMER,
    VERSION,
    PATCH_LEVEL, // -1 in a preview
    ZJIT_ENTRY,  // set once ZJIT is turned on
    WANTED_SYMBOLS
};

// clang-format off
static const struct {
    const char *series;
    struct ruby_layout layout;
} versions[RUBY_VERSIONS] = {
    [RUBY_3_1] = {"3.1.", {.frame_size = 64, .body_line_table = 120, .body_method = 176, .singleton_flag = 0x1000,
                           .class_form = RUBY_CLASS_HAS_TABLE, .has_small_strings = true, .first_line_shift = 1}},
    [RUBY_3_2] = {"3.2.", {.frame_size = 64, .body_line_table = 112, .body_method = 168, .singleton_flag = 0x1000,
                           .class_form = RUBY_CLASS_HAS_SHAPE}},
    [RUBY_3_3] = {"3.3.", {.frame_size = 56, .body_line_table = 112, .body_method = 168, .singleton_flag = 0x1000,
                           .class_form = RUBY_CLASS_HAS_MEMBERS, .class_name = 152, .class_attached = 128}},
    [RUBY_3_4] = {"3.4.", {.frame_size = 56, .body_line_table = 112, .body_method = 168, .singleton_flag = 0x2000,
                           .class_form = RUBY_CLASS_HAS_MEMBERS, .class_name = 152, .class_attached = 128}},
    [RUBY_4_0] = {"4.0.", {.frame_size = 56, .body_line_table = 112, .body_method = 176, .singleton_flag = 0x2000,
                           .class_form = RUBY_CLASS_HAS_MEMBERS, .class_name = 152, .class_attached = 136}},
};
// clang-format on

static void find_symbols(const struct elf_file *file, uint32_t table_type, GElf_Sym *found)
{
    static const char *const names[WANTED_SYMBOLS] = {"rb_iseq_eval", "rb_vm_exec",      "rb_mod_name",
                                                      "ruby_version", "ruby_patchlevel", "rb_zjit_entry"};
    runtime_find_symbols(file, table_type, names, WANTED_SYMBOLS, found);
}

static bool refuse(const struct elf_file *file, const char *what)
{
    return runtime_refuse(file, what, "Ruby 3.1 to 4.0 on x86-64");
}

static bool read_version(const struct elf_file *file, const GElf_Sym *symbols, struct runtime *runtime)
{
    char text[sizeof "10.10.10"] = "";
    int32_t patch_level = 0;
    elf_file_peek(file, symbols[VERSION].st_value, text, sizeof text - 1);
    text[strspn(text, "0123456789.")] = '\0';
    bool is_preview = symbols[PATCH_LEVEL].st_value &&
                      elf_file_peek(file, symbols[PATCH_LEVEL].st_value, &patch_level, sizeof patch_level) &&
                      patch_level < 0;
    for (runtime->version = 0; runtime->version < RUBY_VERSIONS && !is_preview; runtime->version++)
        if (strstr(text, versions[runtime->version].series) == text)
            return true;
    SCOPED_MEMORY char *what = format_string("%sRuby %s", is_preview ? "a preview of " : "", text);
    return refuse(file, what);
}

static bool describe(const struct elf_file *file, GElf_Sym *symbols, struct runtime_info *info)
{
    struct ruby_loop loop = ruby_find_loop(file, symbols[EXEC].st_value, symbols[EVALUATOR].st_value);
    if (!loop.exec.st_size) {
        find_symbols(file, SHT_SYMTAB, symbols);
        loop = ruby_find_loop(file, symbols[EXEC].st_value, symbols[EVALUATOR].st_value);
    }
    struct segment exec = info->loop[0] = runtime_place_in_file(file, &loop.exec);
    info->loop_callee = loop.core.st_size ? runtime_place_in_file(file, &loop.core) : exec;
    struct runtime *runtime = &info->runtime;
    struct ruby_layout layout = versions[runtime->version].layout;
    if (!exec.size || __builtin_add_overflow(exec.offset, 0, &runtime->loop_offset) ||
        __builtin_add_overflow(exec.size, 0, &layout.exec_size))
        return refuse(file, "a build of Ruby whose loop cannot be found");
    uint64_t name_key =
        layout.class_form == RUBY_CLASS_HAS_MEMBERS ? 0 : ruby_find_name_key(file, symbols[NAMER].st_value);
    layout.name_key = name_key ? runtime_distance_from_base(exec, name_key) : 0;
    layout.zjit_entry =
        symbols[ZJIT_ENTRY].st_value ? runtime_distance_from_base(exec, symbols[ZJIT_ENTRY].st_value) : 0;
    RUNTIME_SET_DETAILS(runtime, layout);
    return true;
}

static bool recognize(const struct elf_file *file, struct runtime_info *info)
{
    // This spares all other files a search of their symbols.
    if (!strstr(basename(file->path), "ruby"))
        return false;
    GElf_Sym symbols[WANTED_SYMBOLS] = {0};
    find_symbols(file, SHT_DYNSYM, symbols);
    if (!symbols[VERSION].st_value)
        find_symbols(file, SHT_SYMTAB, symbols);
    if (!symbols[VERSION].st_value || !symbols[EVALUATOR].st_value)
        return false;
    if (file->header.e_machine != EM_X86_64 || elf_file_word_size(file) != sizeof(uint64_t))
        return refuse(file, "a Ruby for another architecture");
    return read_version(file, symbols, &info->runtime) && describe(file, symbols, info);
}

// ZJIT's frames have unwritten words, and records. YJIT's have neither.
static bool read_process(const struct elf_file *file __attribute__((unused)), int memory_fd, uint64_t base,
                         struct runtime *runtime)
{
    struct ruby_layout layout;
    memcpy(&layout, runtime->details, sizeof layout);
    uint64_t entry;
    runtime->jit_only_pushes =
        !layout.zjit_entry || (pread(memory_fd, &entry, sizeof entry,
                                     (off_t)(base + (uint64_t)layout.zjit_entry)) == sizeof entry &&
                               !entry);
    return true;
}

static char *decode_text(struct code_bytes part)
{
    return memchr(part.bytes, '\0', part.size) ? NULL
                                               : memcpy(allocate(part.size + 1, 1), part.bytes, part.size);
}

// RubyGems marks some of its files as built in, to keep them out of warnings.
static char *decode_path(struct code_bytes part)
{
    const char *mark = "<internal:/";
    size_t skipped = strlen(mark) - 1;
    if (part.size > strlen(mark) && memcmp(part.bytes, mark, strlen(mark)) == 0 &&
        part.bytes[part.size - 1] == '>')
        part = (struct code_bytes){part.bytes + skipped, part.size - skipped - 1, part.width};
    return decode_text(part);
}

// A label ends with its method's name, as in "rescue in block in serve".
static void decode(const struct code_bytes parts[CODE_PARTS], struct script_code *code)
{
    bool is_singleton = parts[RUBY_SINGLETON_OWNER].size;
    SCOPED_MEMORY char *owner = decode_text(parts[is_singleton ? RUBY_SINGLETON_OWNER : RUBY_INSTANCE_OWNER]);
    SCOPED_MEMORY char *label = decode_text(parts[CODE_NAME]);
    code->file = decode_path(parts[CODE_FILE]);
    if (!owner || !label)
        return;
    const char *space = strrchr(label, ' '), *method = space ? space + 1 : label;
    // What is inside a class without a name is named by that one's address, which differs from run to run.
    // From 3.4, an eval's label is not a method's name.
    bool is_owned = *owner && *owner != '#' && strcmp(method, "<compiled>") != 0;
    code->name = is_owned ? format_string("%.*s%s%c%s", (int)(method - label), label, owner,
                                          is_singleton ? '.' : '#', method)
                          : TAKE(label);
}

static uint32_t find_line(const struct script_code *code __attribute__((unused)), uint64_t position)
{
    return position <= INT32_MAX ? (uint32_t)position : 0;
}

const struct language_reader ruby_reader = {
    .recognize = recognize, .read_process = read_process, .decode = decode, .find_line = find_line};
