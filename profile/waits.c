// Recognises the events that measure waits, and reads their samples' states. A saved profile has no mark for
// these events, so they are known by their names.
#include "profile/waits.h"

#include <fnmatch.h>

#include "profile/key_list.h"
#include "profile/script_frames.h"

static bool matches_any(const char *name, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return *patterns;
}

bool profile_event_has_waits(const struct profile *profile, size_t event)
{
    // A scrape spells the names with an underscore.
    static const char *const names[] = {"off[-_]cpu*", "wall[-_]clock*", NULL};
    const struct profile_event *described = &profile->events.items[event];
    // A probe's name may start in the same way, and its sum of durations has the same unit.
    return !profile->foreign && !described->summed &&
           strcmp(profile_string(profile, described->unit), "nanoseconds") == 0 &&
           matches_any(profile_string(profile, described->name), names);
}

bool profile_event_has_only_waits(const struct profile *profile, size_t event)
{
    return profile_event_has_waits(profile, event) &&
           fnmatch("off*", profile_string(profile, profile->events.items[event].name), 0) == 0;
}

bool profile_find_waits(const struct profile *profile, size_t *event)
{
    for (*event = 0; *event < profile->events.count; ++*event)
        if (profile_event_has_waits(profile, *event))
            return true;
    return false;
}

enum thread_state sample_state(const struct profile *profile, const struct sample *sample)
{
    struct label label =
        key_label(profile, sample->labels, (struct named_key){KEY_STATE, key_name(KEY_STATE)});
    for (enum thread_state state = 0; state < THREAD_STATES; state++)
        if (strcmp(profile_string(profile, label.text), key_choice(KEY_STATE, state)) == 0)
            return state;
    return STATE_RUNNING;
}

static const struct module *module_at(const struct profile *profile, uint32_t location)
{
    return profile_module(profile, profile_location(profile, location)->module);
}

static bool is_c_library(const struct profile *profile, const struct module *module)
{
    static const char *const paths[] = {"*/libc.so*", "*/libc-[0-9]*", "*/libpthread[.-]*", "*/ld-musl-*",
                                        NULL};
    return matches_any(profile_string(profile, module->path), paths);
}

size_t sample_system_depth(const struct profile *profile, const struct sample *sample, const uint32_t *stack,
                           size_t depth)
{
    enum thread_state state = sample_state(profile, sample);
    if (state == STATE_RUNNING)
        return 0;
    for (size_t index = 0; index < depth; index++)
        if (location_is_script(profile, stack[index]))
            return index;
    // A thread that was preempted in the C library was working there.
    bool was_preempted =
        state == STATE_RUNNABLE &&
        !key_label(profile, sample->labels, (struct named_key){KEY_SYSCALL, key_name(KEY_SYSCALL)}).name;
    size_t in_kernel = 0;
    while (in_kernel < depth && module_at(profile, stack[in_kernel])->kind == MODULE_KERNEL)
        in_kernel++;
    for (size_t index = in_kernel; index < depth; index++)
        if (was_preempted || !is_c_library(profile, module_at(profile, stack[index])))
            return index;
    return in_kernel < depth ? in_kernel : 0;
}
