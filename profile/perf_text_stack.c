// Makes a stack of the frames that perf printed. Modules get the names that ktally gives them, so that
// profiles of both can be compared. Addresses are not kept: perf prints a run-time address or an offset in
// the file, and neither is the one that objdump shows.
#include "profile/perf_text_stack.h"

#include <fnmatch.h>

#include "base/error.h"
#include "profile/kernel_addresses.h"
#include "profile/limits.h"

#define UNKNOWN "[unknown]"

static uint32_t add_module(struct profile *profile, const char *path, enum module_kind kind)
{
    return profile_add_module(profile,
                              (struct module){.path = profile_add_string(profile, path), .kind = kind});
}

static uint32_t add_kernel_module(struct profile *profile, const char *path, bool has_name)
{
    const char *file = basename(path), *extension = strstr(file, ".ko");
    if (starts_with(path, "[kernel.kallsyms]") || starts_with(file, "vmlinux"))
        return add_module(profile, has_name ? KERNEL_PATH : UNPLACED_KERNEL, MODULE_KERNEL);
    if (starts_with(path, "bpf_prog_"))
        return add_module(profile, "bpf", MODULE_KERNEL);
    SCOPED_MEMORY char *name = *path == '[' ? format_string("%.*s", (int)strcspn(path + 1, "]"), path + 1)
                               : extension  ? format_string("%.*s", (int)(extension - file), file)
                                            : copy_string(path);
    return add_module(profile, *name ? name : UNPLACED_KERNEL, MODULE_KERNEL);
}

static uint32_t module_of(struct profile *profile, const struct perf_frame *frame, bool has_name)
{
    const char *path = frame->module;
    if (strcmp(path, UNKNOWN) == 0)
        return add_module(profile, UNKNOWN, MODULE_UNKNOWN);
    if (starts_with(path, "[kernel.kallsyms]") ||
        (is_kernel_address(frame->address) && strcmp(path, "[vsyscall]") != 0))
        return add_kernel_module(profile, path, has_name);
    if (strcmp(path, "//anon") == 0 ||
        (starts_with(path, "/tmp/perf-") && fnmatch("/tmp/perf-*.map", path, FNM_PATHNAME) == 0))
        return add_module(profile, "[jit]", MODULE_JIT);
    return add_module(profile, path, MODULE_FILE);
}

bool perf_stack_push(struct profile *profile, perf_stack *stack, const struct perf_frame *frame)
{
    if (stack->count == PROFILE_MOST_DEPTH)
        return fail("the stack is deeper than the limit of %d frames; give perf script --max-stack",
                    PROFILE_MOST_DEPTH);
    string_id name = strcmp(frame->symbol, UNKNOWN) == 0 ? 0 : profile_add_string(profile, frame->symbol);
    array_push(stack, (struct perf_stack_frame){.address = frame->address,
                                                .name = name,
                                                .module = module_of(profile, frame, name),
                                                .is_inlined = frame->is_inlined});
    return true;
}

// Cuts the text where it has the mark.
static bool cut_at(char *text, const char *mark)
{
    char *found = strstr(text, mark);
    if (found)
        *found = '\0';
    return found;
}

void perf_stack_add_source(struct profile *profile, perf_stack *stack, char *text)
{
    struct perf_stack_frame *frame = &stack->items[stack->count - 1];
    frame->is_inlined |= cut_at(text, " (inlined)");
    cut_at(text, " (discriminator ");
    char *colon = strrchr(text, ':'), *end = NULL;
    unsigned long long line = colon ? strtoull(colon + 1, &end, 10) : 0;
    if (!line || line > UINT32_MAX || end[strspn(end, " \t")])
        return;
    *colon = '\0';
    frame->file = profile_add_string(profile, text);
    frame->line = (uint32_t)line;
    profile->keys |= KEY_BIT(KEY_LINE);
}

static uint32_t add_location(struct profile *profile, uint32_t module, const struct perf_stack_frame *frames,
                             size_t count)
{
    SCOPED_MEMORY struct line *lines = allocate(count, sizeof *lines);
    for (size_t i = 0; i < count; i++) {
        struct function function = {UNKNOWN_START, module, frames[i].name, 0, i + 1 < count};
        lines[i] = (struct line){frames[i].name ? profile_add_function(profile, function) : NO_FUNCTION,
                                 frames[i].file, frames[i].line};
    }
    return profile_add_location(profile, module, 0, lines,
                                count > 1 || frames->name || frames->line ? count : 0);
}

// Inlined frames have no module, but share an address with the frame that has it. Perf also calls the
// outermost function inlined if its name in the debug information is not its symbol's, so that frame may be
// missing.
uint32_t perf_stack_store(struct profile *profile, const perf_stack *stack)
{
    SCOPED_ARRAY ARRAY(uint32_t) locations = {0};
    const struct perf_stack_frame *frames = stack->items;
    uint32_t module = 0;
    for (size_t first = 0, last; first < stack->count; first = last + 1) {
        for (last = first; frames[last].is_inlined && last + 1 < stack->count &&
                           frames[last + 1].address == frames[first].address;)
            last++;
        bool continues =
            first && frames[last].is_inlined && frames[first - 1].address == frames[first].address;
        module = continues ? module : frames[last].module;
        array_push(&locations, add_location(profile, module, frames + first, last + 1 - first));
    }
    return profile_add_stack(profile, locations.items, locations.count);
}
