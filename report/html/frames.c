// Writes the page's frames and locations. A frame has each spelling that another report gives it, so that any
// of them can be searched for.
#include "report/html/frames.h"

#include <inttypes.h>

#include "report/annotate/hot_functions.h"
#include "report/html/script_json.h"
#include "report/names.h"
#include "report/short_names.h"

static const char *const made_up_names[] = {[LOCATION_TRUNCATED] = "[truncated]", [LOCATION_NONE] = "[none]"};

void page_code_init(struct page_code *code, const struct profile *profile)
{
    *code = (struct page_code){.profile = profile};
    code_groups_init(&code->functions, profile, KEY_BIT(KEY_FUNC));
    script_json_intern(&code->strings, "");
}

void page_code_free(struct page_code *code)
{
    code_groups_free(&code->functions);
    interner_free(&code->strings);
}

uint32_t page_code_holder(struct page_code *code, uint32_t location)
{
    struct code_group_span span = code_groups_of_location(&code->functions, location);
    return code->functions.expanded.items[span.first + span.count - 1];
}

// Scripts and the sides of a comparison have no addresses.
static json_t *address_json(const struct profile *profile, const struct location *location)
{
    if (!(profile->keys & KEY_BIT(KEY_IP)) || profile_language(profile, location->module))
        return json_pack("[ss]", "", "");
    struct code_group group = {.address = location->address,
                               .module = location->module,
                               .function = holding_function(profile, location)};
    uint64_t offset;
    return json_pack(
        "[oo]", json_sprintf("0x%" PRIx64, shown_address(profile, location->module, location->address)),
        code_group_offset(profile, &group, &offset) ? json_sprintf("+0x%" PRIx64, offset) : json_string(""));
}

static json_t *location_json(struct page_code *code, uint32_t id)
{
    const struct profile *profile = code->profile;
    const struct location *location = profile_location(profile, id);
    size_t count;
    const struct line *lines = profile_lines(profile, location->lines, &count);
    struct code_group_span span = code_groups_of_location(&code->functions, id);
    json_t *entry = address_json(profile, location);
    for (uint32_t i = span.count; i--;) {
        struct line line = i < count && lines[i].number ? lines[i] : (struct line){0};
        json_array_append_new(entry, json_integer(code->functions.expanded.items[span.first + i]));
        json_array_append_new(
            entry, json_integer(script_json_intern(&code->strings, profile_string(profile, line.file))));
        json_array_append_new(entry, json_integer(line.number));
    }
    return entry;
}

static const char *kind_name(enum module_kind kind)
{
    if (module_language(kind))
        return "script";
    return kind == MODULE_KERNEL ? "kernel" : kind == MODULE_JIT ? "jit" : "user";
}

// Frees the spelling.
static void add_spelling(json_t *frame, char *spelling)
{
    json_t *text = script_json_take(spelling);
    bool is_known = false;
    for (size_t i = 0; i < json_array_size(frame); i++)
        is_known |= json_equal(json_array_get(frame, i), text);
    if (!is_known && json_string_length(text))
        json_array_append(frame, text);
    json_decref(text);
}

static json_t *frame_json(struct page_code *code, const struct short_names *names, uint32_t id)
{
    const struct profile *profile = code->profile;
    const struct code_groups *whole = &code->functions;
    struct code_groups shortened = *whole;
    shortened.short_names = names;
    const struct code_group *group = code_groups_get(whole, id);
    const struct module *module = profile_module(profile, group->module);
    json_t *frame = json_pack("[oosi]", script_json_take(group_frame(&shortened, group)),
                              script_json_take(code_group_symbol(whole, group)), kind_name(module->kind),
                              script_json_intern(&code->strings, profile_string(profile, module->path)));
    add_spelling(frame, code_group_symbol(&shortened, group));
    const struct function *function = code_group_function(profile, group);
    if (function && function->name)
        add_spelling(frame, copy_string(profile_string(profile, function->name)));
    return frame;
}

void page_code_print(struct page_code *code, FILE *out)
{
    json_t *locations = json_array(), *frames = json_array();
    for (uint32_t id = 0; id < interner_count(&code->profile->locations); id++)
        json_array_append_new(locations, location_json(code, id));
    SCOPED_SHORT_NAMES struct short_names names = short_function_names(code->profile);
    for (uint32_t id = 0; id < interner_count(&code->functions.ids); id++)
        json_array_append_new(frames, frame_json(code, &names, id));
    for (size_t i = 0; i < COUNT_OF(made_up_names); i++) {
        json_array_append_new(locations, json_pack("[ssiii]", "", "", (int)json_array_size(frames), 0, 0));
        json_array_append_new(frames, json_pack("[sssi]", made_up_names[i], made_up_names[i], "other", 0));
    }
    script_json_member("locations", locations, out);
    script_json_member("frames", frames, out);
}
