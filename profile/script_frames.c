// Tells a script's frames from native ones, and keeps those that --frames asks for. A loop is known by its
// place in the stack, since a stripped interpreter may have no name for it.
#include "profile/script_frames.h"

#include "base/error.h"

const char *profile_language(const struct profile *profile, uint32_t module)
{
    return module_language(profile_module(profile, module)->kind);
}

bool location_is_script(const struct profile *profile, uint32_t location)
{
    return profile_language(profile, profile_location(profile, location)->module);
}

bool profile_has_scripts(const struct profile *profile)
{
    array_each (module, &profile->modules)
        if (module_language(module->kind))
            return true;
    return false;
}

static bool says_loops_are_hidden(const struct profile *profile, uint32_t labels)
{
    string_id name;
    const struct label *label =
        profile_find_string(profile, LOOPS_LABEL, &name) ? profile_find_label(profile, labels, name) : NULL;
    return label && strcmp(profile_string(profile, label->text), LOOPS_HIDDEN) == 0;
}

bool profile_lacks_loops(const struct profile *profile)
{
    for (uint32_t set = 0; set < interner_count(&profile->label_sets); set++)
        if (says_loops_are_hidden(profile, set))
            return true;
    return false;
}

bool frames_check_for_sampling(enum frame_choice chosen, bool has_stacks)
{
    return chosen == FRAMES_RECORDED || has_stacks || fail_usage("--frames needs call stacks; add -g");
}

bool frames_check_for_profile(enum frame_choice chosen, const struct profile *profile)
{
    return chosen == FRAMES_RECORDED || profile->has_stacks ||
           fail_usage("--frames needs call stacks, which were not recorded; record again with -g");
}

enum frame_choice frames_to_show(enum frame_choice chosen, const struct profile *profile)
{
    if (!profile_has_scripts(profile))
        return FRAMES_RECORDED;
    return chosen == FRAMES_RECORDED ? FRAMES_ALL : chosen;
}

static bool has_script_frame(const struct profile *profile, const uint32_t *stack, size_t depth)
{
    for (size_t i = 0; i < depth; i++)
        if (location_is_script(profile, stack[i]))
            return true;
    return false;
}

static bool stands_in_for_loop(const struct profile *profile, uint32_t location)
{
    return languages[language_of_module(
                         profile_module(profile, profile_location(profile, location)->module)->kind)]
        .has_loops;
}

static bool is_kept(enum frame_choice choice, bool is_script, bool calls_script)
{
    if (choice == FRAMES_NATIVE)
        return !is_script;
    return is_script || (choice == FRAMES_ALL && !calls_script);
}

bool choose_frames(const struct profile *profile, const struct sample *sample, enum frame_choice choice,
                   id_list *kept)
{
    size_t depth;
    const uint32_t *stack = profile_stack(profile, sample->stack, &depth);
    bool keeps_all = choice == FRAMES_RECORDED || !has_script_frame(profile, stack, depth) ||
                     (choice == FRAMES_ALL && says_loops_are_hidden(profile, sample->labels));
    kept->count = 0;
    if (keeps_all) {
        if (depth)
            memcpy(array_extend(kept, depth), stack, depth * sizeof *stack);
        return false;
    }
    for (size_t i = 0; i < depth; i++)
        if (is_kept(choice, location_is_script(profile, stack[i]),
                    i && stands_in_for_loop(profile, stack[i - 1])))
            array_push(kept, stack[i]);
    return choice != FRAMES_NATIVE;
}
