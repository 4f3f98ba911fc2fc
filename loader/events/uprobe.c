// Finds the file that a uprobe names, and encodes the probe.
#include "loader/events/uprobe.h"

#include <fnmatch.h>

#include "base/error.h"
#include "base/read_trouble.h"
#include "loader/events/function.h"
#include "symbols/elf/file.h"

#ifdef __x86_64__
#define TRIPLET "x86_64-linux-gnu"
#else
#define TRIPLET "aarch64-linux-gnu"
#endif

enum {
    SEMAPHORE_SHIFT = 32 // of the uprobe PMU's term ref_ctr_offset
};

// Returns the full path, or NULL if the file is not ELF. For example, libc.so is a linker script.
static char *path_if_elf(const char *folder, const char *name)
{
    SCOPED_MEMORY char *joined = format_string("%s%s%s", folder, *folder ? "/" : "", name);
    // A path through /proc/PID/root is not resolved. It leads into another mount namespace, but the text of
    // its link does not.
    SCOPED_MEMORY char *path =
        strncmp(joined, "/proc/", strlen("/proc/")) == 0 ? copy_string(joined) : realpath(joined, NULL);
    if (!path)
        note_read_trouble(joined);
    SCOPED_ELF_FILE struct elf_file *file = path ? elf_file_open_path(-1, path) : NULL;
    return file ? TAKE(path) : NULL;
}

// LD_LIBRARY_PATH, and then the system's folders in Debian's layout, in Red Hat's and in the plain one.
static void list_library_folders(string_list *folders)
{
    names_split(folders, secure_getenv("LD_LIBRARY_PATH") ?: "", ":");
    names_split(folders,
                "/lib/" TRIPLET ":/usr/lib/" TRIPLET ":/lib64:/usr/lib64:/lib:/usr/lib:/usr/local/lib", ":");
}

// The newest version that the folder has.
static char *find_library_in(const char *folder, const char *name)
{
    SCOPED_MEMORY char *pattern = format_string(strstr(name, ".so") ? "%s?(.*)" : "%s.so?(.*)", name);
    SCOPED_STRINGS string_list files = {0};
    names_in_folder(&files, folder);
    char *path = NULL;
    for (size_t i = files.count; !path && i-- > 0;)
        if (fnmatch(pattern, files.items[i], FNM_EXTMATCH) == 0)
            path = path_if_elf(folder, files.items[i]);
    return path;
}

char *uprobe_find_file(const char *name)
{
    char *path = path_if_elf("", name);
    if (path || strchr(name, '/'))
        return path;
    SCOPED_STRINGS string_list programs = {0}, libraries = {0};
    names_split(&programs, getenv("PATH") ?: "", ":");
    array_each (folder, &programs)
        path = path ?: path_if_elf(*folder, name);
    list_library_folders(&libraries);
    array_each (folder, &libraries)
        path = path ?: find_library_in(*folder, name);
    return path;
}

char *uprobe_require_file(const char *name)
{
    char *path = uprobe_find_file(name);
    if (!path)
        fail_usage("cannot probe '%s': %s; give the path of a program or library", name,
                   access(name, R_OK) == 0 ? "not an ELF file" : strerror(errno));
    return path;
}

void uprobe_aim_at(struct perf_event_attr *attr, const struct probe_site *site)
{
    attr->probe_offset = site->offset;
    attr->config = site->semaphore_offset << SEMAPHORE_SHIFT;
}

bool uprobe_encode_sites(struct event *event, const pmu_list *pmus)
{
    const struct pmu *pmu = pmus_find(pmus, "uprobe");
    if (!pmu)
        return fail("this kernel has no uprobes; boot one built with CONFIG_UPROBE_EVENTS=y");
    struct perf_event_attr attr = {.type = pmu->type, .uprobe_path = (uintptr_t)event->probe_path};
    uprobe_aim_at(&attr, event->sites.items);
    event_add_encoding(event, NULL, attr);
    return true;
}

bool uprobe_encode(struct event *event, const pmu_list *pmus, const char *file, const char *function)
{
    event->name = format_string("%s:%s", file, function);
    event->probe_path = uprobe_require_file(file);
    return event->probe_path &&
           function_find_entry(event->probe_path, function, array_extend(&event->sites, 1)) &&
           uprobe_encode_sites(event, pmus);
}
