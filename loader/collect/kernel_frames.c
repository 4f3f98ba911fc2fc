// Names kernel addresses as their rows arrive, since a module or a BPF program may soon be unloaded.
#include "loader/collect/kernel_frames.h"

#include "loader/collect/precise_leaf.h"
#include "loader/kernel/entry.h"
#include "loader/kernel/layout.h"
#include "loader/kernel/skipped_caller.h"

static bool find_cached(const struct address_cache *cache, uint64_t address, uint32_t *location)
{
    uint32_t id;
    if (!interner_find(&cache->addresses, &address, sizeof address, &id))
        return false;
    *location = cache->locations.items[id];
    return true;
}

static uint32_t guest_location(struct profile *profile)
{
    string_id name = profile_add_string(profile, "[guest]");
    uint32_t module = profile_add_module(profile, (struct module){.path = name, .kind = MODULE_KERNEL});
    struct function function = {.module = module, .name = name, .system_name = name};
    return profile_add_location(profile, module, 0,
                                &(struct line){.function = profile_add_function(profile, function)}, 1);
}

uint32_t kernel_frames_locate(struct snapshot *snapshot, struct kernel_names *names, uint64_t address)
{
    if (address == FRAME_GUEST)
        return guest_location(snapshot->profile);
    if (address == FRAME_LATER)
        return LATER_LOCATION;
    uint32_t location;
    if (find_cached(&snapshot->lasting_code, address, &location) ||
        find_cached(&snapshot->loaded_code, address, &location))
        return location;
    bool is_lasting;
    location = kernel_names_locate(names, snapshot->profile, address, &is_lasting);
    if (is_lasting || snapshot->is_reading_tables) {
        struct address_cache *cache = is_lasting ? &snapshot->lasting_code : &snapshot->loaded_code;
        interner_add(&cache->addresses, &address, sizeof address);
        array_push(&cache->locations, location);
    }
    return location;
}

static const struct function *function_at(const struct profile *profile, uint32_t location)
{
    size_t count;
    const struct line *lines = profile_lines(profile, profile_location(profile, location)->lines, &count);
    return count ? profile_function(profile, lines->function) : NULL;
}

static const char *name_at(const struct profile *profile, uint32_t location)
{
    const struct function *function = function_at(profile, location);
    return function ? profile_string(profile, function->name) : "";
}

struct kernel_view {
    struct snapshot *snapshot;
    struct kernel_names *names;
};

static void read_code(void *view, uint64_t address, void *bytes, size_t size)
{
    kernel_names_read_code(((struct kernel_view *)view)->names, address, bytes, size);
}

static struct kernel_function find_function(void *context, uint64_t address)
{
    const struct kernel_view *view = context;
    const struct profile *profile = view->snapshot->profile;
    uint32_t location = kernel_frames_locate(view->snapshot, view->names, address);
    const struct function *function = function_at(profile, location);
    if (!function)
        return (struct kernel_function){0};
    return (struct kernel_function){address -
                                        (profile_location(profile, location)->address - function->start),
                                    strstr(profile_string(profile, function->system_name), ".cold")};
}

// On arm64, `at.top` is the link register.
static enum skipped_caller judge_possible_caller(struct kernel_view view, struct interruption at)
{
    if (KERNEL_IS_X86)
        return skipped_caller_find(&(struct kernel_code){&view, read_code, find_function}, at);
    // A link register that points into the same function is left over from a call that the function made.
    // A function that calls has a frame record, so its real caller is the next frame.
    uint64_t start = find_function(&view, at.ip).start;
    return !start                                            ? SKIPPED_UNKNOWN
           : find_function(&view, at.top - 1).start == start ? SKIPPED_NONE
                                                             : SKIPPED_TOP;
}

static bool end_stack(struct snapshot_row *row, enum truncation reason)
{
    row->truncation = reason;
    return false;
}

// The stack of a wait that was taken in its own thread begins with the tracepoint and the BPF program.
static void skip_tracing_frames(struct snapshot *snapshot, struct kernel_names *names,
                                struct frame_reader *frames)
{
    enum {
        MOST_TRACING_FRAMES = 12
    };
    struct frame_reader rest = *frames;
    struct frame frame;
    for (int count = 0;
         count < MOST_TRACING_FRAMES && frame_read(&rest, &frame) && frame.kind == FRAME_KERNEL; count++)
        if (kernel_function_runs_tracepoint(
                name_at(snapshot->profile, kernel_frames_locate(snapshot, names, frame.first_word - 1))))
            *frames = rest;
}

bool kernel_frames_translate(struct snapshot *snapshot, struct kernel_names *names,
                             struct frame_reader *frames, bool is_wait, struct snapshot_row *row)
{
    const struct profile *profile = snapshot->profile;
    if (is_wait)
        skip_tracing_frames(snapshot, names, frames);
    size_t first = row->depth;
    uint64_t address = 0;
    uint32_t outermost = 0, its_callee = 0;
    struct frame frame, previous = {0};
    for (struct frame_reader rest = *frames; frame_read(&rest, &frame) && frame.kind == FRAME_KERNEL;
         *frames = rest, previous = frame) {
        if (!(frame.first_word & FRAME_CERTAIN)) {
            struct interruption at = {previous.first_word, frame.first_word | FRAME_CERTAIN,
                                      rest.next < rest.end ? *rest.next : 0};
            enum skipped_caller skipped = judge_possible_caller((struct kernel_view){snapshot, names}, at);
            if (skipped == SKIPPED_UNKNOWN)
                return end_stack(row, TRUNCATED_UNSURE);
            if (skipped == SKIPPED_NONE)
                continue;
        }
        bool is_exact =
            row->depth == first ? !is_wait : kernel_entry_is_interrupt(name_at(profile, outermost));
        address = (frame.first_word | FRAME_CERTAIN) - !is_exact;
        uint32_t location = kernel_frames_locate(snapshot, names, address);
        its_callee = outermost;
        outermost = location;
        snapshot_row_append(row, snapshot_add_frame(snapshot, named_frame(location)));
    }
    if (row->depth == first || frames->next == frames->end || address == FRAME_GUEST)
        return true;
    enum truncation reason = kernel_entry_judge((struct kernel_entry){
        .outermost = name_at(profile, outermost),
        .its_callee = row->depth > first + 1 ? name_at(profile, its_callee) : NULL,
        .is_in_entry_section = kernel_names_may_be_entry_code(names, address),
    });
    // A thread saves its registers before it can wait.
    return reason == TRUNCATED_NOT || (is_wait && reason == TRUNCATED_ENTERING) || end_stack(row, reason);
}
