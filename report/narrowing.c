// Describes how options have narrowed a report. A name that the user shortened is written out, so that it is
// clear which function the report is about.
#include "report/narrowing.h"

#include "base/text.h"
#include "base/text_stream.h"
#include "profile/function_match.h"
#include "report/escape.h"
#include "report/names.h"

char *narrowing_subject(const struct profile *profile, const char *name, const struct short_names *names)
{
    SCOPED_CODE_MATCH struct code_match match = code_matching_name(profile, name);
    SCOPED(code_groups_free) struct code_groups groups;
    code_groups_init(&groups, profile, KEY_BIT(KEY_FUNC));
    groups.short_names = names;
    struct code_group found = {0};
    size_t count = 0;
    for (uint32_t id = 0; id < interner_count(&profile->functions); id++) {
        if (match.functions[id] && groups.same_function[id] == id) {
            found = (struct code_group){.module = profile_function(profile, id)->module, .function = id};
            count++;
        }
    }
    SCOPED_MEMORY char *subject = count == 1 ? code_group_symbol(&groups, &found)
                                  : count    ? format_string("%s (%zu functions)", name, count)
                                             : copy_string(name);
    return text_printable(subject);
}

char *narrowing_text(const struct view *view)
{
    const struct filter *filter = &view->filter;
    if (!filter_stack_option(filter))
        return NULL;
    const char *const parts[][2] = {
        {filter->callers ? "callers of " : "callees of ", view->subject ?: filter_subject(filter)},
        {"only stacks with ", filter->focus},
        {"no stacks with ", filter->ignore},
    };
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!parts[i][1])
            continue;
        fprintf(out, "%s%s", ftell(out) ? "; " : "", parts[i][0]);
        put_printable(parts[i][1], out);
    }
    return text_stream_close(&stream);
}

const char *narrowing_share_title(const struct filter *filter)
{
    return filter->callers || (filter->callees && !filter->keeps_calls_below) ? "share" : "self";
}
