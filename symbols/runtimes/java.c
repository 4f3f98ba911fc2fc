// Recognises HotSpot by the tables that it exports for debuggers, which stripping leaves.
#include <unistd.h>

#include "symbols/runtimes/java_code.h"
#include "symbols/runtimes/java_layout.h"
#include "symbols/runtimes/runtime_file.h"

enum {
    OLDEST_VERSION = 11,
    NEWEST_VERSION = 25
};

static bool refuse(const struct elf_file *file, const char *what)
{
    SCOPED_MEMORY char *readable =
        format_string("HotSpot %d to %d on x86-64", OLDEST_VERSION, NEWEST_VERSION);
    return runtime_refuse(file, what, readable);
}

// Until a process is read, the details are the places of the exported variables.
static bool recognize(const struct elf_file *file, struct runtime_info *info)
{
    if (strcmp(basename(file->path), "libjvm.so") != 0 || !file->code.count)
        return false;
    GElf_Sym symbols[JAVA_EXPORTS] = {0};
    runtime_find_symbols(file, SHT_DYNSYM, java_export_names, JAVA_EXPORTS, symbols);
    if (!symbols[JAVA_FIELDS].st_value)
        return refuse(file, "a JVM that does not describe itself");
    if (file->header.e_machine != EM_X86_64)
        return refuse(file, "a JVM for another processor");
    struct runtime *runtime = &info->runtime;
    for (enum java_export export = 0; export < JAVA_EXPORTS; export ++)
        runtime->details[export] =
            (uint64_t)runtime_distance_from_base(file->code.items[0], symbols[export].st_value);
    runtime->steps_through_code = true;
    return !__builtin_add_overflow(file->code.items[0].offset, 0, &runtime->loop_offset);
}

static bool read_process(const struct elf_file *file, int memory_fd, uint64_t base, struct runtime *runtime)
{
    if (memory_fd < 0)
        return (errno == EACCES || errno == EPERM) &&
               refuse(file, "in a process that ktally may not read without CAP_SYS_PTRACE");
    uint64_t exports[JAVA_EXPORTS];
    for (enum java_export export = 0; export < JAVA_EXPORTS; export ++)
        exports[export] = base + runtime->details[export];
    SCOPED(java_tables_free) struct java_tables tables = java_tables_read(memory_fd, exports);
    const struct java_entry *entry = java_tables_find(&tables, "Abstract_VM_Version::_vm_major_version");
    uint32_t version;
    // A process that has ended meanwhile merits no message.
    if (pread(memory_fd, &version, sizeof version, (off_t)(entry ? entry->value : exports[0])) !=
        sizeof version)
        return false;
    struct java_layout layout;
    memset(&layout, 0, sizeof layout); // Its padding is compared too.
    if (entry && version >= OLDEST_VERSION && version <= NEWEST_VERSION &&
        java_layout_make(&tables, version, base, &layout)) {
        runtime->version = (uint16_t)version;
        RUNTIME_SET_DETAILS(runtime, layout);
        return true;
    }
    SCOPED_MEMORY char *what = format_string("HotSpot %u", version);
    return refuse(file, entry ? what : "a JVM of an unknown version");
}

const struct language_reader java_reader = {
    .recognize = recognize, .read_process = read_process, .decode = java_decode, .find_line = java_find_line};
