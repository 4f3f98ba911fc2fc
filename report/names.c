// Spells the names of code and the texts of labels. Whatever is not a real name is written in square
// brackets, so that it cannot be mistaken for one.
#include "report/names.h"

#include <inttypes.h>

#include "base/clock.h"
#include "profile/mem_access.h"
#include "profile/probe_fields.h"
#include "profile/time_range.h"
#include "report/short_names.h"

uint64_t shown_address(const struct profile *profile, uint32_t module, uint64_t address)
{
    return profile_module(profile, module)->base + address;
}

const char *code_group_language(const struct profile *profile, const struct code_group *group)
{
    return group->module == NO_MODULE ? NULL : profile_language(profile, group->module);
}

const struct function *code_group_function(const struct profile *profile, const struct code_group *group)
{
    if (group->function == NO_FUNCTION)
        return NULL;
    // A function without a name goes by its address, which a script's does not have.
    const struct function *function = profile_function(profile, group->function);
    return function->name || !code_group_language(profile, group) ? function : NULL;
}

bool code_group_offset(const struct profile *profile, const struct code_group *group, uint64_t *offset)
{
    const struct function *function = code_group_function(profile, group);
    if (!function || !function->name || function->inlined || function->start > group->address ||
        code_group_language(profile, group))
        return false;
    *offset = group->address - function->start;
    return true;
}

static const char *module_name(const struct code_groups *groups, const struct code_group *group)
{
    const char *path = profile_string(groups->profile, profile_module(groups->profile, group->module)->path);
    const uint32_t *offsets = groups->script_names.tail_offsets;
    return offsets && code_group_language(groups->profile, group) ? path + offsets[group->module]
                                                                  : basename(path);
}

static char *function_with_offset(const struct code_groups *groups, const struct code_group *group)
{
    const struct function *function = code_group_function(groups->profile, group);
    const char *name = short_name(groups->short_names, profile_string(groups->profile, function->name));
    if (groups->script_names.has_namesake && groups->script_names.has_namesake[group->function])
        return format_string("%s@%" PRIu64, name, function->start);
    uint64_t offset;
    if ((groups->keys & KEY_BIT(KEY_IP)) && code_group_offset(groups->profile, group, &offset))
        return format_string("%s+0x%" PRIx64, name, offset);
    return copy_string(name);
}

char *code_group_symbol(const struct code_groups *groups, const struct code_group *group)
{
    const struct profile *profile = groups->profile;
    if (group->module == NO_MODULE)
        return copy_string("[none]");
    const struct function *function = code_group_function(profile, group);
    SCOPED_MEMORY char *name = NULL;
    if (function && function->name)
        name = function_with_offset(groups, group);
    else if (function)
        name =
            format_string("[unnamed@0x%" PRIx64 "]", shown_address(profile, group->module, function->start));
    else
        name = copy_string("[unknown]");
    const char *module = module_name(groups, group);
    return format_string("%s%s%s%s%s", name, *module ? "<" : "", module, *module ? ">" : "",
                         function && function->inlined ? " (inlined)" : "");
}

static char *frame_name(const struct code_groups *groups, const struct code_group *group)
{
    const struct function *function = code_group_function(groups->profile, group);
    if (function && function->name)
        return function_with_offset(groups, group);
    if ((groups->keys & KEY_BIT(KEY_FUNC)) && !groups->is_for_folded_text)
        return code_group_symbol(groups, group);
    const char *module = group->module == NO_MODULE ? "none" : module_name(groups, group);
    if (*module == '[')
        return copy_string(module);
    if (function)
        return format_string("[%s+0x%" PRIx64 "]", module, function->start);
    return format_string("[%s]", *module ? module : "unknown");
}

char *group_frame(const struct code_groups *groups, const struct code_group *group)
{
    SCOPED_MEMORY char *name = frame_name(groups, group);
    bool is_script = code_group_language(groups->profile, group);
    const char *file =
        is_script ? module_name(groups, group) : basename(profile_string(groups->profile, group->file));
    if (group->line)
        return format_string("%s (%s:%" PRIu32 ")", name, file, group->line);
    return is_script && code_group_function(groups->profile, group) ? format_string("%s (%s)", name, file)
                                                                    : TAKE(name);
}

char *code_group_line(const struct profile *profile, const struct code_group *group)
{
    return group->line ? format_string("%s:%" PRIu32, profile_string(profile, group->file), group->line)
                       : NULL;
}

bool label_is_number(const struct profile *profile, enum key key, struct label label)
{
    return label.name && !label.text && !key_has_form(key, TEXT_FORMS | FORM_ADDRESS | FORM_MEM_ACCESS) &&
           !profile_field_is_text(profile, label.name);
}

double label_seconds(const struct profile *profile, struct label label)
{
    return (double)(int64_t)(label.number - profile->start_ns) / (double)NS_PER_SECOND;
}

// Returns enough decimal places to tell the time slices apart.
static int time_decimals(const struct profile *profile)
{
    int decimals = 3;
    for (uint64_t unit = NS_PER_MS; profile->slice_ns % unit; unit /= 1000)
        decimals += 3;
    return decimals;
}

char *label_text(const struct profile *profile, enum key key, struct label label)
{
    if (!label.name)
        return NULL;
    if (!label.text && key_has_form(key, FORM_ADDRESS))
        return format_string("0x%" PRIx64, label.number);
    if (!label.text && key_has_form(key, FORM_MEM_ACCESS))
        return mem_access_describe(label.number);
    if (!label_is_number(profile, key, label))
        return copy_string(profile_string(profile, label.text));
    if (key_has_form(key, FORM_TIME) && profile->shows_clock_times)
        return time_describe(label.number);
    if (key_has_form(key, FORM_TIME))
        return format_string("%.*f", time_decimals(profile), label_seconds(profile, label));
    return format_string("%" PRId64, (int64_t)label.number);
}

char *label_text_or_dash(const struct profile *profile, enum key key, struct label label)
{
    SCOPED_MEMORY char *text = label_text(profile, key, label);
    if (text && profile_field_is_text(profile, label.name) &&
        (!*text || *text == '"' || strcmp(text, "-") == 0))
        return format_string("\"%s\"", text);
    return text && *text ? TAKE(text) : copy_string("-");
}
